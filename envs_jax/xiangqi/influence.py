"""The points that each side controls, as sets. The safety of kings is not considered.

Working a piece at a time, on whole lines, is several times quicker than gathering the slots.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from envs_jax.backend import barrier
from envs_jax.xiangqi import movement, points, tables
from envs_jax.xiangqi.board import CANNON, ROOK
from envs_jax.xiangqi.points import FILES, NOWHERE, RANKS, file_of, rank_of
from envs_jax.xiangqi.tables import KINDS, SLOTS

_STEPS = tables.Slot(*(field[:-1][SLOTS.slides[:-1] == 0] for field in SLOTS))
_ROOKS, _CANNONS = (int(np.argmax(kind == KINDS)) for kind in (ROOK, CANNON))


class Influence(NamedTuple):
    """Each field is int32[2, 3]: a set of points for each side."""

    moves: Array  # where it can go
    covers: Array  # where it could capture an enemy
    covers_cheaply: Array  # where it could do so without a rook


def influence(pieces: Array) -> Influence:
    """`pieces` is int32[2, 16], as its first side sees them."""
    sides = points.collect(pieces)
    occupied = sides[0] | sides[1]
    steps = _steps(pieces, occupied)
    near, far = _lines(pieces[:, _ROOKS : _CANNONS + 2], occupied)
    rooks, cannon_paths = near[:, 0], near[:, 1] & ~occupied
    cannon_shots = far[:, 1]
    return Influence(
        moves=(steps | rooks | cannon_paths | cannon_shots & occupied) & ~sides,
        covers=steps | rooks | cannon_shots,
        covers_cheaply=steps | cannon_shots,
    )


def _steps(pieces: Array, occupied: Array) -> Array:
    """Returns [2, 3]: the points that kings, advisors, elephants, horses and soldiers cover."""

    def own_view(point: Array) -> Array:
        return jnp.where(np.array([[False], [True]]), points.rotate(point), point)

    origin = tables.origins(own_view(pieces), _STEPS)
    target = tables.destination(_STEPS, origin)
    leg_is_free = (_STEPS.leg == 0) | ~points.contains(occupied, own_view(origin + _STEPS.leg))
    allowed = movement.in_bounds(_STEPS, origin, target) & leg_is_free
    return points.collect(own_view(target), allowed)


def _lines(sliders: Array, occupied: Array) -> tuple[Array, Array]:
    """Returns two [side, rooks or cannons, 3]: up to the first piece, and from it to the second."""
    rank, file = rank_of(sliders), file_of(sliders)
    up = _spans(points.along_file(occupied, file), rank) & (1 << RANKS) - 1
    across = _spans(points.along_rank(occupied, rank), file) & (1 << FILES) - 1
    up, across = barrier((up, across))
    sets = points.from_file(up, file) | points.from_rank(across, rank)
    sets *= (sliders != NOWHERE)[..., None]
    near, far = lax.reduce_or(sets.reshape(2, 2, 2, 2, 3), axes=(3,))
    return near, far


def _spans(line: Array, place: Array) -> Array:
    """Returns [2, ...]: the bits as far as the first piece each way, and on to the second."""

    def up_to(ends: Array) -> Array:
        above, below = ends & (-2 << place), ends & (1 << place) - 1
        return 2 * above - 1 & -jnp.maximum(below, 1)

    first = movement.nearest(line, place)
    near, far = up_to(first), up_to(movement.nearest(line ^ first, place))
    return jnp.where(np.array([True, False])[:, None, None], near ^ 1 << place, far & ~near)
