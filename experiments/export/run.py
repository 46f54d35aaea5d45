"""Compares onnxruntime with JAX for every shipped agent: `python -m experiments.export.run`."""

import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import tyro
from jax import Array

import envs_jax
import plyzero
from envs_jax import Actions, Env, InputError, Observation, State
from experiments.recording import Results, record
from plyzero import runtime
from plyzero.agents import pretrained
from plyzero.agents.batching import join, take
from plyzero.agents.searching import NetworkAgent
from plyzero.networks.interface import Prediction, encode, predict
from plyzero.search.dynamics import choose
from plyzero.search.slots import legal_slots, masked, pick, slot_count

RESULTS = Path(__file__).with_name("results.json")
_LANES = 16
#: A position's inputs, its legal slots, and what JAX makes of it.
Judged = tuple[Observation, Actions, Array, Prediction]


def shipped_games() -> Iterator[str]:
    """Each game that needs no options and has a `pretrained` agent."""
    for game in envs_jax.names():
        try:
            pretrained.locate(pretrained.NAME, envs_jax.make(game))
        except InputError:
            continue
        yield game


def self_play(env: Env, agent: NetworkAgent, games: int, seed: int) -> Judged:
    """Every position met until that many games have ended, with moves drawn from the policy."""

    @jax.jit
    def decide(states: State, fresh: State, key: Array) -> tuple[State, Array, Judged]:
        choice, chance = jax.random.split(key)
        slots = legal_slots(env, states, slot_count(env))
        inputs = encode(env, states, slots.actions)
        prediction = predict(agent.network, agent.variables, *inputs)._replace(extras=None)
        slot = jax.random.categorical(choice, masked(prediction.logits, slots.legal))
        keys = jax.random.split(chance, _LANES)
        after = jax.vmap(env.step)(states, pick(slots.actions, slot), keys)
        judged = *inputs, slots.legal, prediction
        return choose(after.terminated, fresh, after), jnp.sum(after.terminated), judged

    start = jax.jit(lambda key: jax.vmap(env.init)(jax.random.split(key, _LANES)))
    key = functools.partial(jax.random.fold_in, jax.random.key(seed))
    states, ended = start(key(0)), 0
    met: list[Judged] = []
    while ended < games:
        number = 2 * len(met)
        states, endings, judged = decide(states, start(key(number + 1)), key(number + 2))
        met.append(jax.device_get(judged))
        ended += int(endings)
    return join(met)


def measure(game: str, positions: int, games: int, seed: int) -> Results:
    """Runs the positions as one batch, and then each alone with just its legal actions."""
    env = envs_jax.make(game)
    with tempfile.TemporaryDirectory() as folder:
        file = plyzero.export(game, pretrained.NAME, Path(folder, "agent.onnx")).path
        session, size = onnxruntime.InferenceSession(file), file.stat().st_size
    met = self_play(env, plyzero.load_agent(pretrained.NAME, env, sims=0), games, seed)
    chosen = np.random.default_rng(seed).choice(len(met[2]), positions, replace=False)
    seen, actions, legal, expected = take(met, chosen)
    names = [output.name for output in session.get_outputs()]

    def run(seen: Observation, actions: Actions) -> dict[str, np.ndarray]:
        given = seen._asdict() | actions._asdict()
        feed = {wanted.name: given[wanted.name] for wanted in session.get_inputs()}
        return dict(zip(names, session.run(names, feed), strict=True))

    together = run(seen, actions)
    differences = {name: [np.abs(together[name] - getattr(expected, name)).max()] for name in names}
    for number, allowed in enumerate(np.asarray(legal)):
        row = slice(number, number + 1)
        alone = run(take(seen, row), take(take(take(actions, number), allowed), np.newaxis))
        for name, found in alone.items():
            wanted = getattr(expected, name)[row]
            wanted = wanted[:, allowed] if name in ("logits", "q") else wanted
            differences[name].append(np.abs(found - wanted).max())
    ours, theirs = (np.where(legal, x, -np.inf) for x in (together["logits"], expected.logits))
    return {
        "seed": seed,
        "positions": positions,
        "drawn_from": len(met[2]),
        "bytes": size,
        "largest_difference": {name: float(np.max(found)) for name, found in differences.items()},
        "same_best_action": int(np.sum(ours.argmax(axis=1) == theirs.argmax(axis=1))),
        "onnxruntime": onnxruntime.__version__,
    }


def main(
    names: tuple[str, ...] = (), /, positions: int = 1000, games: int = 64, seed: int = 0
) -> None:
    """Measures the games that are named, or else all that have a shipped agent."""
    for game in names or shipped_games():
        record(RESULTS, game, measure(game, positions, games, seed))


if __name__ == "__main__":
    runtime.prepare()
    tyro.cli(main)
