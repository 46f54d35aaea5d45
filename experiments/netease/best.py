"""Trains the shipped agents, one for each board, and measures their strength.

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
from experiments.netease import CARDS, PAPER
from experiments.recording import Results
from plyzero.algorithms import MirrorDescent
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


# With no search it makes three times the positions a second, which a game of much luck needs.
_ALGORITHM = MirrorDescent(
    entropy_weight=0.03, kl_weight=0.1, exploration=0, correction=0, td_lambda=0.8, error_scale=0.2
)
_OPTIONS = {
    "network": {"blocks": 3, "pointwise": True, "action_values": True},
    "selfplay": {"games": 256, "chunk": 32},
    "learner": {"batch": 512, "reuse": 1, "learning_rate": 4e-3, "averaging": 0.998},
}


def _later(rate: float, decay_updates: int, entropy_weight: float) -> Results:
    return {
        "algorithm": {"td_lambda": 0.65, "entropy_weight": entropy_weight},
        "learner": {"learning_rate": rate, "decay_updates": decay_updates},
    }


_WIDER = {"network.channels": 64}
#: Those that are named after a board ship.
STAGES = {
    "warm-up": Stage("3x3", None, {"learner.decay_updates": 6000}),
    "widened": Stage("3x3", "warm-up", _later(2e-3, 8000, 0.025) | _WIDER),
    "3x3": Stage("3x3", "widened", _later(6e-4, 6000, 0.015) | _WIDER),
    "4x4": Stage("4x4", "warm-up", _later(2e-3, 2000, 0.02)),
    "6x4": Stage("6x4", "4x4", _later(1.5e-3, 2000, 0.02)),
}
#: How they search in play. No other setting that we tried did better on 3x3, with seeds 0 and 7.
PLAYING: dict[str, Any] = {"worlds": 1, "considered": 8, "value_scale": 1.5}


class Size(NamedTuple):
    """Every option of one size. Its `options` overrule a stage's."""

    options: dict[str, Any]
    steps: tuple[int, ...]  # of each stage
    sims: int
    games: dict[str, dict[str, int]]  # by board and opponent


def _games(greedy: int, uct: int) -> dict[str, int]:
    return {"greedy": greedy, "uct:sims=256": uct}


SIZES = {
    "smoke": Size(
        {
            "network": {"blocks": 1, "channels": 4},
            "selfplay": {"games": 8, "chunk": 16},
            "learner.batch": 128,
        },
        steps=(1, 1, 1, 1, 1),
        sims=0,
        games={"3x3": {"greedy": 4}},
    ),
    "cpu": Size(
        {},
        steps=(900, 1200, 900, 550, 350),
        sims=32,
        games={"3x3": _games(1000, 1000), "4x4": _games(600, 600), "6x4": _games(400, 400)},
    ),
    "full": Size(
        {"network": {"blocks": 6, "channels": 128}, "selfplay.games": 4096, "learner.batch": 4096},
        steps=(2000, 2000, 2000, 2000, 2000),
        sims=32,
        games=dict.fromkeys(("3x3", "4x4", "6x4"), _games(10_000, 4000)),
    ),
}


def options(size: studies.SizeName, name: str) -> plyzero.TrainConfig:
    """Those of a stage."""
    return PAPER.pinned(_OPTIONS, STAGES[name].options, SIZES[size].options, algorithm=_ALGORITHM)


def train(size: studies.SizeName, out: Path | None, name: str) -> RunFolder:
    """Trains a stage and those before it, as far as is still needed."""
    chosen, study, stage = SIZES[size], PAPER.study("best", size, out), STAGES[name]

    def prepare() -> dict[str, Any]:
        return {
            "env": AnyDie(stage.board, CARDS),
            "config": options(size, name),
            "init_from": stage.after and train(size, out, stage.after),
        }

    steps = chosen.steps[list(STAGES).index(name)]
    return study.stage(name, steps, prepare, "loss_policy", "loss_value")


def main(size: studies.SizeName, /, out: studies.Out = None, ship: studies.Ship = False) -> None:
    """Writes `best.json`."""
    studies.check_shipping(size, ship)
    chosen, study = SIZES[size], PAPER.study("best", size, out)
    trained = functools.cache(functools.partial(train, size, out))

    def match(env: Yuxi, opponent: str, games: int) -> Results:
        agent = plyzero.load_agent(trained(env.board.name), env, sims=chosen.sims, **PLAYING)
        return studies.judge(env, agent, opponent, games) | {"sims": chosen.sims}

    for board, opponents in chosen.games.items():
        env = Yuxi(board, CARDS)
        if ship:
            studies.ship(trained(board), env, **PLAYING)
        for opponent, games in opponents.items():
            study.measure(f"{board}, {opponent}", match, env, opponent, games)


if __name__ == "__main__":
    studies.command(main)
