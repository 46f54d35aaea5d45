"""Timing contenders fairly: each in a process of its own, at its best, and in turns."""

import contextlib
import dataclasses
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np

from envs_jax.backend import choose
from plyzero import runtime
from plyzero.arena.statistics import geometric_mean
from plyzero.benchmarks.runners import Remote, Runner
from plyzero.benchmarks.setups import HERE, PREPARED, Setup
from plyzero.benchmarks.timing import Case

# One turn is a rough measure, so a setup goes on from the heat with this share of the best rate.
_QUALIFYING = 0.8
_MOST_COMPILING = 4


class Contender(NamedTuple):
    """Something to time, and the setups that it may choose from."""

    name: str
    #: It is pickled, so it is a module's function or a `functools.partial` of one.
    make: Callable[[], Case]
    setups: Sequence[Setup] = (PREPARED,)


class Timing(NamedTuple):
    """A contender at its best."""

    setup: str
    rates: tuple[float, ...]  # work a second, by round
    compile_seconds: float
    peak_bytes: int | None
    #: The rate of each setup in the heat, if there was a choice.
    heat: dict[str, float]
    #: The `versions` and the `hardware` that its process saw.
    machine: dict[str, Any]

    def over(self, other: "Timing") -> tuple[float, float, float]:
        """The ratio of two rates of one contest, round by round, and its 95% interval."""
        return geometric_mean(np.divide(self.rates, other.rates))


@dataclasses.dataclass
class _Entry:
    """A contender under one setup."""

    contender: Contender
    setup: Setup
    runner: Runner
    cost: tuple[float, int | None] = (0.0, None)
    rates: list[float] = dataclasses.field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.contender.name} ({self.setup.name})"


def contest(
    contenders: Sequence[Contender], rounds: int, *, seconds: float = 0.25, progress: bool = False
) -> list[Timing]:
    """Times each contender under the best of its setups.

    A heat of one turn drops the setups that are clearly slower. The rest then take turns, so that
    a slow spell of the machine hits them alike.

    Args:
      contenders: What to time.
      rounds: The turns that each takes. With 0 they only fill the compilation cache.
      seconds: The least length of a turn.
      progress: Whether to print a line on standard error as each stage begins.
    """

    def say(line: str) -> None:
        if progress:
            sys.stderr.write(f"{line}\n")

    def load(entry: _Entry) -> None:
        say(f"Compiling {entry}")
        entry.cost = entry.runner.load(entry.contender.make)

    # A GPU's compiler times kernels to choose among them, so it must be alone.
    compilers = choose(cpu=min(runtime.cores(), _MOST_COMPILING), accelerator=1)
    with ThreadPoolExecutor(compilers) as pool, contextlib.ExitStack() as stack:
        say(f"Starting {'; '.join(contender.name for contender in contenders)}")
        fields = [_enter(contender, stack) for contender in contenders]
        entries = [entry for field in fields for entry in field]
        for entry in entries:
            entry.runner.describe()  # Waits for its imports, which would slow another's compiling.
        list(pool.map(load, [entry for entry in entries if entry.setup is not HERE]))
        list(map(load, [entry for entry in entries if entry.setup is HERE]))
        if not rounds:
            return []
        heats = [_heat(field, seconds, say) for field in fields]
        for number in range(rounds):
            say(f"Round {number + 1} of {rounds}")
            for field in fields:
                for entry in field:
                    entry.rates.append(entry.runner.rate(seconds))
        winners = [max(field, key=lambda entry: np.log(entry.rates).sum()) for field in fields]
        return [
            Timing(best.setup.name, tuple(best.rates), *best.cost, heat, best.runner.describe())
            for best, heat in zip(winners, heats, strict=True)
        ]


def _enter(contender: Contender, stack: contextlib.ExitStack) -> list[_Entry]:
    entries = []
    # A TPU belongs to one process, which is this one by now.
    for setup in [HERE] if jax.default_backend() == "tpu" else contender.setups:
        runner = Runner() if setup is HERE else Remote(contender.name, setup)
        entries.append(_Entry(contender, setup, stack.enter_context(contextlib.closing(runner))))
    return entries


def _heat(field: list[_Entry], seconds: float, say: Callable[[str], None]) -> dict[str, float]:
    """Leaves in `field` the entries that may be the quickest."""
    if len(field) == 1:
        return {}
    rates = {}
    for entry in field:
        say(f"Trying {entry}")
        rates[entry.setup.name] = entry.runner.rate(seconds)
    for entry in list(field):
        if rates[entry.setup.name] < _QUALIFYING * max(rates.values()):
            entry.runner.close()
            field.remove(entry)
    return rates
