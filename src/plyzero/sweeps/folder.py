"""A sweep's output folder."""

import dataclasses
from pathlib import Path
from typing import Any

from envs_jax.inputs import InputError, PathLike
from plyzero.store import runs, tensors
from plyzero.store.atomic import write_json
from plyzero.sweeps.plan import Plan
from plyzero.sweeps.trials import TrialFolder, read_json

#: A study of version 1 is judged by score to its end, since its finished trials have no returns.
FORMAT_VERSION = 2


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

    def manifest(self, plan: Plan, files: dict[str, str], file: PathLike) -> Manifest | None:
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
        advice = "put it back, or choose a new folder with --out"
        for key in (k for k, value in identity.items() if manifest.plan.get(k) != value):
            raise InputError(
                f"{self.path}: holds a sweep whose {key} differs from that in {file}; {advice}"
            )
        for key in (k for k, digest in manifest.files.items() if files.get(k) != digest):
            raise InputError(
                f"{self.path}: the file of its {key} has changed since this sweep began; {advice}"
            )
        return manifest

    def begin(self, manifest: Manifest, machine: dict[str, Any]) -> None:
        """Makes the folder and its `sweep.json`."""
        self.path.mkdir(parents=True, exist_ok=True)
        write_json(self.path / "sweep.json", {"format": "plyzero-study"} | vars(manifest) | machine)
