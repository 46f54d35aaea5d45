"""The replay buffer: a ring of [rows, games] positions, which each device keeps for its games.

It holds states, which are far smaller than observations and can be flipped or turned exactly.
"""

import chex
import jax
import jax.numpy as jnp
from jax import Array

from plyzero.algorithms import Sample


def insert(replay: Sample, chunk: Sample, written: Array) -> Sample:
    """Writes a step's [chunk, games] positions over the oldest, after `written` rows in all.

    The positions of games that were still running learn what those games have paid since.
    """
    ended = replay.running & chunk.finished[0]
    replay = replay._replace(
        outcome=replay.outcome + replay.running[..., None] * chunk.outcome[0],
        finished=replay.finished | ended,
        running=replay.running & ~ended,
    )
    row = written % len(replay.finished)
    return jax.tree.map(
        lambda ring, new: jax.lax.dynamic_update_slice_in_dim(ring, new, row, 0), replay, chunk
    )


def window(replay: Sample, written: Array, step: Array, chunk: int, share: float) -> Array:
    """How many of the latest rows to draw from: those of that share of the steps, rounded up."""
    steps = jnp.maximum(step, written // chunk)  # They differ once a run has changed its sizes.
    held = jnp.minimum(written, len(replay.finished))
    return jnp.minimum(jnp.ceil(steps * share) * chunk, held).astype(written.dtype)


def within(replay: Sample, written: Array, window: Array) -> Array:
    """bool[rows, 1]: the rows in the window."""
    rows = len(replay.finished)
    return ((written - 1 - jnp.arange(rows)) % rows < window)[:, None]


# Each of the next three gives the places of a batch, counted along the rows.


def uniformly(replay: Sample, written: Array, window: Array, size: int, key: Array) -> Array:
    rows, games = replay.finished.shape
    # A whole ring is counted from row 0, so a run with no window draws as it always has.
    first = jnp.where(window == rows, 0, (written - window) % rows)
    return (first * games + jax.random.randint(key, (size,), 0, window * games)) % (rows * games)


def in_order(replay: Sample, batches_before: Array, size: int) -> Array:
    return (batches_before * size + jnp.arange(size)) % replay.finished.size


def by_priority(priority: Array, size: int, key: Array) -> Array:
    chex.assert_rank(priority, 2)
    running_total = jnp.cumsum(priority, dtype=jnp.float32)
    # These lie above 0, so a position with no priority is never the first to reach one.
    marks = (1 - jax.random.uniform(key, (size,))) * running_total[-1]
    return jnp.searchsorted(running_total[:-1], marks, method="scan_unrolled")


def take(replay: Sample, places: Array, written: Array) -> tuple[Sample, Array]:
    """Returns the positions, and how many rows were written after each."""
    rows, games = replay.finished.shape
    row, game = divmod(places, games)
    return jax.tree.map(lambda x: x[row, game], replay), (written - 1 - row) % rows
