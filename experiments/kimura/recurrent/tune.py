"""Tunes both methods with the same number of trials, on a seed that no result uses.

`python -m experiments.kimura.recurrent.tune`

It varies one option at a time and keeps the best value. A trial has the whole `cpu` budget, and
its score is the mean greedy success rate over the second half of training.
"""

from typing import Any

import numpy as np

from experiments.kimura import PAPER
from experiments.kimura.recurrent.dqn import DQN
from experiments.kimura.recurrent.profit_sharing import ProfitSharing
from experiments.kimura.recurrent.run import SIZES
from experiments.kimura.recurrent.training import Budget, Method, train
from experiments.recording import Results, record
from experiments.study import Out, command

SEED = 0
#: Where each search starts, and the other values that it tries, in order.
SEARCHES: dict[str, tuple[Method, dict[str, tuple[Any, ...]]]] = {
    "profit_sharing": (
        ProfitSharing(3e-3, updates=4, final_epsilon=0.1, anneal=0.3, decay=0.8, window=32),
        {
            "learning_rate": (1e-3, 3e-4),
            "anneal": (0.03, 0.1, 0.6),
            "final_epsilon": (0.02, 0.25),
            "decay": (0.3, 0.6, 0.95),
            "window": (4, 1024),
            "updates": (2, 8),
        },
    ),
    "dqn": (
        DQN(1e-3, 4, 0.1, anneal=0.3, discount=0.9, target_period=100, rewarded_share=0.25),
        {
            "learning_rate": (3e-4, 3e-3),
            "anneal": (0.1, 0.6),
            "final_epsilon": (0.02, 0.25),
            "discount": (0.7, 0.98),
            "target_period": (20, 300),
            "rewarded_share": (0.0, 0.5),
            "updates": (2, 8),
        },
    ),
}


def trial(budget: Budget, method: Method) -> Results:
    run = train(budget, method, SEED)
    score = round(float(np.mean(run["curve"]["greedy"][budget.points // 2 :])), 4)
    final = {measure: rates["all"] for measure, rates in run["final"].items()}
    return {
        "score": score,
        "seed": SEED,
        "steps": budget.steps,
        **final,
        "cpu_seconds": run["cpu_seconds"],
    }


def main(out: Out = None) -> None:
    """Writes every trial, and each method's best options, to `recurrent-tuning.json`."""
    study = PAPER.study("recurrent-tuning", "cpu", out)

    def score(name: str, method: Method) -> float:
        options = ", ".join(f"{key}={value}" for key, value in method._asdict().items())
        return float(
            study.measure(f"{name}: {options}", trial, SIZES["cpu"].budget, method)["score"]
        )

    for name, (best, alternatives) in SEARCHES.items():
        scores = {best: score(name, best)}
        for option, values in alternatives.items():
            methods = (type(best)(**best._asdict() | {option: value}) for value in values)
            scores |= {method: score(name, method) for method in methods}
            best = max(scores, key=scores.__getitem__)
        summary = {"best": best._asdict(), "score": scores[best], "trials": len(scores)}
        record(study.results, name, summary)


if __name__ == "__main__":
    command(main)
