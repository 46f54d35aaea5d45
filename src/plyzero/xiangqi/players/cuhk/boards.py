"""Positions without their past, which is all that the paper's players know, and their inputs."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax import State
from envs_jax.backend import barrier
from envs_jax.xiangqi import movement, points, tables
from envs_jax.xiangqi.board import ADVISOR, CANNON, ELEPHANT, HORSE, KING, ROOK, SOLDIER
from envs_jax.xiangqi.points import FILES, NOWHERE, RANKS
from envs_jax.xiangqi.state import XiangqiState
from envs_jax.xiangqi.tables import KINDS, NUM_ACTIONS, SLOTS

CELLS = RANKS * FILES
#: bool[16, 119]: the actions of each piece.
OWNS = np.arange(len(KINDS))[:, None] == SLOTS.piece[:NUM_ACTIONS]
_PLANE_KINDS = np.array([ADVISOR, ELEPHANT, CANNON, KING, HORSE, SOLDIER, ROOK])
_FEATURE_KINDS = np.array([KING, ROOK, CANNON, HORSE, ELEPHANT, ADVISOR, SOLDIER])
_FEATURE_ORDER = np.argmax(KINDS[:, None] == _FEATURE_KINDS, axis=1)
_POINTS = (16 * np.arange(RANKS)[:, None] + np.arange(FILES)).ravel()


class Board(NamedTuple):
    """One position or a batch. The fields are those of a state."""

    pieces: Array
    legal: Array
    current_player: Array

    @classmethod
    def of(cls, state: State) -> "Board":
        assert isinstance(state, XiangqiState)
        return cls(state.pieces, state.legal, state.current_player)


def step(board: Board, action: Array) -> Board:
    """Makes a move. Only having none ends the game."""
    pieces, slot = board.pieces.astype(jnp.int32), tables.look_up(action)
    origin = pieces[0][slot.piece]
    pieces = movement.turn(movement.move(pieces, origin, tables.destination(slot, origin)))
    return Board(
        pieces.astype(jnp.uint8), movement.legal_moves(pieces)[0], 1 - board.current_player
    )


def cells(board: Board) -> tuple[Array, Array]:
    """The cells of the mover's 16 pieces and of the 119 destinations, as the mover sees them."""
    own = board.pieces[0].astype(jnp.int32)
    targets = tables.destination(SLOTS, tables.origins(own, SLOTS))[:NUM_ACTIONS]
    origin, destination = (jnp.minimum(points.cell_of(p), CELLS - 1) for p in (own, targets))
    return origin, destination


def piece_planes(board: Board) -> Array:
    """float32[10, 9, 8]: all pieces, then each kind. The mover's are 1 and the enemy's -1."""
    groups = np.vstack([np.ones(len(KINDS), bool), _PLANE_KINDS[:, None] == KINDS])
    sets = points.collect(board.pieces.astype(jnp.int32)[:, None], groups)
    own, enemy = sets.swapaxes(1, 2)
    return points.to_planes(own) - points.to_planes(enemy)


def move_planes(board: Board, piece: Array) -> Array:
    """float32[10, 9, 9]: a ninth plane is 2 where the piece can go, 1 on it, and -1 elsewhere."""
    own = board.pieces[0].astype(jnp.int32)
    targets = tables.destination(SLOTS, tables.origins(own, SLOTS))[:NUM_ACTIONS]
    reach = points.collect(targets, board.legal & (SLOTS.piece[:NUM_ACTIONS] == piece))
    marks = points.to_planes(jnp.stack([reach, points.collect(own[piece, None])], 1))
    ninth = 3 * marks[..., :1] + 2 * marks[..., 1:] - 1
    return jnp.concatenate([piece_planes(board), ninth], axis=-1)


def features(board: Board) -> Array:
    """float32[213], as Red sees the board: the side to move, counts, places, moves and control."""
    seen = board.pieces.astype(jnp.int32)
    views = jnp.stack([seen, movement.turn(seen)])  # the mover's, and the other side's
    black_moves = board.current_player == 1

    def red_first(pair: Array) -> Array:
        return jnp.where(black_moves, pair[::-1], pair)

    target, covered = jax.vmap(movement.covers)(views)
    target = jnp.where(
        jnp.stack([black_moves, ~black_moves])[:, None], points.rotate(target), target
    )
    target = barrier(jnp.where(covered, target, NOWHERE).astype(jnp.uint8))
    control = jnp.sum(target[..., None] == _POINTS.astype(np.uint8), axis=1, dtype=jnp.int8)
    # The paper scans from Black's back rank.
    control = (control[0] - control[1]).reshape(RANKS, FILES)[::-1].ravel()

    legal = jnp.stack([board.legal, movement.legal_moves(views[1])[0]])
    moves = red_first((legal.astype(jnp.float32) @ OWNS.T.astype(np.float32)).astype(int))
    places = jnp.where(black_moves, views[1], views[0])
    scan = FILES * (RANKS - 1 - points.rank_of(places)) + points.file_of(places)
    scan = jnp.where(places == NOWHERE, CELLS, scan)
    # One sort puts the pieces in the paper's order, and brings their counts of moves along.
    packed = jnp.sort(_FEATURE_ORDER << 16 | scan << 8 | moves, axis=1)
    scan, moves = packed >> 8 & 255, packed & 255
    present = scan < CELLS
    slots = jnp.stack([present, scan // FILES + 1, scan % FILES + 1], axis=-1) * present[..., None]
    counts = jnp.sum((places != NOWHERE)[:, None] & (_FEATURE_KINDS[:, None] == KINDS), axis=2)
    parts = 1 - 2 * board.current_player, counts, slots, moves[:, 1:7] / 4, control
    return jnp.concatenate([jnp.ravel(part).astype(jnp.float32) for part in parts])
