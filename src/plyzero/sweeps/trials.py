"""A trial's folder, through which the sweep and a worker tell each other everything."""

import dataclasses
import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NotRequired, TypedDict, TypeVar

import msgspec

from envs_jax.inputs import InputError
from plyzero.store.atomic import write_json

T = TypeVar("T")
Measure = Literal["score", "reward"]
_OF_AN_ARM = "trial-"


class Score(TypedDict):
    """One match of one run."""

    work: int | None  # None if the algorithm's passes cannot be counted
    step: int
    seconds: float  # of training, with its compilation
    training_seconds: NotRequired[float]  # without it, from format 3
    score: float
    low: float
    high: float
    # The mean return. A study of format 1 has none.
    reward: NotRequired[float]
    reward_low: NotRequired[float]
    reward_high: NotRequired[float]


def objective(match: Score) -> float:
    """What a sweep maximises: the mean return, scaled to equal the score where games pay ±1."""
    return (1 + match["reward"]) / 2 if "reward" in match else match["score"]


def measure_of(outcomes: Iterable["Outcome"]) -> Measure:
    """What to show people: the return, if it says more than the score in any of these matches."""
    runs = [run for outcome in outcomes for run in outcome.checks.values()]
    same = all(math.isclose(objective(m), m["score"], abs_tol=1e-6) for run in runs for m in run)
    return "score" if same else "reward"


@dataclasses.dataclass
class Outcome:
    """What a worker has found so far. The scores are by seed."""

    state: Literal["running", "complete", "pruned", "failed"] = "running"
    cause: str = ""
    checks: dict[str, list[Score]] = dataclasses.field(default_factory=dict)
    tests: dict[str, Score] = dataclasses.field(default_factory=dict)
    #: All that it has trained on.
    hardware: list[str] = dataclasses.field(default_factory=list)

    def means(self) -> list[float]:
        """A value for each match in turn: the mean objective of the seeds so far at that check."""
        runs = list(self.checks.values())
        return [
            sum(objective(earlier[check]) for earlier in runs[:count]) / count
            for count, run in enumerate(runs, 1)
            for check in range(len(run))
        ]


@dataclasses.dataclass(frozen=True)
class TrialFolder:
    """One setting of a search, with a run for each of its seeds; or one seed of an arm."""

    path: Path

    @classmethod
    def of_arm(cls, arm: Path, seed: int) -> "TrialFolder":
        """Its run lies beside it, so that the arm's folder holds its seeds as a setting's does."""
        return cls(arm / f"{_OF_AN_ARM}{seed}")

    @property
    def spec_file(self) -> Path:
        """What to do. It is written afresh, from the user's file, for every worker."""
        return self.path / "spec.json"

    @property
    def log_file(self) -> Path:
        return self.path / "worker.log"

    @property
    def prune_file(self) -> Path:
        """Its presence tells the worker to give up."""
        return self.path / "pruned"

    def run(self, seed: int | str) -> Path:
        return (self.path.parent if self._seed else self.path) / f"seed-{seed}"

    def outcome(self) -> Outcome:
        file = self.path / "outcome.json"
        return read_json(file, Outcome) if file.exists() else Outcome()

    def record(self, outcome: Outcome) -> None:
        write_json(self.path / "outcome.json", dataclasses.asdict(outcome))

    def reopen(self) -> None:
        """Lets a trial that failed go on from its checkpoint."""
        if (outcome := self.outcome()).state == "failed":
            self.record(dataclasses.replace(outcome, state="running", cause=""))

    def last_change(self) -> int:
        """When work was last saved."""
        runs = self.run(self._seed or "*")
        checkpoints = runs.parent.glob(f"{runs.name}/checkpoint.safetensors")
        files = *self.path.glob("outcome.json"), *checkpoints
        return max((file.stat().st_mtime_ns for file in files), default=0)

    @property
    def _seed(self) -> str:
        """That of an arm's trial. A setting has none of its own."""
        return self.path.name.partition(_OF_AN_ARM)[2]


def read_json(file: Path, kind: type[T]) -> T:
    """Reads a file that a sweep wrote, and checks its shape."""
    try:
        return msgspec.convert(json.loads(file.read_bytes()), kind)
    except ValueError as error:
        raise InputError(f"{file}: damaged: {error}") from None
