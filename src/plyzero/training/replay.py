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


def insert(replay: Sample, chunk: Sample, step: Array) -> Sample:
    """Writes a step's [chunk, games] positions over the oldest."""
    length = chunk.value.shape[0]
    row = step % (replay.value.shape[0] // length) * length
    return jax.tree.map(
        lambda r, c: jax.lax.dynamic_update_slice_in_dim(r, c, row, 0), replay, chunk
    )


def draw(replay: Sample, steps: Array, chunk: int, size: int, key: Array) -> tuple[Sample, Array]:
    """Draws uniformly after `steps` insertions. Also returns each position's age, in steps."""
    rows, games = replay.value.shape
    filled = jnp.minimum(steps, rows // chunk) * chunk
    row, game = divmod(jax.random.randint(key, (size,), 0, filled * games), games)
    age = (steps - 1 - row // chunk) % (rows // chunk)
    return jax.tree.map(lambda x: x[row, game], replay), age
