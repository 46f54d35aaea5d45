"""The ways to set JAX up for a benchmark. Each needs a new process."""

import dataclasses
import os
import sys
from collections.abc import Mapping

import jax

from plyzero import runtime


@dataclasses.dataclass(frozen=True)
class Setup:
    """How a contender's process starts."""

    name: str
    #: Whether it calls `plyzero.prepare`.
    prepared: bool = False
    #: CPU devices. None leaves them to `prepare`, or to JAX.
    devices: int | None = None
    #: Like processes that work at once, and whose rates add up.
    copies: int = 1
    python: str = sys.executable
    #: Environment variables, over those that it inherits.
    variables: Mapping[str, str] = dataclasses.field(default_factory=dict)

    def command(self) -> list[str]:
        options = ["--prepare"] if self.prepared else []
        return [self.python, "-P", "-m", "plyzero.benchmarks.worker", *options]

    def environment(self) -> dict[str, str]:
        """It imports what this process would, keeps the same cache, and can share a GPU."""
        ours = {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
        if cache := jax.config.values["jax_compilation_cache_dir"]:
            ours["JAX_COMPILATION_CACHE_DIR"] = cache
            ours["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
        if self.devices:
            ours["JAX_NUM_CPU_DEVICES"] = str(self.devices)
        return unprepared_environment() | ours | dict(self.variables)


#: No new process: JAX as the caller has set it up.
HERE = Setup("the caller's process")
PLAIN = Setup("plain JAX", devices=1)
PREPARED = Setup("prepare()", prepared=True)


def plain_on_every_core() -> Setup:
    """Plain JAX, told only to make a device of each core. A power of two shares most batches."""
    return Setup("plain JAX, a device a core", devices=1 << runtime.cores().bit_length() - 1)


def every_setup() -> tuple[Setup, ...]:
    """What a peer in JAX may choose from."""
    if jax.default_backend() != "cpu" or runtime.cores() == 1:
        return PLAIN, PREPARED
    alone = Setup("prepare(), one device", prepared=True, devices=1)
    return PLAIN, plain_on_every_core(), alone, PREPARED


def unprepared_environment() -> dict[str, str]:
    """This process's environment, with the user's XLA options but none of `prepare`'s."""
    ours = {f"--{name}={value}" for name, value in runtime.CPU_FLAGS.items()}
    flags = [flag for flag in os.environ.get("XLA_FLAGS", "").split() if flag not in ours]
    return os.environ | {"XLA_FLAGS": " ".join(flags)}
