"""An outside program that is spoken to line by line, and may hang or die at any time."""

import collections
import contextlib
import os
import queue
import shlex
import shutil
import signal
import subprocess
import sysconfig
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import IO

from envs_jax.inputs import InputError

# Debian keeps engines in /usr/games, and `plyzero` may be in an environment that is not active.
_ALSO_SEARCHED = (sysconfig.get_path("scripts"), "/usr/games")
_WINDOWS = os.name == "nt"
_MAX_LINE = 1 << 16
# An engine that prints more than this unasked has to wait.
_MAX_UNREAD_LINES = 1000


class ProcessError(Exception):
    """The program did not answer. The message continues a sentence that starts with its name."""


class NoAnswerError(ProcessError):
    """The program still runs, but the time is up."""


def split_command(command: str) -> list[str]:
    """Splits a command into words. On Windows, backslashes and apostrophes belong to paths."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if _WINDOWS:
        words.escape, words.quotes = "", '"'
    return list(words)


def find_command(command: str) -> list[str]:
    """Splits a command as a shell would, without running one, and locates its program."""
    whole = os.path.expanduser(command)
    try:
        program, *arguments = [whole] if os.path.isfile(whole) else split_command(command) or [""]
    except ValueError as error:
        raise InputError(f"engine: cannot read the command {command!r}: {error}") from None
    search_path = os.pathsep.join([os.environ.get("PATH", os.defpath), *_ALSO_SEARCHED])
    found = shutil.which(os.path.expanduser(program), path=search_path)
    if found is None:
        raise InputError(f"engine: found no program {program!r}; install it or give its path")
    return [found, *arguments]


class Process:
    def __init__(self, arguments: list[str]) -> None:
        try:
            self._child = subprocess.Popen(
                arguments,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,  # so that a wrapper script's children end with it
            )
        except OSError as error:
            raise ProcessError(f"could not be started: {error.strerror}") from None
        self._lines: queue.Queue[str | None] = queue.Queue(_MAX_UNREAD_LINES)
        self._last_words: collections.deque[str | None] = collections.deque(maxlen=2)
        self._readers = [
            threading.Thread(target=_pump, args=pipe, daemon=True)
            for pipe in (
                (self._child.stdout, self._lines.put),
                (self._child.stderr, self._last_words.append),
            )
        ]
        for reader in self._readers:
            reader.start()
        #: Asks the program to quit, and kills it if it does not.
        self.close = weakref.finalize(self, _end, self._child, self._lines)

    def send(self, *lines: str) -> None:
        assert self._child.stdin is not None
        # If the program is dead, the next read says so.
        with contextlib.suppress(OSError):
            self._child.stdin.write("".join(f"{line}\n" for line in lines))
            self._child.stdin.flush()

    def read_until(self, *endings: str, seconds: float) -> Iterator[list[str]]:
        """Yields the words of each line, up to one that starts with an ending."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            try:
                line = self._lines.get(timeout=left)
            except queue.Empty:
                break
            if line is None:
                raise ProcessError(self._cause_of_death())
            if words := line.lstrip("\ufeff").split():
                yield words
                if words[0] in endings:
                    return
        raise NoAnswerError(f"hung: it sent no {endings[0]} within {seconds:g} s")

    def _cause_of_death(self) -> str:
        try:
            status = self._child.wait(2)
        except subprocess.TimeoutExpired:
            return "closed its output"
        self._readers[1].join(1)
        said = [line.strip()[:200] for line in list(self._last_words) if line]
        return f"died with exit status {status}" + (f": {said[-1]}" if said else "")


def _pump(pipe: IO[str], deliver: Callable[[str | None], None]) -> None:
    with pipe:
        while line := pipe.readline(_MAX_LINE):
            if line.strip():
                deliver(line)
    deliver(None)


def _end(child: "subprocess.Popen[str]", lines: "queue.Queue[str | None]") -> None:
    lines.maxsize = 0  # lets the reader run to the end
    with contextlib.suppress(queue.Empty):
        lines.get_nowait()
    assert child.stdin is not None
    with contextlib.suppress(OSError), child.stdin:
        child.stdin.write("quit\n")
    try:
        child.wait(1)
    except subprocess.TimeoutExpired:
        if not _WINDOWS:  # which has neither process groups nor this signal
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
        child.kill()
        child.wait()
