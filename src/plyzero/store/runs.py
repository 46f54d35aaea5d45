"""Run folders."""

import contextlib
import dataclasses
import datetime
import itertools
import json
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from envs_jax.inputs import InputError, PathLike, read_bytes
from plyzero.store import agents, tensors
from plyzero.store.atomic import write_atomically, write_json

FORMAT_VERSION = 1
# That of a checkpoint in parts. One in a single file is still written as 1.
_PARTS_VERSION = 2
_MANIFEST_KEYS = ("game", "family", "family_version", "env", "files", "seed", "config", "plugins")


@dataclasses.dataclass(frozen=True)
class Run:
    """A run folder. Wherever an agent is wanted, it stands for the run's latest one."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)

    def metrics(self) -> list[dict[str, Any]]:
        """Reads the log, one entry a step. A last line that a crash cut short is left out."""
        log = self.path / "metrics.jsonl"
        entries = []
        for number, line in enumerate(log.read_bytes().split(b"\n")[:-1] if log.exists() else []):
            try:
                entries += [json.loads(line)] if line.strip() else []
            except ValueError:
                raise InputError(f"{log}, line {number + 1}: damaged: not JSON") from None
        spent = 0.0
        for entry in entries:  # The first release logged only each step's own seconds.
            spent += entry.get("selfplay_seconds", 0) + entry.get("learner_seconds", 0)
            spent = entry.setdefault("training_seconds", spent)
        return entries


class RunFolder(Run):
    """The files of a run, for the code that writes them."""

    def __init__(self, path: PathLike) -> None:
        super().__init__(Path(path).expanduser())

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
        found = (re.fullmatch(r"step-(\d+)", f.stem) for f in self.path.glob("history/*"))
        return sorted(int(match[1]) for match in found if match)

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
        return manifest

    def write_manifest(self, env: dict[str, Any], **fields: Any) -> None:
        """Writes `run.json`. Files among the game's options are copied, lest they change."""
        options, files = {}, {}
        for name, value in env.items():
            if isinstance(value, str | Path) and Path(value).expanduser().is_file():
                files[name] = f"{name}{Path(value).suffix}"
                (self.path / "game").mkdir(exist_ok=True)
                shutil.copyfile(Path(value).expanduser(), self.path / "game" / files[name])
            else:
                options[name] = value
        header = {"format": "plyzero-run", "format_version": FORMAT_VERSION}
        write_json(self.path / "run.json", {**header, "env": options, "files": files, **fields})

    def game_options(self) -> dict[str, Any]:
        """The options that make this run's game again."""
        manifest = self.manifest()
        files = {k: self.path / "game" / Path(name).name for k, name in manifest["files"].items()}
        return {**manifest["env"], **files}

    def save_checkpoint(self, state: Any, progress: dict[str, Any], parts: int = 0) -> None:
        """Writes the whole state, or what its `parts` leave out. Then removes older parts."""
        header = {"progress": progress} | ({"parts": parts} if parts else {})
        version = _PARTS_VERSION if parts else FORMAT_VERSION
        tensors.save(self.checkpoint_file, "checkpoint", version, state, header)
        kept = {self.part_file(progress["step"], part, parts) for part in range(parts)}
        for file in set(self.path.glob("checkpoint-parts/*")) - kept:
            file.unlink()

    def save_part(self, step: int, part: int, parts: int, arrays: Any) -> None:
        file = self.part_file(step, part, parts)
        file.parent.mkdir(exist_ok=True)
        tensors.save(file, "checkpoint", _PARTS_VERSION, arrays, {})

    def read_checkpoint(
        self, file: Path, keep: Callable[[str, np.ndarray], np.ndarray]
    ) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Reads the main file or a part, as `tensors.load` does."""
        return tensors.load(file, "checkpoint", _PARTS_VERSION, keep)

    def checkpoint_step(self) -> int:
        """The steps that the run has made, as far as a crash would keep them."""
        _, header = self.read_checkpoint(self.checkpoint_file, lambda name, array: np.empty(0))
        step: int = header["progress"]["step"]
        return step

    def log(self, entry: dict[str, Any]) -> None:
        with (self.path / "metrics.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry, default=float) + "\n")

    def rewind_log(self, step: int) -> None:
        """Drops the entries of steps that the checkpoint does not hold, and that will be redone."""
        kept = "".join(
            json.dumps(entry) + "\n" for entry in self.metrics() if entry["step"] <= step
        )
        write_atomically(self.path / "metrics.jsonl", kept.encode())

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Keeps a second trainer out."""
        return exclusive(self.path, "another process is training this run")


@contextlib.contextmanager
def exclusive(folder: Path, refusal: str) -> Iterator[None]:
    """Locks a folder. The lock goes with the process, however that ends."""
    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{folder}: {refusal}") from None
    try:
        yield
    finally:
        lock.release()


def fresh_path(
    out: PathLike | None, game: str, advice: str = "choose a new folder, or go on with --resume"
) -> Path:
    """Checks that a new run may go in `out`, or names a new folder under `runs/`."""
    if out is None:
        name = re.sub(r"[^\w-]+", "-", game.rpartition("/")[2])
        stem = f"{name}-{datetime.datetime.now():%Y%m%d-%H%M%S}"
        paths = (Path("runs", stem if n == 1 else f"{stem}-{n}") for n in itertools.count(1))
        return next(path for path in paths if not path.exists())
    path = Path(out).expanduser()
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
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
        if fresh_path(path, "").exists():
            # An empty folder may be somebody's working directory, so it is filled and not replaced.
            for entry in sorted(draft.path.iterdir(), key=lambda entry: entry.name == "run.json"):
                shutil.move(entry, target)
        else:
            draft.path.rename(target)
    finally:
        shutil.rmtree(draft.path, ignore_errors=True)
