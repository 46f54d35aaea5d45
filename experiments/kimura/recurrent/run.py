"""Trains the recurrent network by Profit Sharing and by DQN, and compares their success rates.

`python -m experiments.kimura.recurrent.run cpu`
"""

import dataclasses
import itertools
from typing import NamedTuple

from experiments.kimura import PAPER
from experiments.kimura.recurrent.dqn import DQN
from experiments.kimura.recurrent.profit_sharing import ProfitSharing
from experiments.kimura.recurrent.training import Budget, Method, random_success, train
from experiments.recording import Results
from experiments.study import Out, SizeName, command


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


def main(size: SizeName, /, out: Out = None) -> None:
    """Writes `recurrent.json`."""
    budget, methods, seeds, random_rounds = SIZES[size]
    study = PAPER.study("recurrent", size, out)

    def measure(name: str, seed: int) -> Results:
        options = dataclasses.asdict(budget) | methods[name]._asdict()
        return {"method": name, "seed": seed, "options": options} | train(
            budget, methods[name], seed
        )

    for name, seed in itertools.product(methods, seeds):
        study.measure(f"{name}, seed {seed}", measure, name, seed)
    study.measure("random", lambda: random_success(budget, random_rounds, seed=0) | {"seed": 0})


if __name__ == "__main__":
    command(main)
