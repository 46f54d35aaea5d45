"""Running compiled code on any number of games, without compiling for each number."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import jax
import numpy as np
from jax.typing import ArrayLike

from envs_jax import backend
from plyzero.runtime import parallel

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


def in_batches(
    function: Callable[..., T], size: int, *arguments: object, at_once: int | None = None
) -> T:
    """Calls a pure function on exactly `size` games at a time, on every core or accelerator.

    Returns NumPy arrays for all the games. `at_once` bounds the batches in a CPU's memory.
    """
    leaves, structure = jax.tree.flatten(jax.device_get(arguments))
    count = len(leaves[0])

    def run(first: int) -> T:
        last = first + size
        index = slice(first, last) if last <= count else np.arange(first, last).clip(max=count - 1)
        found = function(*jax.tree.unflatten(structure, [leaf[index] for leaf in leaves]))
        return take(jax.device_get(found), slice(count - first))

    firsts, wave = range(0, count, size), backend.choose(cpu=at_once or count, accelerator=count)
    waves = (firsts[n : n + wave] for n in range(0, len(firsts), wave))
    return join([batch for some in waves for batch in parallel.on_every_device(run, some)])


def batch_size(on_cpu: int, games: int | None = None) -> int:
    """A CPU is full with a small batch and then only pays for padding.

    An accelerator takes up to 16 times as many, in the smallest of three sizes that holds its share
    of `games`.
    """
    room = max(len(parallel.accelerators()), 1)
    smaller = (size for size in (on_cpu, 4 * on_cpu) if games is not None and games <= size * room)
    return backend.choose(cpu=on_cpu, accelerator=next(smaller, 16 * on_cpu))
