"""Tunes both methods with the same number of trials, on a seed that no result uses.

`python -m experiments.kimura.recurrent.tune`

It varies one option at a time and keeps the best value. A trial has the whole `cpu` budget, and
its score is the mean greedy success rate over the second half of training.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import tyro

from experiments.kimura import PAPER
from experiments.kimura.recurrent.dqn import DQN
from experiments.kimura.recurrent.profit_sharing import ProfitSharing
from experiments.kimura.recurrent.run import SIZES
from experiments.kimura.recurrent.training import Budget, Method, train
from experiments.recording import record
from plyzero import runtime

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


def _score(budget: Budget, name: str, method: Method, path: Path) -> float:
    """Runs a trial, unless it is on record."""
    title = f"{name}: " + ", ".join(f"{key}={value}" for key, value in method._asdict().items())
    figures: dict[str, Any] = json.loads(path.read_text()).get(title, {}) if path.exists() else {}
    if not figures:
        run = train(budget, method, SEED)
        score = round(float(np.mean(run["curve"]["greedy"][budget.points // 2 :])), 4)
        figures = {"score": score, "seed": SEED, "steps": budget.steps}
        figures |= {measure: rates["all"] for measure, rates in run["final"].items()}
        record(path, title, figures | {"cpu_seconds": run["cpu_seconds"]})
    return float(figures["score"])


def main(out: Path = PAPER.folder / "results") -> None:
    """Records every trial and each method's best options in OUT/recurrent-tuning.json."""
    out.mkdir(parents=True, exist_ok=True)
    path, budget = out / "recurrent-tuning.json", SIZES["cpu"].budget
    for name, (best, alternatives) in SEARCHES.items():
        scores = {best: _score(budget, name, best, path)}
        for option, values in alternatives.items():
            for value in values:
                method = type(best)(**best._asdict() | {option: value})
                scores[method] = _score(budget, name, method, path)
            best = max(scores, key=scores.__getitem__)
        record(path, name, {"best": best._asdict(), "score": scores[best], "trials": len(scores)})


if __name__ == "__main__":
    runtime.prepare()
    tyro.cli(main)
