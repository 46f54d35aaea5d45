"""Trains the shipped agents, one for each board, and plays them against the baselines.

`python -m experiments.netease.best cpu --out runs/again`
"""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

import plyzero
from envs_jax.yuxi import Yuxi
from envs_jax.yuxi.state import YuxiState
from experiments import study as studies
from experiments.netease import CARDS, PAPER, small
from experiments.recording import Results
from plyzero.store.runs import RunFolder


class AnyDie(Yuxi):
    """Draws each game's die rule, since the balance report asks one agent to play all three."""

    compile_key = Yuxi.compile_key

    def init(self, key: Array) -> YuxiState:
        rule, deal = jax.random.split(key)
        return super().init(deal).replace(die_sign=jax.random.randint(rule, (), -1, 2, jnp.int32))


class Stage(NamedTuple):
    """A run."""

    board: str
    after: str | None  # the stage whose agent it starts from
    options: dict[str, Any]


def _later(rate: float, averaging: float, replay: int = 80_000) -> Results:
    return {"learner": {"learning_rate": rate, "averaging": averaging, "replay": replay}}


#: Those that are named after a board ship.
STAGES = {
    "warm-up": Stage("3x3", None, {}),
    "middle": Stage("3x3", "warm-up", _later(2e-3, 0.997)),
    "3x3": Stage("3x3", "middle", _later(1.2e-3, 0.998, 150_000) | {"search.value_scale": 1.5}),
    "4x4": Stage("4x4", "warm-up", _later(2e-3, 0.995)),
    "6x4": Stage("6x4", "4x4", _later(1.5e-3, 0.995)),
}
#: How they search in play. It was the best of nine settings against `greedy` on 3x3, with seed 0.
PLAYING: dict[str, Any] = {"worlds": 1, "considered": 8, "value_scale": 1.5}


class Size(NamedTuple):
    """Every option of one size. Its `options` overrule a stage's."""

    options: dict[str, Any]
    steps: tuple[int, ...]  # of each stage
    boards: tuple[str, ...]
    sims: int
    games: dict[str, int]  # by opponent


SIZES = {
    "smoke": Size(small.SMOKE, steps=(1, 1, 1, 1, 1), boards=("3x3",), sims=0, games={"greedy": 4}),
    "cpu": Size(
        {},
        steps=(500, 450, 500, 200, 120),
        boards=("3x3", "4x4", "6x4"),
        sims=32,
        games={"greedy": 1000, "uct:sims=256": 200},
    ),
    "full": Size(
        small.FULL,
        steps=(2000, 2000, 2000, 2000, 2000),
        boards=("3x3", "4x4", "6x4"),
        sims=32,
        games={"greedy": 10_000, "uct:sims=256": 4000},
    ),
}


def train(size: studies.SizeName, out: Path | None, name: str) -> RunFolder:
    """Trains a stage and those before it, as far as is still needed."""
    chosen, study, stage = SIZES[size], PAPER.study("best", size, out), STAGES[name]
    run, steps = RunFolder(study.runs / name), chosen.steps[list(STAGES).index(name)]
    if not study.has_trained(name, steps):
        earlier = train(size, out, stage.after) if stage.after else None
        config = PAPER.pinned(stage.options, chosen.options)
        study.train(name, AnyDie(stage.board, CARDS), config, steps, seed=0, init_from=earlier)
    study.measure(f"training, {name}", studies.history, run, "loss_policy", "value_error")
    return run


def main(size: studies.SizeName, /, out: studies.Out = None, ship: studies.Ship = False) -> None:
    """Writes `best.json`."""
    studies.check_shipping(size, ship)
    chosen, study = SIZES[size], PAPER.study("best", size, out)
    trained = functools.cache(functools.partial(train, size, out))

    def match(env: Yuxi, opponent: str, games: int) -> Results:
        agent = plyzero.load_agent(trained(env.board.name), env, sims=chosen.sims, **PLAYING)
        return studies.play(env, agent, opponent, games) | {"sims": agent.sims}

    for env in (Yuxi(board, CARDS) for board in chosen.boards):
        if ship:
            studies.ship(trained(env.board.name), env, **PLAYING)
        for opponent, games in chosen.games.items():
            study.measure(f"{env.board.name}, {opponent}", match, env, opponent, games)


if __name__ == "__main__":
    studies.command(main)
