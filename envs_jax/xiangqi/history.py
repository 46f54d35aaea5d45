"""The moves since the last capture, kept so that a repetition is seen and can be taken back."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.xiangqi import points, tables
from envs_jax.xiangqi.points import Ints

#: Plies kept: the move limit, and a few that it does not count.
LENGTH = 128
#: How many plies ago each entry's move began.
AGES = np.arange(1, LENGTH + 1, dtype=np.int32)


class History(NamedTuple):
    """Entries run from the newest to the oldest."""

    moves: Array  # uint16[LENGTH]: see `unpack`
    distances: Array  # uint32[LENGTH]: the hash now, less the hash before that move
    length: Array  # int32[]: how many entries lie after the last capture


def empty() -> History:
    return History(jnp.zeros(LENGTH, jnp.uint16), jnp.zeros(LENGTH, jnp.uint32), jnp.int32(0))


def _pack(action: Array, origin: Array, gave_check: Array) -> Array:
    return (action | origin << 7 | gave_check.astype(jnp.int32) << 15).astype(jnp.uint16)


def unpack(moves: Ints) -> tuple[Ints, Ints, Ints]:
    """Returns each move's action, its origin as its mover saw it, and whether it gave check."""
    wide = moves.astype(np.int32)
    return wide & 127, wide >> 7 & 255, wide >> 15 == 1


def hash_change(player: Array, slot: tables.Slot, origin: Array) -> Array:
    """Returns what a move adds to the position's hash, which is a sum over its pieces."""
    piece = (8 * player + slot.kind) << 8
    return _scramble(piece | tables.destination(slot, origin)) - _scramble(piece | origin)


def _scramble(number: Array) -> Array:
    mixed = number.astype(jnp.uint32)
    for odd in (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35):
        mixed *= np.uint32(odd)
        mixed ^= mixed >> 15
    return mixed


def record(
    past: History, player: Array, action: Array, origin: Array, check: Array, capture: Array
) -> History:
    """Adds a move."""
    change = hash_change(player, tables.look_up(action), origin)
    return History(
        moves=jnp.where(AGES == 1, _pack(action, origin, check), _older(past.moves)),
        distances=_older(past.distances) + change,
        length=jnp.where(capture, 0, jnp.minimum(past.length + 1, LENGTH)),
    )


def _older(entries: Array) -> Array:
    return jnp.pad(entries[:-1], (1, 0))


def recurrences(past: History) -> Array:
    """Returns bool[LENGTH]: the ages at which this position stood with the same side to move."""
    return (past.distances == 0) & (past.length >= AGES) & (AGES % 2 == 0)


def mirror(past: History, player: Array) -> History:
    """Swaps left and right in every move. `player` is to move now."""
    action, origin, gave_check = unpack(past.moves)
    action, origin = jnp.asarray(tables.MIRRORED)[action], points.mirror(origin)
    changes = hash_change((player + AGES) & 1, tables.look_up(action), origin)
    return History(_pack(action, origin, gave_check), jnp.cumsum(changes), past.length)
