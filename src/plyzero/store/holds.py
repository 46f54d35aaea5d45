"""Holding a folder: keeping other writers out, and never writing to one that took its name."""

import contextlib
import dataclasses
import errno
import os
from collections.abc import Iterator
from pathlib import Path

import filelock

from envs_jax.inputs import InputError

LOCK = ".lock"
# Linux gives each open folder a path here, which follows the folder when it is moved.
_OPEN_FILES = Path("/proc/self/fd")


@dataclasses.dataclass(frozen=True)
class Hold:
    """A folder, which is known by its lock file and not by its name."""

    given: Path
    door: Path
    lock: os.stat_result

    @property
    def path(self) -> Path:
        """The way to its files. Where that no longer leads to them, it raises FileNotFoundError."""
        if not self._is_at(self.door):
            reason = "removed or replaced while in use, so nothing more is written there"
            raise FileNotFoundError(errno.ENOENT, reason, str(self.given))
        return self.door

    @property
    def name(self) -> Path:
        """Where a person finds it now."""
        moved = self._is_at(self.door) and not self._is_at(self.given)
        return self.door.resolve() if moved else self.given

    def _is_at(self, place: Path) -> bool:
        try:
            return os.path.samestat((place / LOCK).stat(), self.lock)
        except OSError:
            return False


@contextlib.contextmanager
def holding(folder: Path, refusal: str | None) -> Iterator[Hold]:
    """Locks a folder, or with no refusal to give joins the process that has.

    The lock goes with the process, however that ends.
    """
    with contextlib.ExitStack() as stack:
        door = folder.absolute()
        if _OPEN_FILES.is_dir():
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            door = _OPEN_FILES / str(descriptor)
        hold = None
        try:
            if refusal is not None:
                try:
                    stack.enter_context(filelock.FileLock(door / LOCK, blocking=False))
                except filelock.Timeout:
                    raise InputError(f"{folder}: {refusal}") from None
            lock = stack.enter_context((door / LOCK).open("ab"))
            yield (hold := Hold(folder, door, os.fstat(lock.fileno())))
        except Exception as error:
            _rename(error, f"{door}{os.sep}", f"{hold.name if hold else folder}{os.sep}")
            raise


def _rename(error: Exception, door: str, name: str) -> None:
    """Has a message name the folder as people know it."""
    error.args = tuple(a.replace(door, name) if isinstance(a, str) else a for a in error.args)
    if isinstance(error, OSError) and error.filename:
        error.filename = str(error.filename).replace(door, name)
