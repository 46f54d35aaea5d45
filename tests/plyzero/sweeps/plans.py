"""Sweep files for the toy game."""

import csv

import tomli_w

from tests.toy import TINY

#: One step of TINY: 32 positions of 5 evaluations, and 4 batches of 16 at 3 each.
STEP = 352
NETWORK = """
from __future__ import annotations

import flax.linen as nn
import jax.numpy as jnp

from plyzero import Prediction


class Net(nn.Module):
    num_actions: int
    widths: tuple[int, ...] = (4,)
    cap: float | None = 5.0

    @nn.compact
    def __call__(self, observation, actions):
        x = observation.vector
        for width in self.widths:
            x = nn.relu(nn.Dense(width)(x))
        logits = jnp.take_along_axis(nn.Dense(self.num_actions)(x), actions.number, axis=1)
        return Prediction(logits, nn.Dense(1)(x)[:, 0])
"""
SMALL = {key: TINY[key] for key in ("selfplay", "learner")}
#: One step of SMALL with no search: 32 positions, and the same 4 batches.
STEP_WITHOUT_SEARCH = 224
PLAN = {
    "game": "tests.toy:Pile",
    "method": "grid",
    "seeds": 1,
    "work": 4 * STEP,
    "config": TINY,
    "space": {"learner.learning_rate": [0.001, 0.01]},
    "judge": {"opponent": "random", "games": 8, "sims": 0, "checks": 2},
    "final": {"settings": 1, "seeds": 1, "base": False, "test_games": 0},
}


def write(folder, **changes):
    plan = {key: value for key, value in (PLAN | changes).items() if value is not None}
    (folder / "sweep.toml").write_text(tomli_w.dumps(plan), "utf-8")
    return folder / "sweep.toml"


def rows(file):
    with file.open(encoding="utf-8-sig", newline="") as table:
        return list(csv.DictReader(table))
