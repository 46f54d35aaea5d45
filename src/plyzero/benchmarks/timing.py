"""What every benchmark shares: compiling apart from running, and the clock."""

import dataclasses
import math
import time
from collections.abc import Callable
from typing import Any

import jax
from jax import Array
from jax.sharding import NamedSharding, PartitionSpec

from envs_jax import Env
from envs_jax.backend import choose
from plyzero.training.sharding import AXIS, make_mesh, on_each_device


@dataclasses.dataclass(frozen=True)
class Case:
    """One piece of work, compiled and ready to be timed."""

    #: Does some of the work, waits for it, and returns how much that was.
    run: Callable[[], float]
    #: With a warm cache this is the time to trace and load.
    compile_seconds: float = 0.0
    #: What XLA reserves on all devices: arguments, results and working memory.
    peak_bytes: int | None = None

    def rate(self, seconds: float) -> float:
        """Work a second, over whole runs that take at least so long."""
        began, work = time.perf_counter(), self.run()
        while (spent := time.perf_counter() - began) < seconds:
            work += self.run()
        return work / spent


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


def repeating(
    function: Callable[..., Any], env: Env | None, states: object, keys: Array, work: int
) -> Case:
    """A case of `(env, states, keys) -> results by game`, on one accelerator or all CPU devices."""
    devices = jax.local_devices()
    count = choose(cpu=math.gcd(len(devices), len(keys)), accelerator=1)
    mesh = make_mesh(devices[:count])
    shared, by_game = PartitionSpec(), PartitionSpec(AXIS)
    if count > 1:
        function = on_each_device(function, mesh, (shared, by_game, by_game), by_game)
    env = jax.device_put(env, NamedSharding(mesh, shared))
    states, keys = jax.device_put((states, keys), NamedSharding(mesh, by_game))
    program, seconds, peak = compiled(jax.jit(function), env, states, keys)

    def run() -> float:
        jax.block_until_ready(program(env, states, keys))
        return work

    return Case(run, seconds, peak)
