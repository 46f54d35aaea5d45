"""How pieces move, and which moves are legal.

`pieces` is int32[2, 16]: the points of the mover's pieces and then of the other side's, all as the
mover sees them. Each rule is one elementwise expression over the slots of `tables.py`.
"""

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

# Who checks along a line. A king counts as a rook, since kings may not face each other.
_LINE_ATTACKERS = ((ROOK, KING), (CANNON,), (SOLDIER,))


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
    leg_is_free = (SLOTS.leg == 0) | ~points.contains(occupied, origin + SLOTS.leg)
    between = _pieces_between(occupied, origin, target) * SLOTS.slides
    one_screen = (between != 0) & (between & between - 1 == 0)
    line_is_right = jnp.where(cannon_shot, one_screen, between == 0)
    return in_bounds(SLOTS, origin, target) & leg_is_free & line_is_right


def _pieces_between(occupied: Array, origin: Array, target: Array) -> Array:
    sideways = SLOTS.ranks == 0
    line = jnp.where(
        sideways,
        points.along_rank(occupied, rank_of(origin)),
        points.along_file(occupied, file_of(origin)),
    )
    start, end = (1 << jnp.where(sideways, file_of(p), rank_of(p)) for p in (origin, target))
    return line & ((start - 1) ^ (end - 1)) & ~(start | end)


@jax.jit
@batch_last
def legal_moves(pieces: Array) -> tuple[Array, Array]:
    """Returns the mask of legal actions, bool[119], and whether the mover is in check."""
    origin = origins(pieces[0], SLOTS)
    target = destination(SLOTS, origin)
    moves = _can_reach(pieces, origin, target)
    exposed = king_is_attacked(pieces, origin, target)
    # One array for both answers, so that they are computed in one pass.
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
    groups = np.array(
        [np.ones((2, 16), bool)]
        + [[np.zeros(16, bool), np.isin(KINDS, kinds)] for kinds in _LINE_ATTACKERS]
    ).reshape(4, 32)
    attacks = jnp.zeros_like(king)
    # The king's file, then its rank. A soldier attacks from the point ahead or from either side.
    for word_of, line_start, length, place, soldier_places in (
        (_palace_files, RANKS * (file - 3), RANKS, rank, 0b100),
        (_palace_ranks, FILES * rank, FILES, file, 0b101),
    ):
        words = jnp.sum(word_of(pieces.ravel()) * groups, axis=1)
        arrives = word_of(target)
        stays = ~(word_of(origin) | arrives)
        after = [words[0] & stays | arrives]
        for group, kinds in enumerate(_LINE_ATTACKERS, start=1):
            after.append(words[group] & stays)
            if attacker is not None:
                after[-1] |= arrives * ((attacker == kinds[0]) | (attacker == kinds[-1]))
        occupied, rooks, cannons, soldiers = (w >> line_start & (1 << length) - 1 for w in after)
        first = nearest(occupied, place)
        attacks |= first & rooks | nearest(occupied ^ first, place) & cannons
        attacks |= soldiers & (soldier_places << place >> 1)
    return (attacks != 0) | _horse_attacks(pieces, origin, target, king)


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


def _horse_attacks(pieces: Array, origin: Array, target: Array, king: Array) -> Array:
    own, enemy = points.collect(pieces)
    attacked = jnp.zeros(king.shape, bool)
    for piece in np.flatnonzero(KINDS == HORSE).tolist():
        horse = move(pieces[1, piece], origin, target)
        ranks, files = rank_of(horse) - rank_of(king), file_of(horse) - file_of(king)
        leg = king + 16 * jnp.sign(ranks) + jnp.sign(files)
        hobbled = (leg == target) | (leg != origin) & points.contains(own | enemy, leg)
        attacked |= (jnp.abs(ranks * files) == 2) & ~hobbled
    return attacked
