"""Trains the belief, and tests its predictions and its play on decks that it never saw.

`python -m experiments.netease.belief cpu --out runs/again`

Its training is no `plyzero.Algorithm`: it is a classifier of cards, and has no policy or value.
"""

import functools
import itertools
import shutil
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

import plyzero
from envs_jax import Env, State
from envs_jax.yuxi import Yuxi
from experiments import study as studies
from experiments.fitting import Fit
from experiments.netease import CARDS, PAPER, belief_data, small
from experiments.netease.belief_data import Examples, counting, filtering, log_loss
from experiments.recording import Results
from plyzero.agents.batching import in_batches, join, take
from plyzero.arena import statistics
from plyzero.networks.interface import Variables
from plyzero.yuxi.players import belief

_TRAINING, _TUNING, _TEST = 0, 2, 1
_SMOOTHINGS, _DOUBTS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10), np.arange(1, 20) / 20
_BATCH = 32


class Size(NamedTuple):
    """Every option of one size. The shipped agents' policies play the games."""

    games: dict[str, int]  # to train on, by board
    updates: int
    test_games: int
    sims: int
    match_games: int


SIZES = {
    "smoke": Size({"3x3": 16}, updates=2, test_games=8, sims=2, match_games=4),
    "cpu": Size(
        {"3x3": 1500, "4x4": 600, "6x4": 400}, 3000, test_games=400, sims=32, match_games=1000
    ),
    "full": Size(
        dict.fromkeys(("3x3", "4x4", "6x4"), 20_000),
        updates=100_000,
        test_games=10_000,
        sims=32,
        match_games=40_000,
    ),
}


class Assuming(plyzero.Agent):
    """An agent that searches in its own idea of the game, with the decks that it knows."""

    def __init__(self, agent: plyzero.Agent, env: Yuxi) -> None:
        self._agent, self._env = agent, env

    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        return self._agent.act(self._env, states, key)


@functools.cache
def _games(board: str) -> tuple[Yuxi, Yuxi]:
    """With the known decks, and with the held-out ones."""
    env = Yuxi(board, CARDS)
    known, unknown = small.split_decks(env)
    return env.with_decks(known), env.with_decks(unknown)


def _examples(board: str, games: int, seed: int, hide: float = 0, new: bool = False) -> Examples:
    known, unknown = _games(board)
    agent = plyzero.load_agent("pretrained", known, sims=0)
    return belief_data.examples(unknown if new else known, known, agent, games, seed, hide)


def _loss(variables: Variables, batch: Examples) -> Array:
    """The log loss for a card in the hand, plus that for a card in the deck."""
    chances = belief.log_chances(variables, batch.clues.features, batch.clues.room)
    counts = batch.truth.astype(jnp.float32)
    return -jnp.sum(jnp.sum(counts * chances, (0, 1)) / jnp.maximum(counts.sum((0, 1)), 1))


def train(chosen: Size, file: Path) -> None:
    """The enemy's own deck is hidden half of the time, so the belief learns when to trust a fit."""
    data = join([_examples(board, games, _TRAINING, 0.5) for board, games in chosen.games.items()])
    env, rng = belief.BelievingYuxi.of(Yuxi("3x3", CARDS)), np.random.default_rng(_TRAINING)
    optimizer = optax.adamw(optax.cosine_decay_schedule(1e-2, chosen.updates))
    fit = Fit(_loss, optimizer, belief.fresh_variables(env, jax.random.key(0)))
    for drawn in rng.integers(len(data.truth), size=(chosen.updates, _BATCH)):
        fit.update(take(data, drawn))
    file.parent.mkdir(parents=True, exist_ok=True)
    belief.save(file, fit.variables)


def losses(board: str, games: int, file: Path) -> Results:
    """The baselines are tuned on known decks with the enemy's hidden, which mimics the test."""
    tuning, test = _examples(board, games, _TUNING, 1), _examples(board, games, _TEST, new=True)
    variables = belief.believing(_games(board)[0], file).tables.belief.variables
    rate = jax.jit(functools.partial(belief.log_chances, variables))
    learned = np.exp(in_batches(rate, 64, test.clues.features, test.clues.room))
    results: Results = {"seed": _TEST, "games": games}
    for zone, name in enumerate(("hand", "deck")):
        found = {}
        for method, grid in (counting, [_SMOOTHINGS]), (filtering, [_SMOOTHINGS, _DOUBTS]):
            tried = {
                setting: log_loss(method(tuning.clues, *setting), tuning.truth[..., zone])[0].mean()
                for setting in itertools.product(*grid)
            }
            best = min(tried, key=tried.__getitem__)
            found[method.__name__] = log_loss(method(test.clues, *best), test.truth[..., zone])[0]
        found["belief"], position = log_loss(learned[..., zone], test.truth[..., zone])
        found |= {f"belief less {k}": found["belief"] - found[k] for k in ("counting", "filtering")}
        results[name] = {
            k: statistics.clustered_mean(x, test.games[position]).to_dict()
            for k, x in found.items()
        }
    return results


def main(size: studies.SizeName, /, out: studies.Out = None, ship: studies.Ship = False) -> None:
    """Writes `belief.json`."""
    studies.check_shipping(size, ship)
    chosen, study = SIZES[size], PAPER.study("belief", size, out)

    def trained() -> Path:
        if not (file := study.runs / "belief.safetensors").exists():
            study.check_runs()
            train(chosen, file)
        return file

    def against_filter(privileged: bool) -> Results:
        """Neither side knows the decks in play. The true cards bound what a belief can add."""
        known, unknown = _games(small.BOARD)
        load = functools.partial(plyzero.load_agent, "pretrained", known, sims=chosen.sims)
        ours = Assuming(load(privileged=privileged), belief.believing(known, trained()))
        return studies.play(unknown, ours, Assuming(load(), known), chosen.match_games)

    if ship:
        shutil.copyfile(trained(), belief.SHIPPED)
    for board in chosen.games:
        study.measure(
            f"{board}, log loss", lambda b: losses(b, chosen.test_games, trained()), board
        )
    study.measure("belief v filter", against_filter, False)
    study.measure("privileged v filter", against_filter, True)


if __name__ == "__main__":
    studies.command(main)
