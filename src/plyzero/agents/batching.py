"""Running compiled code on any number of games, without compiling for each number."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import jax
import numpy as np
from jax.typing import ArrayLike

from envs_jax import backend

T = TypeVar("T")


def take(tree: T, index: ArrayLike | slice | None) -> T:
    """Picks games from a batch. `np.newaxis` makes a batch of one game."""
    taken: T = jax.tree.map(lambda x: x[index], tree)
    return taken


def join(batches: Sequence[T]) -> T:
    """Puts batches end to end, on the host."""
    joined: T = jax.tree.map(lambda *parts: np.concatenate(parts), *batches)
    return joined


def size_of(tree: object) -> int:
    """The number of games in a batch."""
    return len(jax.tree.leaves(tree)[0])


def split_keys(key: jax.Array, count: int) -> np.ndarray:
    """One key a game, as uint32[count, 2] for `jax.random.wrap_key_data`."""
    # On the host: `jax.random.split` would compile again for every count.
    seed = np.asarray(jax.random.key_data(key)).tolist()
    shape = (count, len(seed))
    return np.random.default_rng(seed).integers(2**32, size=shape, dtype=np.uint32)


def in_batches(function: Callable[..., T], size: int, *arguments: object) -> T:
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
    smaller = (size for size in (on_cpu, 4 * on_cpu) if games is not None and games <= size)
    return backend.choose(cpu=on_cpu, accelerator=next(smaller, 16 * on_cpu))
