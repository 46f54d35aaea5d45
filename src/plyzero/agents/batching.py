"""Running compiled code on any number of games, without compiling for each number."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import numpy as np

T = TypeVar("T")


def take(tree: Any, index: Any) -> Any:
    """Picks games from a batch."""
    return jax.tree.map(lambda x: x[index], tree)


def join(batches: Sequence[T]) -> T:
    """Puts batches end to end, on the host."""
    joined: T = jax.tree.map(lambda *parts: np.concatenate(parts), *batches)
    return joined


def size_of(tree: Any) -> int:
    """The number of games in a batch."""
    return len(jax.tree.leaves(tree)[0])


def split_keys(key: jax.Array, count: int) -> np.ndarray:
    """One key a game, as uint32[count, 2] for `jax.random.wrap_key_data`."""
    # On the host: `jax.random.split` would compile again for every count.
    seed = np.asarray(jax.random.key_data(key)).tolist()
    shape = (count, len(seed))
    return np.random.default_rng(seed).integers(2**32, size=shape, dtype=np.uint32)


def in_batches(function: Callable[..., Any], size: int, *arguments: Any) -> Any:
    """Calls `function` on exactly `size` games at a time. Returns NumPy arrays for all of them."""
    arguments = jax.device_get(arguments)
    count = size_of(arguments)
    padded = np.minimum(np.arange(-(-count // size) * size), count - 1).reshape(-1, size)
    results = jax.device_get([function(*take(arguments, index)) for index in padded])
    return take(join(results), slice(count))


def batch_size(on_cpu: int, games: int | None = None) -> int:
    """A CPU is full with a small batch and then only pays for padding.

    An accelerator takes up to 16 times as many, in the smallest of three sizes that holds `games`.
    """
    if jax.default_backend() == "cpu":
        return on_cpu
    smaller = (size for size in (on_cpu, 4 * on_cpu) if games is not None and games <= size)
    return next(smaller, 16 * on_cpu)
