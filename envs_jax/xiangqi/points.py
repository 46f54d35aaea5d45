"""Points of the board, and sets of them, as integers.

A point is `16 * rank + file` as one side sees it, with rank 0 at that side's back. The spare values
catch a step off any edge. A set of points is three words, each holding three files of ten ranks.
Lookups are shifts, which vectorise where gathers do not; XLA makes a shift out of range zero.
"""

from typing import TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

Ints = TypeVar("Ints", Array, np.ndarray)


RANKS, FILES = 10, 9
#: Where captured pieces stand. It is more than a step off the board, and `rotate` leaves it alone.
NOWHERE = 0xCC

_WORD = 3 * RANKS
_FIRST_RANK = 1 | 1 << RANKS | 1 << 2 * RANKS


def rank_of(point: Ints) -> Ints:
    return point >> 4


def file_of(point: Ints) -> Ints:
    return point & 15


def cell_of(point: Ints) -> Ints:
    """Returns `9 * rank + file`, the numbering of planes and of host boards."""
    return FILES * rank_of(point) + file_of(point)


def rotate(point: Ints) -> Ints:
    """Returns the point as the other side sees it."""
    return (0x98 - point) & 0xFF


def mirror(point: Array) -> Array:
    """Swaps left and right."""
    return jnp.where(point == NOWHERE, point, point + FILES - 1 - 2 * file_of(point))


def bit_of(point: Array) -> Array:
    """Returns the point's place, 0 to 89, in a set."""
    return RANKS * file_of(point) + rank_of(point)


def collect(points: Array, chosen: Array | np.ndarray | bool = True) -> Array:
    """Gathers the chosen ones of [..., N] points, each on the board or NOWHERE, into [..., 3]."""
    place = jnp.where(chosen, bit_of(points), -1)
    place = place[..., None, :] - _WORD * np.arange(3)[:, None]
    bits = (1 << place) & (1 << _WORD) - 1
    return lax.reduce_or(bits, axes=(bits.ndim - 1,))


def _from_bit(words: Array, bit: Array) -> Array:
    return words[0] >> bit | words[1] >> bit - _WORD | words[2] >> bit - 2 * _WORD


def contains(words: Array, point: Array) -> Array:
    """Whether a set holds each point."""
    return _from_bit(words, bit_of(point)) & 1 == 1


def along_file(words: Array, file: Array) -> Array:
    """Returns one file of a set, a bit a rank."""
    return _from_bit(words, RANKS * file) & (1 << RANKS) - 1


def along_rank(words: Array, rank: Array) -> Array:
    """Returns one rank of a set, a bit a file."""
    left, middle, right = (words[word] >> rank & _FIRST_RANK for word in range(3))
    spread = left | middle << 3 | right << 6
    return (spread | spread >> RANKS - 1 | spread >> 2 * (RANKS - 1)) & (1 << FILES) - 1


def from_file(line: Array, file: Array) -> Array:
    """Undoes `along_file`, into [..., 3]."""
    return line[..., None] << RANKS * file[..., None] - _WORD * np.arange(3) & (1 << _WORD) - 1


def from_rank(line: Array, rank: Array) -> Array:
    """Undoes `along_rank`, into [..., 3]."""
    files = line[..., None] >> 3 * np.arange(3) & 7
    spread = files | files << RANKS - 1 | files << 2 * (RANKS - 1)
    return (spread & _FIRST_RANK) << rank[..., None]


def to_planes(sets: Array) -> Array:
    """Turns [3, C] sets into float32[10, 9, C] planes."""
    bit = np.arange(RANKS)[:, None] + RANKS * np.arange(3)
    planes = sets[None, :, None, :] >> bit[:, None, :, None] & 1
    return planes.astype(jnp.float32).reshape(RANKS, FILES, -1)
