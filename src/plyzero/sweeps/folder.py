"""A sweep's output folder."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

import msgspec

from envs_jax.inputs import InputError, PathLike
from plyzero.store import runs, tensors
from plyzero.store.atomic import write_json
from plyzero.sweeps.plan import Plan
from plyzero.sweeps.trials import TrialFolder, read_json

#: A study of version 1 is judged by score to its end, since its finished trials have no returns.
#: One before version 3 leaves an algorithm's further passes out of its work.
FORMAT_VERSION = 3
_ADVICE = "put it back, or choose a new folder with --out"


@dataclasses.dataclass(frozen=True)
class StoredArm:
    """An arm as it began. It is known by what it trains, so that its name may change."""

    name: str
    folder: Annotated[str, msgspec.Meta(pattern=r"^[\w-]+$")]
    #: Its algorithm, network, first weights and dataset: in words, and the digests of their files.
    parts: dict[str, str]
    files: dict[str, str]
    #: Its own options, by their dotted names.
    changes: dict[str, Any]
    #: All the options before those changes, and by their dotted names after them.
    base: dict[str, Any]
    options: dict[str, Any]
    step_work: float | None


@dataclasses.dataclass(frozen=True)
class Manifest:
    """What `sweep.json` holds of the sweep's beginning."""

    format_version: int
    plan: dict[str, Any]
    base: dict[str, Any]
    #: The digests of the files that the plan names.
    files: dict[str, str] = dataclasses.field(default_factory=dict)
    #: The built-in algorithm that the trials run, or "own". An older study ran the only one.
    algorithm: str | None = None
    #: An ablation's arms, in the order of its file, and those that were taken out of that.
    arms: list[StoredArm] = dataclasses.field(default_factory=list)
    former_arms: list[StoredArm] = dataclasses.field(default_factory=list)
    #: What an ablation took from its first control: the unit of work, and `judge.sims`.
    unit: float | None = None
    sims: int | None = None


@dataclasses.dataclass(frozen=True)
class SweepFolder:
    path: Path

    @property
    def journal(self) -> Path:
        return self.path / "journal.log"

    def trial(self, number: int) -> TrialFolder:
        return TrialFolder(self.path / "trials" / f"{number:03d}")

    def finalist(self, number: int | None) -> TrialFolder:
        """None stands for the base."""
        return TrialFolder(self.path / "final" / ("base" if number is None else f"{number:03d}"))

    def trials_of(self, arm: StoredArm, plan: Plan) -> dict[int, TrialFolder]:
        """An arm's trials, by their seeds."""
        folder = self.path / "arms" / arm.folder
        return {seed: TrialFolder.of_arm(folder, seed) for seed in plan.seeds()}

    def manifest(self, plan: Plan, file: PathLike) -> Manifest | None:
        """Reads `sweep.json`, if this sweep has begun here. Refuses any other folder in use."""
        if not (path := self.path / "sweep.json").exists():
            runs.fresh_path(self.path, "", "choose a new folder with --out")
            return None
        tensors.check_format(read_json(path, dict), "study", FORMAT_VERSION, path)
        manifest = read_json(path, Manifest)
        identity = plan.identity()
        if manifest.algorithm is None:  # The judge's defaults did not yet depend on the game.
            given = {key: value for key, value in identity["judge"].items() if value is not None}
            identity["judge"] = {"opponent": "greedy", "sims": 16} | given
        for key in (k for k, value in identity.items() if manifest.plan.get(k) != value):
            raise InputError(
                f"{self.path}: holds a sweep whose {key} differs from that in {file}; {_ADVICE}"
            )
        return manifest

    def check_files(self, manifest: Manifest, files: dict[str, str]) -> None:
        """Refuses digests other than those that the sweep began with."""
        for key in (k for k, digest in manifest.files.items() if files.get(k) != digest):
            raise InputError(
                f"{self.path}: the file of its {key} has changed since this sweep began; {_ADVICE}"
            )

    def begin(self, manifest: Manifest, machine: dict[str, Any]) -> None:
        """Makes the folder and its `sweep.json`."""
        self.path.mkdir(parents=True, exist_ok=True)
        content = {"format": "plyzero-study"} | dataclasses.asdict(manifest) | machine
        write_json(self.path / "sweep.json", content)

    def list_arms(self, arms: list[StoredArm]) -> None:
        """Makes these the arms of `sweep.json`. The others keep their folders, and may return."""
        manifest = read_json(path := self.path / "sweep.json", Manifest)
        listed = {arm.folder for arm in arms}
        former = [arm for arm in manifest.arms + manifest.former_arms if arm.folder not in listed]
        changes = msgspec.to_builtins({"arms": arms, "former_arms": former})
        write_json(path, read_json(path, dict) | changes)
