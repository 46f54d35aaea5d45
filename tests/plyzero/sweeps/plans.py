"""Sweep files for the toy game."""

import csv

import tomli_w

from tests.toy import TINY

#: One step of TINY: 32 positions of 5 evaluations, and 4 batches of 16 at 3 each.
STEP = 352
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
