"""A trial's folder, through which the sweep and a worker tell each other everything."""

import dataclasses
import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

from envs_jax.inputs import InputError
from plyzero.store.atomic import write_json

Measure = Literal["score", "reward"]


class Score(TypedDict):
    """One match of one run."""

    work: int
    step: int
    seconds: float  # of training, with its compilation
    score: float
    low: float
    high: float
    # The mean return. A study of format 1 has none.
    reward: NotRequired[float]
    reward_low: NotRequired[float]
    reward_high: NotRequired[float]


def merit(match: Score) -> float:
    """What a sweep maximises: the mean return, scaled to equal the score where games pay ±1."""
    return (1 + match["reward"]) / 2 if "reward" in match else match["score"]


def measure_of(outcomes: Iterable["Outcome"]) -> Measure:
    """What to show people: the return, if it says more than the score in any of these matches."""
    runs = [run for outcome in outcomes for run in outcome.checks.values()]
    same = all(math.isclose(merit(m), m["score"], abs_tol=1e-6) for run in runs for m in run)
    return "score" if same else "reward"


@dataclasses.dataclass
class Outcome:
    """What a worker has found so far. The scores are by seed."""

    state: Literal["running", "complete", "pruned", "failed"] = "running"
    cause: str = ""
    checks: dict[str, list[Score]] = dataclasses.field(default_factory=dict)
    tests: dict[str, Score] = dataclasses.field(default_factory=dict)

    def means(self) -> list[float]:
        """After each match in turn, the mean merit of the seeds so far at that share of work."""
        runs = list(self.checks.values())
        return [
            sum(merit(earlier[check]) for earlier in runs[:count]) / count
            for count, run in enumerate(runs, 1)
            for check in range(len(run))
        ]


@dataclasses.dataclass(frozen=True)
class TrialFolder:
    """One setting, with a run for each of its seeds."""

    path: Path

    @property
    def order_file(self) -> Path:
        """What to do. It is written afresh, from the user's file, for every worker."""
        return self.path / "order.json"

    @property
    def log_file(self) -> Path:
        return self.path / "worker.log"

    @property
    def prune_file(self) -> Path:
        """Its presence tells the worker to give up."""
        return self.path / "pruned"

    def run(self, seed: int | str) -> Path:
        return self.path / f"seed-{seed}"

    def outcome(self) -> Outcome:
        file = self.path / "outcome.json"
        return Outcome(**read_json(file)) if file.exists() else Outcome()

    def record(self, outcome: Outcome) -> None:
        write_json(self.path / "outcome.json", dataclasses.asdict(outcome))

    def last_change(self) -> int:
        """When work was last saved."""
        files = *self.path.glob("outcome.json"), *self.path.glob("seed-*/checkpoint.safetensors")
        return max((file.stat().st_mtime_ns for file in files), default=0)


def read_json(file: Path) -> Any:
    """Reads a file that a sweep wrote."""
    try:
        return json.loads(file.read_bytes())
    except ValueError as error:
        raise InputError(f"{file}: damaged: {error}") from None
