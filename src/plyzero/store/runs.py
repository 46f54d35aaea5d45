"""Run folders."""

import contextlib
import dataclasses
import datetime
import itertools
import json
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from envs_jax.inputs import InputError, PathLike, read_bytes
from plyzero import kits
from plyzero.store import agents, holds, logs, tensors
from plyzero.store.atomic import write_atomically, write_json

FORMAT_VERSION, _CHECKPOINT_VERSION = 2, 4
OPPONENTS = "opponents"
_MANIFEST_KEYS = ("game", "family", "family_version", "env", "files", "seed", "config", "plugins")
_IN_USE = "another process is training this run"
_ADVICE = "choose a new folder, or go on with --resume"
# All that a run can have written before its first step.
_FIRST_FILES = {
    *("run.json", "game", OPPONENTS, "dataset.jsonl.gz", agents.FILE_NAME, "history"),
    *("checkpoint.safetensors", "checkpoint-parts", logs.FILE_NAME, "curves.png", "tensorboard"),
    *("broken_invariant.txt", holds.LOCK),
}


@dataclasses.dataclass(frozen=True)
class Run:
    """A run folder. Wherever an agent is wanted, it stands for the run's latest one."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)

    def metrics(self) -> list[dict[str, Any]]:
        """Reads the log, one entry a step. Damaged lines are left out, with a warning."""
        return logs.read(self.path, self)


class RunFolder(Run):
    """The files of a run, for the code that writes them."""

    def __init__(self, path: PathLike) -> None:
        self._name = Path(path).expanduser()
        self._hold: holds.Hold | None = None

    def __str__(self) -> str:
        return str(self._hold.name if self._hold else self._name)

    @property
    def path(self) -> Path:
        """While the folder is locked this leads to it alone, even if it is moved."""
        return self._hold.path if self._hold else self._name

    @property
    def agent_file(self) -> Path:
        return self.path / agents.FILE_NAME

    @property
    def dataset_file(self) -> Path:
        return self.path / "dataset.jsonl.gz"

    @property
    def checkpoint_file(self) -> Path:
        return self.path / "checkpoint.safetensors"

    def part_file(self, step: int, part: int, parts: int) -> Path:
        return self.path / "checkpoint-parts" / f"step-{step:07d}-{part}-of-{parts}.safetensors"

    def history_file(self, step: int) -> Path:
        return self.path / "history" / f"step-{step:07d}.safetensors"

    def history_steps(self) -> list[int]:
        found = (
            re.fullmatch(r"step-(\d+)\.safetensors", f.name) for f in self.path.glob("history/*")
        )
        return sorted(int(match[1]) for match in found if match)

    def thin_history(self, step: int, most: int) -> None:
        """Removes the agents that lie closest to others, until `most` are left up to this step."""
        steps = [n for n in self.history_steps() if n <= step]
        if len(steps) > most:
            spared = self.manifest().get("history_whole_until", 0)
            steps = [n for n in steps if n >= spared]
        while len(steps) > most:
            crowded = min(range(1, len(steps) - 1), key=lambda n: steps[n + 1] - steps[n - 1])
            self.history_file(steps.pop(crowded)).unlink(missing_ok=True)

    def manifest(self) -> dict[str, Any]:
        """Reads `run.json`."""
        file = self.path / "run.json"
        if not file.is_file():
            raise InputError(f"{self.path}: not a run folder: it has no run.json")
        try:
            manifest: dict[str, Any] = json.loads(read_bytes(file, 2**20))
        except ValueError as error:
            raise InputError(f"{file}: damaged: {error}") from None
        tensors.check_format(manifest, "run", FORMAT_VERSION, file)
        for key in _MANIFEST_KEYS:
            if key not in manifest:
                raise InputError(f"{file}: damaged: {key!r} is missing")
        algorithm = "imitation" if manifest.get("dataset") else "alphazero"
        for key, first in ("algorithm", algorithm), ("network", "resnet"), ("reward_scale", 1.0):
            manifest.setdefault(key, first)
        if manifest["format_version"] == 1:
            # The first release promised every evaluation's agent, and recorded no default options.
            manifest["history_whole_until"] = max(self.history_steps(), default=0)
            for name, value in kits.find(manifest["family"]).former_defaults.items():
                if name not in manifest["files"]:
                    manifest["env"].setdefault(name, value)
        return manifest

    def write_manifest(self, fields: dict[str, Any]) -> None:
        """Writes `run.json`."""
        header = {"format": "plyzero-run", "format_version": FORMAT_VERSION}
        write_json(self.path / "run.json", header | fields | header)

    def keep_game_options(self, env: Mapping[str, Any]) -> dict[str, Any]:
        """Copies the files among them, lest they change. Returns their fields of the manifest."""
        options, files = {}, {}
        for name, value in env.items():
            if isinstance(value, str | Path) and (file := Path(value).expanduser()).is_file():
                files[name] = f"{name}{file.suffix}"
                (self.path / "game").mkdir(exist_ok=True)
                write_atomically(self.path / "game" / files[name], file.read_bytes())
            else:
                options[name] = value
        return {"env": options, "files": files}

    def game_options(self) -> dict[str, Any]:
        """The options that make this run's game again."""
        manifest = self.manifest()
        files = {k: self.path / "game" / Path(name).name for k, name in manifest["files"].items()}
        return {**manifest["env"], **files}

    def save_checkpoint(self, state: Any, progress: dict[str, Any], parts: int = 0) -> None:
        """Writes the whole state, or what its `parts` leave out. Then removes older parts."""
        header = {"progress": progress} | ({"parts": parts} if parts else {})
        tensors.save(self.checkpoint_file, "checkpoint", _CHECKPOINT_VERSION, state, header)
        kept = {self.part_file(progress["step"], part, parts) for part in range(parts)}
        for file in set(self.path.glob("checkpoint-parts/*")) - kept:
            shutil.rmtree(file) if file.is_dir() else file.unlink()

    def save_part(self, step: int, part: int, parts: int, arrays: Any) -> None:
        file = self.part_file(step, part, parts)
        file.parent.mkdir(exist_ok=True)
        tensors.save(file, "checkpoint", _CHECKPOINT_VERSION, arrays, {})

    def read_checkpoint(
        self, file: Path, keep: Callable[[str, np.ndarray], np.ndarray]
    ) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Reads the main file or a part, as `tensors.load` does."""
        return tensors.load(file, "checkpoint", _CHECKPOINT_VERSION, keep)

    def checkpoint_step(self) -> int:
        """The steps that the run has made, as far as a crash would keep them."""
        _, header = self.read_checkpoint(self.checkpoint_file, lambda name, array: np.empty(0))
        step: int = header["progress"]["step"]
        return step

    def log(self, entry: logs.Entry) -> None:
        logs.append(self.path, entry)

    def rewind_log(self, step: int) -> list[logs.Entry]:
        """Drops the entries of steps that the checkpoint does not hold. Returns the others."""
        return logs.rewind(self.path, self, step)

    @contextlib.contextmanager
    def locked(self, *, leads: bool = True) -> Iterator[None]:
        """Keeps a second trainer out. The other processes of a run follow once the first has."""
        with holds.holding(self._name, _IN_USE if leads else None) as self._hold:
            try:
                yield
            finally:
                self._name, self._hold = self._hold.name, None

    def never_started(self) -> bool:
        """Whether this is a run that made no step, and holds nothing else."""
        try:
            names = {entry.name for entry in self.path.iterdir() if entry.suffix != ".partial"}
            log = self.path / logs.FILE_NAME
            return (
                "run.json" in names
                and names <= _FIRST_FILES
                and not (log.exists() and log.stat().st_size)
                and self.history_steps() == [0]
                and agents.read_agent(self.path).header["progress"]["step"] == 0
            )
        except (InputError, OSError, KeyError):
            return False


def exclusive(folder: Path, refusal: str) -> contextlib.AbstractContextManager[holds.Hold]:
    """Locks any folder."""
    return holds.holding(folder, refusal)


def path_for_run(out: PathLike | None, game: str, advice: str = _ADVICE) -> Path:
    """As `fresh_path`, but a run that failed before its first step gives way to a new one."""
    if out is not None and RunFolder(out).never_started():
        return RunFolder(out).path
    return fresh_path(out, game, advice)


def fresh_path(out: PathLike | None, game: str, advice: str = _ADVICE) -> Path:
    """Checks that new results may go in `out`, or names a new folder under `runs/`."""
    if out is None:
        name = re.sub(r"[^\w-]+", "-", game.rpartition("/")[2])
        stem = f"{name}-{datetime.datetime.now():%Y%m%d-%H%M%S}"
        paths = (Path("runs", stem if n == 1 else f"{stem}-{n}") for n in itertools.count(1))
        return next(path for path in paths if not path.exists())
    path = Path(out).expanduser()
    if path.exists() and (not path.is_dir() or any(e.name != holds.LOCK for e in path.iterdir())):
        raise InputError(f"{out}: already exists; {advice}")
    if not (parent := next(p for p in path.absolute().parents if p.exists())).is_dir():
        raise InputError(f"{out}: {parent} is a file, not a folder")
    return path


def draft_of(path: Path, token: int) -> RunFolder:
    """A hidden folder beside a run's place."""
    return RunFolder(path.resolve().with_name(f".{path.resolve().name}.{token:08x}"))


@contextlib.contextmanager
def creating(path: Path, draft: RunFolder) -> Iterator[None]:
    """Has a run built in its draft and then moves it in, so that it is whole or not there."""
    target = path.resolve()
    (draft.path / "history").mkdir(parents=True)
    try:
        yield
        if path_for_run(path, "").exists():
            # The folder may be somebody's working directory, so it is filled and not replaced.
            with (folder := RunFolder(path)).locked():
                path_for_run(path, "")  # It may have made a step before it let go of the lock.
                for entry in folder.path.iterdir():
                    if entry.name != holds.LOCK:
                        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
                for entry in sorted(draft.path.iterdir(), key=lambda e: e.name == "run.json"):
                    shutil.move(entry, folder.path)
        else:
            draft.path.rename(target)
    finally:
        shutil.rmtree(draft.path, ignore_errors=True)
