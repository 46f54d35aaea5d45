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

    def manifest(self, plan: Plan, files: dict[str, str], file: PathLike) -> dict[str, Any] | None:
        """Reads `sweep.json`, if this sweep has begun here. Refuses any other folder in use."""
        if not (self.path / "sweep.json").exists():
            runs.fresh_path(self.path, "", "choose a new folder with --out")
            return None
        manifest: dict[str, Any] = read_json(self.path / "sweep.json")
        tensors.check_format(manifest, "study", FORMAT_VERSION, self.path / "sweep.json")
        for key, value in plan.identity().items():
            if manifest["plan"].get(key) != value:
                raise InputError(
                    f"{self.path}: holds a sweep whose {key} differs from that in {file}; "
                    "put it back, or choose a new folder with --out"
                )
        for key, digest in manifest.get("files", {}).items():
            if files.get(key) != digest:
                raise InputError(
                    f"{self.path}: the file of its {key} has changed since this sweep began; "
                    "put it back, or choose a new folder with --out"
                )
        return manifest

    def begin(self, plan: Plan, files: dict[str, str], **fields: Any) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        header = {"format": "plyzero-study", "format_version": FORMAT_VERSION}
        write_json(
            self.path / "sweep.json", header | {"plan": plan.identity(), "files": files} | fields
        )
