"""What every benchmark shares: compiling apart from running, and timing in turns."""

import dataclasses
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from scipy.special import stdtrit

# A turn is long enough for the clock, and short enough that the machine's speed drifts little.
_SECONDS_A_TURN = 0.1


@dataclasses.dataclass(frozen=True)
class Case:
    """One piece of work, compiled and ready to be timed."""

    #: Does some of the work, waits for it, and returns how much that was.
    run: Callable[[], float]
    #: With a warm cache this is the time to trace and load.
    compile_seconds: float = 0.0
    #: What XLA reserves on all devices: arguments, results and working memory.
    peak_bytes: int | None = None


def compiled(jitted: Any, *arguments: Any) -> tuple[Any, float, int | None]:
    """Compiles a jitted function. Returns it, the seconds taken and its peak memory."""
    began = time.perf_counter()
    program = jitted.lower(*arguments).compile()
    seconds, used = time.perf_counter() - began, program.memory_analysis()
    if used is None:
        return program, seconds, None
    held = used.argument_size_in_bytes + used.output_size_in_bytes - used.alias_size_in_bytes
    devices = len(jax.tree.leaves(program.output_shardings)[0].device_set)
    return program, seconds, devices * (held + used.temp_size_in_bytes)


def repeating(jitted: Any, fixed: Any, carried: Any) -> Case:
    """A case of `(fixed, carried) -> (carried, work done, any other results)`."""
    fixed = jax.device_put(fixed)
    program, seconds, peak = compiled(jitted, fixed, carried)

    def run() -> float:
        nonlocal carried
        carried, work, *_ = jax.block_until_ready(program(fixed, carried))
        return float(work)

    return Case(run, seconds, peak)


def rates(cases: Sequence[Case], rounds: int) -> np.ndarray:
    """Work a second, [rounds, cases]. The cases take turns, so a slow spell hits them alike."""
    for case in cases:
        case.run()
    return np.array([[_turn(case) for case in cases] for _ in range(rounds)])


def mean_and_interval(samples: np.ndarray) -> tuple[float, float, float]:
    """The geometric mean of rates or ratios, and its 95% interval."""
    logs = np.log(samples)
    half = stdtrit(len(logs) - 1, 0.975) * logs.std(ddof=1) / np.sqrt(len(logs))
    mean, low, high = np.exp(logs.mean() + np.array([0, -half, half])).tolist()
    return mean, low, high


def _turn(case: Case) -> float:
    began, work = time.perf_counter(), 0.0
    while (seconds := time.perf_counter() - began) < _SECONDS_A_TURN:
        work += case.run()
    return work / seconds
