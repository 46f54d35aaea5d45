"""Shanten, the number of draws that a hand needs to be ready, for many hands at a time.

mahjax's table gives the tiles that one suit lacks for each number of sets, with and without the
pair. Its two million rows have only 130 different values, which we call shapes. So the best way to
share the sets among the suits can be looked up too, where mahjax tries them all.
"""

import functools
import itertools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from mahjax.red_mahjong.shanten import Shanten

from envs_jax.backend import barrier
from envs_jax.mahjong.tiles import IS_HONOUR, IS_ORPHAN, RANK, SUIT

#: Stands for the shanten of a hand that cannot be. A real one is at most 6.
IMPOSSIBLE = 9
# A suit's row in mahjax's table is its counts, read in base 5. The honours' rows come last.
_DIGIT = 5 ** (np.where(IS_HONOUR, 6, 8) - RANK)
_FIRST_ROW = np.array([0, 0, 0, 5**9])


class _Tables(NamedTuple):
    one: np.ndarray  # [rows]: the shape of a suit
    two: np.ndarray  # [one, one]: of two suits together
    three: np.ndarray  # [two, one]
    lacking: np.ndarray  # [three, one, sets]: the tiles that all four lack for those and a pair


def after_each(hand: Array, change: int) -> Array:
    """int32[34]: the shanten of int32[34] concealed tiles with one more, or less, of each kind.

    A ready hand has 0, and a complete one -1.
    """
    changed, sets = hand + change, hand.sum() // 3

    def count(least: int, among: np.ndarray | bool = True) -> Array:
        """The kinds of which each changed hand holds that many."""
        had = (hand >= least) & among
        return barrier(had.sum()) - had + ((changed >= least) & among)

    seven_pairs = 7 - count(2) + jnp.maximum(7 - count(1), 0)
    thirteen_orphans = 14 - count(1, IS_ORPHAN) - (count(2, IS_ORPHAN) > 0)
    irregular = jnp.where(sets == 4, jnp.minimum(seven_pairs, thirteen_orphans), IMPOSSIBLE)
    shanten = jnp.minimum(_lacking(hand, change, sets), irregular) - 1
    return barrier(jnp.where((changed >= 0) & (changed <= 4), shanten, IMPOSSIBLE))


def improving(hand: Array) -> tuple[Array, Array]:
    """The shanten of a hand that waits for a draw, and bool[34]: the kinds that would lower it."""
    after = after_each(hand, 1)
    best = barrier(after.min())
    return best + 1, after == best


def _lacking(hand: Array, change: int, sets: Array) -> Array:
    tables = _tables()
    rows = barrier(_FIRST_ROW + jnp.pad(hand * _DIGIT, (0, 2)).reshape(4, 9).sum(axis=1))
    shapes = _look_up(tables.one, rows)
    first, second, third = (jnp.roll(shapes, n) for n in (1, 2, 3))
    others = barrier(_look_up(tables.three, _look_up(tables.two, first, second), third))
    changed = _look_up(tables.one, rows[SUIT] + change * _DIGIT)
    return _look_up(tables.lacking, others[SUIT], changed, barrier(sets))


def _look_up(table: np.ndarray, *indices: Array) -> Array:
    place = jnp.ravel_multi_index(indices, table.shape, mode="clip")
    return jnp.asarray(table.ravel()).at[place].get(mode="promise_in_bounds").astype(jnp.int32)


@functools.cache
def _tables() -> _Tables:
    # A row has the further tiles for each of four sets, those for a pair, and four sets again.
    one, steps = _distinct(np.asarray(Shanten.CACHE))
    single = np.pad(steps, ((0, 0), (1, 0))).reshape(-1, 2, 5).cumsum(axis=2).astype(np.uint8)
    two, double = _distinct(_together(single, single))
    three, triple = _distinct(_together(double, single))
    lacking = _together(triple, single).reshape(len(triple), len(single), 2, 5)[:, :, 1]
    return _Tables(one, two.reshape(len(single), -1), three.reshape(len(double), -1), lacking)


def _together(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """What each of [A, pairs, sets] and each of [B, pairs, sets] lack together, as [A * B, ...]."""
    least = np.full((len(some), len(others), 2, 5), 255, np.uint8)
    for pairs, sets in itertools.product(range(2), range(5)):
        shared = some[:, None, pairs, sets, None, None] + others[:, : 2 - pairs, : 5 - sets]
        least[:, :, pairs:, sets:] = np.minimum(least[:, :, pairs:, sets:], shared)
    return least.reshape(-1, 2, 5)


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Numbers the different rows, whose entries are below 16. Returns the numbers, and the rows."""
    flat = rows.reshape(len(rows), -1)
    _, first, numbers = np.unique(flat @ 16 ** np.arange(flat.shape[1]), True, True)
    return numbers.astype(np.min_scalar_type(len(first))), rows[first]
