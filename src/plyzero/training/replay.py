"""The replay buffer: a ring of [rows, games] positions, which each device keeps for its games.

It holds states, which are far smaller than observations and can be flipped or turned exactly.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array


class Sample(NamedTuple):
    """A position and its targets, all for the mover."""

    state: Any
    policy: Array  # float16[K], over the slots of the state's legal actions
    value: Array  # []
    auxiliary: Array  # [N]
    #: Where only outcomes are learned: the value still lacks this times the return from the
    #: position at which its game now stands. It is 0 once the game has ended.
    pending: Any = None


def insert(replay: Sample, chunk: Sample, written: Array) -> Sample:
    """Writes a step's [chunk, games] positions over the oldest, after `written` rows in all."""
    if replay.pending is not None:
        replay = replay._replace(
            value=replay.value + replay.pending * chunk.value[0],
            pending=replay.pending * chunk.pending[0],
        )
    row = written % len(replay.value)
    return jax.tree.map(
        lambda r, c: jax.lax.dynamic_update_slice_in_dim(r, c, row, 0), replay, chunk
    )


def finished(replay: Sample, written: Array) -> Array:
    """bool[rows, games]: the positions whose games have ended, where only outcomes are learned."""
    return (jnp.arange(len(replay.value)) < written)[:, None] & (replay.pending == 0)


def draw(replay: Sample, written: Array, chunk: int, size: int, key: Array) -> tuple[Sample, Array]:
    """Draws uniformly from the positions with targets. Also returns their ages, in steps."""
    rows, games = replay.value.shape
    if replay.pending is None:
        place = jax.random.randint(key, (size,), 0, jnp.minimum(written, rows) * games)
    else:
        running = jnp.cumsum(finished(replay, written))
        rank = jax.random.randint(key, (size,), 0, running[-1])
        place = jnp.searchsorted(running[:-1], rank, side="right", method="scan_unrolled")
    row, game = divmod(place, games)
    return jax.tree.map(lambda x: x[row, game], replay), (written - 1 - row) % rows // chunk
