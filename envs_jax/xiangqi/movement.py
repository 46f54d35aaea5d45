"""How pieces move, and which moves are legal.

`pieces` is int32[2, 16]: the points of the mover's pieces and then of the other side's, all as the
mover sees them. Each rule is one elementwise expression over the slots of `tables.py`.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from envs_jax.backend import barrier
from envs_jax.lanes import batch_last
from envs_jax.xiangqi import points
from envs_jax.xiangqi.board import CANNON, HORSE, KING, ROOK, SOLDIER
from envs_jax.xiangqi.points import FILES, NOWHERE, RANKS, Ints, file_of, rank_of
from envs_jax.xiangqi.tables import KINDS, PASS, SLOTS, Slot, destination, origins

# The kinds that check along a line, in the order of the fields of `_Line`.
_LINE_ATTACKERS = ((ROOK, KING), (CANNON,), (SOLDIER,))
# bool[4, 32]: for each field of `_Line`, the pieces of both sides that belong to it.
_ON_LINE = np.array(
    [np.ones(32, bool), *(np.pad(np.isin(KINDS, kinds), (16, 0)) for kinds in _LINE_ATTACKERS)]
)
# Where a soldier stands to give check, as three bits of a line with the king in the middle.
_AHEAD, _BESIDE = 0b100, 0b101


class _Line(NamedTuple):
    """What stands on some files or ranks, a bit a point. The last three are the king's enemies."""

    occupied: Array
    rooks: Array  # The other king is among them, since kings may not face each other.
    cannons: Array
    soldiers: Array

    def cut(self, start: Array, length: int) -> "_Line":
        """Keeps one of the files or ranks."""
        return _Line(*(word >> start & (1 << length) - 1 for word in self))


def turn(pieces: Ints) -> Ints:
    """Hands the move to the other side."""
    return points.rotate(pieces[::-1])


def move(pieces: Array, origin: Array, target: Array) -> Array:
    """Moves the piece on `origin`, and captures any on `target`."""
    return jnp.where(pieces == origin, target, jnp.where(pieces == target, NOWHERE, pieces))


def in_bounds(slot: Slot, origin: Array, target: Array) -> Array:
    """Whether the piece is in play and keeps to the board, its palace or its bank of the river."""
    return (
        (origin != NOWHERE)
        & (rank_of(target) >= slot.lowest_rank)
        & (rank_of(target) <= slot.highest_rank)
        & (jnp.abs(file_of(target) - 4) <= slot.widest_file)
    )


def covers(pieces: Array) -> tuple[Array, Array]:
    """Returns each slot's target, and whether its piece could capture an enemy that stood there."""
    origin = origins(pieces[0], SLOTS)
    target = destination(SLOTS, origin)
    own, enemy = points.collect(pieces)
    return target, _path_is_right(own | enemy, origin, target, SLOTS.kind == CANNON)


def _can_reach(pieces: Array, origin: Array, target: Array) -> Array:
    """Applies each piece's own way of moving."""
    own, enemy = points.collect(pieces)
    cannon_shot = (SLOTS.kind == CANNON) & points.contains(enemy, target)
    return _path_is_right(own | enemy, origin, target, cannon_shot) & ~points.contains(own, target)


def _path_is_right(occupied: Array, origin: Array, target: Array, cannon_shot: Array) -> Array:
    """A horse or an elephant needs a free leg, a cannon's shot one screen, and any slide none."""
    leg_is_free = (SLOTS.leg == 0) | ~points.contains(occupied, origin + SLOTS.leg)
    screens = _pieces_between(occupied, origin, target) * SLOTS.slides
    line_is_right = jnp.where(cannon_shot, _is_one_bit(screens), screens == 0)
    return in_bounds(SLOTS, origin, target) & leg_is_free & line_is_right


def _is_one_bit(bits: Array) -> Array:
    return (bits != 0) & (bits & (bits - 1) == 0)


def _pieces_between(occupied: Array, origin: Array, target: Array) -> Array:
    """The pieces strictly between two points of one rank or file, as bits of that line."""
    sideways = SLOTS.ranks == 0
    line = jnp.where(
        sideways,
        points.along_rank(occupied, rank_of(origin)),
        points.along_file(occupied, file_of(origin)),
    )
    start, end = (1 << jnp.where(sideways, file_of(p), rank_of(p)) for p in (origin, target))
    below_just_one_end = (start - 1) ^ (end - 1)
    return line & below_just_one_end & ~(start | end)


