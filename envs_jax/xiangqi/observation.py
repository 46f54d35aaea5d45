"""What a network is told about a position and its moves."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.backend import barrier
from envs_jax.core import Actions, Observation
from envs_jax.lanes import batch_last
from envs_jax.xiangqi import history, movement, points, tables
from envs_jax.xiangqi.board import KING, ROOK, SOLDIER
from envs_jax.xiangqi.influence import influence
from envs_jax.xiangqi.points import NOWHERE
from envs_jax.xiangqi.rules import MOVE_LIMIT
from envs_jax.xiangqi.state import XiangqiState
from envs_jax.xiangqi.tables import FAR_BANK, KINDS, SLOTS

# The customary values, in halves of a soldier, by kind. A soldier doubles across the river.
_VALUES = np.array([0, 0, 4, 4, 8, 18, 9, 2], np.int32)
ROOK_VALUE = int(_VALUES[ROOK])
_OF_KIND = np.arange(KING, SOLDIER + 1)[:, None] == KINDS
_OWN_HALF = sum(((1 << FAR_BANK) - 1) << points.RANKS * file for file in range(3))
# A move is flagged as a repetition if it restores a position of this many plies ago or fewer.
_RECENT = 16


def piece_values(pieces: Array) -> Array:
    """Returns int32[2, 16]: what each piece is worth, and 0 once it is captured."""
    crossed = (points.rank_of(pieces) >= FAR_BANK) == np.array([[True], [False]])
    return _VALUES[KINDS] * (1 + (crossed & (KINDS == SOLDIER))) * (pieces != NOWHERE)


def captured_values(pieces: Array, target: Array) -> Array:
    """Returns the worth of the enemy on each of [K] points."""
    return jnp.sum((target[:, None] == pieces[1]) * piece_values(pieces)[1], axis=1)


def targets(state: XiangqiState) -> Array:
    """Returns int32[119]: the point that each action aims at."""
    return tables.destination(SLOTS, tables.origins(state.points[0], SLOTS))[: tables.NUM_ACTIONS]


def observe(state: XiangqiState, player: Array | None) -> Observation:
    """Returns planes[10, 9, 24] and a vector[8], with the viewer's back rank as row 0."""
    waiting = jnp.asarray(False if player is None else player != state.current_player)
    return Observation(points.to_planes(_sets(state, waiting)), _vector(state, waiting))


@batch_last
def _sets(state: XiangqiState, waiting: Array) -> Array:
    """Returns int32[3, 24]: the set of points behind each plane."""

    def as_seen(point: Array) -> Array:
        return jnp.where(waiting, points.rotate(point), point)

    pieces = _viewer_first(as_seen(state.points), waiting)
    checked_king = jnp.where(state.in_check, state.points[0, 0], NOWHERE)
    marks = as_seen(jnp.append(state.last_move.astype(jnp.int32), checked_king))
    control = influence(pieces)
    # The mover's plane shows only its legal moves.
    legal = points.collect(as_seen(targets(state)), state.legal)
    moves = jnp.where((np.arange(2) == waiting)[:, None], legal, control.moves)
    sets: list[Array | np.ndarray] = [
        points.collect(pieces[:, None], _OF_KIND).reshape(-1, 3),
        moves,
        control.covers,
        control.covers_cheaply,
        points.collect(marks[:, None]),
        np.full((1, 3), _OWN_HALF, np.int32),
    ]
    return jnp.concatenate(sets).T


def _viewer_first(pair: Array, waiting: Array) -> Array:
    return jnp.where(waiting, pair[::-1], pair)


def _vector(state: XiangqiState, waiting: Array) -> Array:
    times_before = history.recurrences(state.history).sum()
    material = _viewer_first(piece_values(state.points).sum(axis=1), waiting) / (4 * ROOK_VALUE)
    recent = state.history.length >= history.AGES[:2]
    _, _, gave_check = history.unpack(state.history.moves[:2])
    vector = [
        jnp.logical_not(waiting),
        jnp.minimum(state.counted_plies / MOVE_LIMIT, 1),
        jnp.minimum(times_before, 2),
        *_viewer_first(jnp.stack([gave_check[1] & recent[1], state.in_check]), waiting),
        *material,
        2 * (material[0] - material[1]),
    ]
    return jnp.array(vector, jnp.float32)


@batch_last
def describe_actions(state: XiangqiState, actions: Array) -> Actions:
    """Gives each action its piece's kind, its two cells and eight features."""
    pieces, slot = state.points, tables.look_up(actions)
    origin = barrier(tables.origins(pieces[0], slot))
    target = barrier(tables.destination(slot, origin))
    gain = captured_values(pieces, target)
    _, covered, covered_cheaply = (sets[1] for sets in influence(pieces))
    at_risk = points.contains(covered, target)
    gives_check = movement.king_is_attacked(
        movement.turn(pieces), points.rotate(origin), points.rotate(target), slot.kind
    )
    # Positions with the other side to move lie an odd number of plies back.
    ages = history.AGES[2:_RECENT:2]
    change = history.hash_change(state.current_player, slot, origin)
    restores = state.history.distances[2:_RECENT:2] + change[:, None] == 0
    features = [
        gain > 0,
        gain / ROOK_VALUE,
        (gain - at_risk * piece_values(pieces)[0][slot.piece]) / ROOK_VALUE,
        at_risk,
        points.contains(covered_cheaply, target),
        points.contains(covered, origin),
        gives_check,
        (restores & (ages <= state.history.length)).any(axis=1) & (gain == 0),
    ]
    last_cell = points.RANKS * points.FILES - 1
    return Actions(
        number=actions,
        kind=slot.kind - KING,
        origin=jnp.minimum(points.cell_of(origin), last_cell),
        destination=jnp.minimum(points.cell_of(target), last_cell),
        features=jnp.column_stack(features).astype(jnp.float32),
    )
