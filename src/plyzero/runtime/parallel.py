"""Running independent pieces of work on every core, or on every accelerator."""

import functools
import queue
from collections.abc import Callable, Sequence
from concurrent import futures
from typing import Any, TypeVar

import jax

from envs_jax import backend
from plyzero.runtime.machine import cores
from plyzero.runtime.setup import usual_cpu_devices

T = TypeVar("T")


def threads() -> int:
    """One for each core, unless JAX was told to have another number of CPU devices."""
    told: int = jax.config.values["jax_num_cpu_devices"]
    return cores() if told < 1 or told == usual_cpu_devices() else told


def on_every_core(work: Callable[..., T], *arguments: Sequence[Any]) -> list[T]:
    """Like `map`, for work that releases the GIL. The work must not itself call this."""
    return _map(work, arguments, threads())


def accelerators() -> list[jax.Device]:
    """This process's, or only the one that the user has made JAX's default."""
    chosen = jax.config.values["jax_default_device"]
    devices = [chosen] if isinstance(chosen, jax.Device) else jax.local_devices()
    return backend.choose(cpu=[], accelerator=devices)


def on_every_device(work: Callable[..., T], *arguments: Sequence[Any]) -> list[T]:
    """The same for work that calls compiled code, and waits for its results.

    On a CPU the threads share one device. XLA runs their calls side by side all the same, and
    would compile anew for each other device.
    """
    if not (devices := accelerators()):
        return on_every_core(work, *arguments)
    if len(devices) == 1:
        return list(map(work, *arguments))
    idle = queue.LifoQueue[
        jax.Device
    ]()  # A little work keeps to the devices that have compiled it.
    for device in reversed(devices):
        idle.put(device)

    def on_one(*own: Any) -> T:
        device = idle.get()
        try:
            with jax.default_device(device):
                return work(*own)
        finally:
            idle.put(device)

    return _map(on_one, arguments, len(devices))


def _map(work: Callable[..., T], arguments: Sequence[Sequence[Any]], width: int) -> list[T]:
    """No work outlasts an error. Ctrl-C does not wait, but no more work begins after it."""
    if width == 1 or len(arguments[0]) == 1:
        return list(map(work, *arguments))
    pieces = [_pool(width).submit(work, *own) for own in zip(*arguments, strict=True)]
    try:
        futures.wait(pieces, return_when=futures.FIRST_EXCEPTION)
    finally:
        begun = [piece for piece in pieces if not piece.cancel()]
    futures.wait(begun)
    return [piece.result() for piece in begun]


@functools.cache
def _pool(width: int) -> futures.ThreadPoolExecutor:
    return futures.ThreadPoolExecutor(width, "plyzero")