@jax.jit
@batch_last
def legal_moves(pieces: Array) -> tuple[Array, Array]:
    """Returns the mask of legal actions, bool[119], and whether the mover is in check."""
    origin = origins(pieces[0], SLOTS)
    target = destination(SLOTS, origin)
    moves = _can_reach(pieces, origin, target)
    exposed = king_is_attacked(pieces, origin, target)
    # The slot PASS moves nothing, so its king is exposed only if it is in check now. One array
    # holds both answers, so that they are computed in one pass.
    verdict = barrier(jnp.where(np.arange(PASS + 1) == PASS, exposed, moves & ~exposed))
    return verdict[:PASS], verdict[PASS]


def king_is_attacked(
    pieces: Array, origin: Array, target: Array, attacker: Array | None = None
) -> Array:
    """Whether the first side's king is attacked after each of [K] moves.

    The moves are that side's own, unless `attacker` gives the kinds of the enemies that make them.
    """
    king = jnp.where(origin == pieces[0, 0], target, pieces[0, 0])
    rank, file = rank_of(king), file_of(king)
    files = _lines_after_move(_palace_files, pieces, origin, target, attacker)
    ranks = _lines_after_move(_palace_ranks, pieces, origin, target, attacker)
    checks_on_file = _checks_along(files.cut(RANKS * (file - 3), RANKS), rank, _AHEAD)
    checks_on_rank = _checks_along(ranks.cut(FILES * rank, FILES), file, _BESIDE)
    return (checks_on_file | checks_on_rank != 0) | _horse_checks(pieces, origin, target, king)


def _lines_after_move(
    bit_of: Callable[[Array], Array],
    pieces: Array,
    origin: Array,
    target: Array,
    attacker: Array | None,
) -> _Line:
    """The three files or ranks through the palace, after each move."""
    before = jnp.sum(bit_of(pieces.ravel()) * _ON_LINE, axis=1)
    arrival = bit_of(target)
    untouched = ~(bit_of(origin) | arrival)

    def enemies(word: Array, kinds: tuple[int, ...]) -> Array:
        if attacker is None:
            return word & untouched
        return word & untouched | arrival * ((attacker == kinds[0]) | (attacker == kinds[-1]))

    return _Line(before[0] & untouched | arrival, *map(enemies, before[1:], _LINE_ATTACKERS))


def _checks_along(line: _Line, king: Array, soldier_places: int) -> Array:
    """The enemies on one line that check the king, which stands at that place on it."""
    first_each_way = nearest(line.occupied, king)
    behind_a_screen = nearest(line.occupied ^ first_each_way, king)
    one_step_away = soldier_places << king >> 1
    return (
        (line.rooks & first_each_way)
        | (line.cannons & behind_a_screen)
        | (line.soldiers & one_step_away)
    )


def _palace_files(point: Array) -> Array:
    """Returns the point's bit in a word that holds the three files through the palace."""
    return 1 << points.bit_of(point) - 3 * RANKS & (1 << 3 * RANKS) - 1


def _palace_ranks(point: Array) -> Array:
    """Returns the point's bit in a word that holds the three ranks through the palace."""
    return 1 << points.cell_of(point) & (1 << 3 * FILES) - 1


def nearest(line: Array, place: Array) -> Array:
    """Keeps the nearest set bit on each side of `place`."""
    above, below = line & (-2 << place), line & (1 << place) - 1
    return above & -above | _highest_bit(below)


def _highest_bit(line: Array) -> Array:
    """Clears a float's mantissa, since few CPUs can count leading zeros in vectors."""
    exponent = lax.bitcast_convert_type(line.astype(jnp.float32), jnp.int32) & -1 << 23
    return lax.bitcast_convert_type(exponent, jnp.float32).astype(jnp.int32)


def _horse_checks(pieces: Array, origin: Array, target: Array, king: Array) -> Array:
    """Whether an enemy horse is a leap from the king after each move, with its leg free."""
    own, enemy = points.collect(pieces)
    checks = jnp.zeros(king.shape, bool)
    for piece in np.flatnonzero(KINDS == HORSE).tolist():
        horse = move(pieces[1, piece], origin, target)
        ranks, files = rank_of(horse) - rank_of(king), file_of(horse) - file_of(king)
        leaps_to_king = jnp.abs(ranks * files) == 2
        leg = king + 16 * jnp.sign(ranks) + jnp.sign(files)  # It is diagonally next to the king.
        hobbled = (leg == target) | (leg != origin) & points.contains(own | enemy, leg)
        checks |= leaps_to_king & ~hobbled
    return checks
