"""Trains the shipped Mahjong agent, judges it, and times the game beside mahjax's own.

    taskset -c 0 python -m experiments.mahjong.run [train] [judge] [speed]

`train` goes on with the run in runs/mahjong if there is one, and replaces the shipped agent.
"""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import Array

import envs_jax
import plyzero
from envs_jax import Env, State
from experiments.recording import record
from plyzero.agents import pretrained
from plyzero.agents.batching import join, take
from plyzero.arena import statistics
from plyzero.benchmarks.timing import repeating
from plyzero.networks.interface import encode
from plyzero.search.slots import legal_slots, slot_count
from plyzero.store.agents import read_agent

RESULTS, RUN = Path(__file__).with_name("results.json"), Path("runs/mahjong")
STEPS = 500
#: Training was watched on validation deals. These are test deals, and were played once.
GAMES, SEED = 8000, 2026
BATCH, ROUNDS, SECONDS = 128, 7, 1.0


def train() -> None:
    """The preset with seed 0. Its own matches are left out, which changes no weight."""
    if not RUN.exists():
        plyzero.train("mahjong", steps=STEPS, config={"evaluation.games": 0}, out=RUN)
    if left := STEPS - plyzero.Run(RUN).metrics()[-1]["step"]:
        plyzero.train(resume=RUN, steps=left)
    shipped = pretrained.locate("pretrained", envs_jax.make("mahjong"))
    shutil.copyfile(RUN / "agent.safetensors", shipped)


def judge() -> None:
    """`pretrained` against three of `greedy`, with each deal played in all four seats."""
    agent = read_agent(pretrained.locate("pretrained", envs_jax.make("mahjong")))
    found = plyzero.mahjong.rates("pretrained", "greedy", games=GAMES, seed=SEED, progress=True)
    record(RESULTS, "strength", found.to_dict() | {"seed": SEED, "run": agent.header["progress"]})


def speed() -> None:
    """Steps a second, from positions of all stages of `greedy`'s hands. The cases take turns."""
    import mahjax  # It starts JAX, so it must come after `prepare`.

    from envs_jax.mahjong import rules

    env, theirs = envs_jax.make("mahjong"), mahjax.make("red_mahjong", round_mode="single")
    keys = jax.random.split(jax.random.key(0), BATCH)
    states, actions = _positions(env, keys)
    tables = jax.jit(jax.vmap(rules.to_mahjax))(states)
    step = jax.jit(jax.vmap(env.step))

    def observed(states: State, actions: Array, keys: Array) -> Any:
        after = step(states, actions)
        return after, jax.vmap(env.legal_action_mask)(after), jax.vmap(env.observe)(after)

    def described(states: State, actions: Array, keys: Array) -> Any:
        after = step(states, actions)
        return after, encode(env, after, legal_slots(env, after, slot_count(env)).actions)

    def one_by_one(*games: Any) -> Any:
        return jax.lax.map(lambda game: theirs.verify_step(*game), games)

    def case(function: Callable[..., Any], positions: Any) -> Any:
        return repeating(
            lambda _, x, keys: function(*x, keys), None, (positions, actions), keys, BATCH
        )

    cases = {
        "step": case(jax.vmap(theirs.step), tables),
        "verify_step": case(one_by_one, tables),
        "observed": case(observed, states),
        "described": case(described, states),
    }
    rounds = [{name: c.rate(SECONDS) for name, c in cases.items()} for _ in range(1 + ROUNDS)][1:]
    rates = {name: np.array([found[name] for found in rounds]) for name in cases}
    measured = {
        name: {"rate": round(statistics.geometric_mean(own).mean)}
        | {
            f"over_{peer}": statistics.geometric_mean(own / rates[peer]).to_dict()
            for peer in ("step", "verify_step")
        }
        for name, own in rates.items()
    }
    record(RESULTS, "speed", {"cases": measured, "batch": BATCH, "rounds": ROUNDS, "seed": 0})


def _positions(env: Env, keys: Array) -> tuple[State, Array]:
    """One position from each of some hands, with the action that `greedy` took in it."""
    greedy, step = plyzero.make_agent("greedy", env), jax.jit(jax.vmap(env.step))
    states = jax.jit(jax.vmap(env.init))(keys)
    history: list[tuple[State, Array]] = []
    while not states.terminated.all():
        actions = greedy.act(env, states, jax.random.key(len(history)))
        history.append(jax.device_get((states, actions)))
        states = step(states, actions)
    lengths = np.sum([~states.terminated for states, _ in history], axis=0)
    numbers = np.random.default_rng(0).integers(lengths)
    return join([take(history[n], np.array([game])) for game, n in enumerate(numbers)])


PARTS = {"train": train, "judge": judge, "speed": speed}

if __name__ == "__main__":
    plyzero.prepare()
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
