"""Holding one case, in this process or in processes of its own."""

import contextlib
import pickle
import subprocess
from collections.abc import Callable
from typing import Any

from plyzero import runtime
from plyzero.benchmarks.setups import Setup
from plyzero.benchmarks.timing import Case


class Runner:
    """Holds a case in this process."""

    def describe(self) -> dict[str, Any]:
        """The versions and the hardware that the case sees."""
        return runtime.describe()

    def load(self, make: Callable[[], Case]) -> tuple[float, int | None]:
        """Compiles the case, and runs it once. Returns its seconds to compile and peak bytes."""
        self._case = make()
        self._case.run()
        return self._case.compile_seconds, self._case.peak_bytes

    def rate(self, seconds: float) -> float:
        """Takes a turn. Returns the work a second."""
        return self._case.rate(seconds)

    def close(self) -> None:
        """Frees the case's memory."""
        vars(self).pop("_case", None)


class Remote(Runner):
    """Holds a case in new processes, which sleep between turns."""

    def __init__(self, name: str, setup: Setup) -> None:
        self._name = f"{name}, under {setup.name},"
        # In a session of their own they miss Ctrl-C, and so print no traceback.
        self._processes: list[Any] = [
            subprocess.Popen(
                setup.command(),
                env=setup.environment(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
            for _ in range(setup.copies)
        ]

    def describe(self) -> dict[str, Any]:
        return self._ask("describe")[0]

    def load(self, make: Callable[[], Case]) -> tuple[float, int | None]:
        return self._ask("load", make)[0]

    def rate(self, seconds: float) -> float:
        return sum(self._ask("rate", seconds))

    def close(self) -> None:
        for process in self._processes:
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()

    def _ask(self, method: str, *arguments: Any) -> list[Any]:
        answers = []
        try:
            for process in self._processes:
                pickle.dump((method, arguments), process.stdin)
                process.stdin.flush()
            for process in self._processes:
                answers.append(pickle.load(process.stdout))
        except (EOFError, BrokenPipeError):
            raise ChildProcessError(f"{self._name} ended with status {process.wait()}") from None
        for answer in answers:
            if isinstance(answer, Exception):
                raise answer
        return answers
