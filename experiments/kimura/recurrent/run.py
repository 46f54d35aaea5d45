"""Trains the recurrent network by Profit Sharing and by DQN, and compares their success rates.

`python -m experiments.kimura.recurrent.run cpu`
"""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tyro

from experiments.kimura import PAPER
from experiments.kimura.recurrent.dqn import DQN
from experiments.kimura.recurrent.profit_sharing import ProfitSharing
from experiments.kimura.recurrent.training import Budget, Method, random_success, train
from experiments.recording import record
from experiments.study import SizeName
from plyzero import runtime
from plyzero.arena import statistics


class Size(NamedTuple):
    """Every option of one size of the experiment."""

    budget: Budget
    methods: dict[str, Method]
    seeds: tuple[int, ...]
    random_rounds: int


# The best that `tune` found at the `cpu` size.
_PROFIT_SHARING = ProfitSharing(
    learning_rate=3e-4, updates=4, final_epsilon=0.1, anneal=0.3, decay=0.95, window=1024
)
_DQN = DQN(
    learning_rate=3e-3,
    updates=8,
    final_epsilon=0.1,
    anneal=0.1,
    discount=0.9,
    target_period=100,
    rewarded_share=0.25,
)
_METHODS: dict[str, Method] = {
    "profit_sharing": _PROFIT_SHARING,
    "dqn": _DQN,
    # An ablation, not tuned for itself: what DQN owes to replaying its rewarded episodes more.
    "dqn_uniform_replay": _DQN._replace(rewarded_share=0.0),
}
SIZES = {
    "smoke": Size(
        Budget(steps=10_000, points=4, width=32, copies=1, batch=32, capacity=32),
        {"profit_sharing": _PROFIT_SHARING._replace(learning_rate=3e-3), "dqn": _DQN},
        seeds=(1, 2),
        random_rounds=20,
    ),
    "cpu": Size(
        Budget(steps=100_000, points=25, width=64, copies=1, batch=128, capacity=1024),
        _METHODS,
        seeds=(4, 5, 6),
        random_rounds=1000,
    ),
    # Not tuned: the wider network gets a cautious learning rate.
    "full": Size(
        Budget(steps=10_000_000, points=25, width=256, copies=16, batch=2048, capacity=16_384),
        {name: method._replace(learning_rate=3e-4) for name, method in _METHODS.items()},
        seeds=tuple(range(1, 11)),
        random_rounds=1000,
    ),
}


def summarize(runs: dict[str, list[dict[str, Any]]]) -> dict[str, Any]:
    """Intervals over seeds, by measure and then by group of maps.

    `difference` is Profit Sharing less DQN.
    `whole_curve` is the mean over all points and maps, which shows how fast a method rises.
    """

    def compare(measure: str, group: str) -> dict[str, Any]:
        def rate(run: dict[str, Any]) -> float:
            if group == "whole_curve":
                return float(np.mean(run["curve"][measure]))
            return float(run["final"][measure][group])

        rates = {name: [rate(run) for run in seeds] for name, seeds in runs.items()}
        difference = statistics.difference(rates["profit_sharing"], rates["dqn"]).to_dict()
        return {name: statistics.mean(rates[name]).to_dict() for name in rates} | {
            "difference": difference
        }

    groups = "all", "path", "chase", "whole_curve"
    return {m: {group: compare(m, group) for group in groups} for m in ("greedy", "exploring")}


def main(size: SizeName, /, out: Path | None = None) -> None:
    """Writes `recurrent.json`."""
    budget, methods, seeds, random_rounds = SIZES[size]
    study = PAPER.study("recurrent", size, out)
    path = study.results

    def measure(name: str, seed: int) -> dict[str, Any]:
        options = dataclasses.asdict(budget) | methods[name]._asdict()
        return {"method": name, "seed": seed, "options": options} | train(
            budget, methods[name], seed
        )

    runs = {
        name: [study.figures(f"{name}, seed {seed}", measure, name, seed) for seed in seeds]
        for name in methods
    }
    record(path, "random", random_success(budget, random_rounds, seed=0) | {"seed": 0})
    seconds = round(sum(run["cpu_seconds"] for group in runs.values() for run in group))
    summary = {"size": size, "seeds": seeds, "steps": budget.steps, "cpu_seconds": seconds}
    record(path, "summary", summary | summarize(runs))


if __name__ == "__main__":
    runtime.prepare()
    tyro.cli(main)
