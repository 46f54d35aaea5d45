"""Between states and the host's boards, on the host."""

import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from envs_jax.inputs import InputError
from envs_jax.xiangqi import fen, history, movement, points, tables
from envs_jax.xiangqi.board import POINT_NAMES, Board, Move, in_check
from envs_jax.xiangqi.notation import iccs
from envs_jax.xiangqi.points import FILES, NOWHERE
from envs_jax.xiangqi.state import XiangqiState
from envs_jax.xiangqi.tables import KINDS, NUM_ACTIONS, SLOTS


def _cells(seen: np.ndarray, player: int) -> list[int]:
    """Numbers points that `player` sees as a host board does."""
    return points.cell_of(points.rotate(seen) if player else seen).tolist()


def pieces_of(position: fen.Position) -> np.ndarray:
    """Returns the [2, 16] points of a position's pieces, as its mover sees them."""
    pieces = np.full((2, len(KINDS)), NOWHERE, np.int32)
    seen = position.board[::-1] if position.player else position.board
    for cell, piece in enumerate(seen):
        if piece:
            side = pieces[int((piece < 0) != position.player)]
            free = (abs(piece) == KINDS) & (side == NOWHERE)
            side[free.argmax()] = 16 * (cell // FILES) + cell % FILES
    return pieces


def _board_of(pieces: np.ndarray, player: int) -> tuple[int, ...]:
    board = [0] * len(POINT_NAMES)
    for side, sign in zip(pieces, (-1, 1) if player else (1, -1), strict=True):
        alive = side != NOWHERE
        for cell, kind in zip(_cells(side[alive], player), KINDS[alive].tolist(), strict=True):
            board[cell] = sign * kind
    return tuple(board)


def moves_of(pieces: np.ndarray, player: int) -> list[Move]:
    """Returns each action's origin and target on a host board. An illegal one may get any."""
    origin = pieces[0].astype(np.int32)[SLOTS.piece]
    target = tables.destination(SLOTS, origin)
    return list(zip(_cells(origin, player), _cells(target, player), strict=True))[:NUM_ACTIONS]


def actions_of(
    pieces: np.ndarray, player: int, moves: Sequence[str], respell: Callable[[str], str]
) -> list[tuple[int, ...]]:
    """Numbers a record's moves by following its pieces. Only their ways of moving are checked."""
    standing = {
        POINT_NAMES[cell]: (player ^ side, piece)
        for side in (0, 1)
        for piece, cell in enumerate(_cells(pieces[side], player))
        if pieces[side, piece] != NOWHERE
    }
    actions: list[tuple[int, ...]] = []
    for text in moves:
        move = text if text[:2] in standing and len(text) == 4 else respell(text)
        owner, piece = standing.pop(move[:2], (None, 0))
        action = _actions_by_move(player, piece).get(move) if owner == player else None
        if action is None:
            raise InputError(f"move {len(actions) + 1}, {text!r}, is not legal")
        standing[move[2:]] = player, piece
        actions.append(action)
        player ^= 1
    return actions


@functools.cache
def _actions_by_move(player: int, piece: int) -> dict[str, tuple[int, ...]]:
    origin = (16 * np.arange(points.RANKS)[:, None] + np.arange(FILES)).ravel()
    found: dict[str, tuple[int, ...]] = {}
    for action in np.flatnonzero(SLOTS.piece[:NUM_ACTIONS] == piece).tolist():
        target = tables.destination(tables.Slot(*(field[action] for field in SLOTS)), origin)
        inside = (points.file_of(target) < FILES) & (points.rank_of(target) < points.RANKS)
        ends = _cells(origin[inside], player), _cells(target[inside], player)
        found |= {iccs(*move): (action,) for move in zip(*ends, strict=True)}
    return found


def to_state(position: fen.Position) -> XiangqiState:
    """Sets up a game with no past. The host finds its legal moves, so nothing is compiled."""
    pieces, player = pieces_of(position), position.player
    origin = pieces[0][SLOTS.piece]
    target = tables.destination(SLOTS, origin)
    on_board = (points.file_of(target) < FILES) & (points.rank_of(target) < points.RANKS)
    board = Board(position.board, player)
    legal = [
        bool(origin[action] != NOWHERE and on_board[action]) and board.is_legal(*move)
        for action, move in enumerate(moves_of(pieces, player))
    ]
    return XiangqiState(
        current_player=jnp.int32(player),
        terminated=jnp.bool(False),
        rewards=jnp.zeros(2, jnp.float32),
        pieces=jnp.asarray(pieces.astype(np.uint8)),
        legal=jnp.asarray(np.array(legal)),
        in_check=jnp.bool(in_check(position.board, player)),
        last_move=jnp.full(2, NOWHERE, jnp.uint8),
        ply=jnp.int32(2 * (position.move_number - 1) + player),
        quiet_plies=jnp.int32(position.quiet_plies),
        counted_plies=jnp.int32(position.quiet_plies),
        checks=jnp.zeros(2, jnp.int32),
        history=history.empty(),
    )


def to_position(state: XiangqiState) -> fen.Position:
    """Returns what a FEN keeps of a state. Its counter is the one that the move limit uses."""
    player = int(state.current_player)
    board = _board_of(np.asarray(state.pieces, np.int32), player)
    return fen.Position(board, player, int(state.counted_plies), int(state.ply) // 2 + 1)


def to_board(state: XiangqiState) -> Board:
    """Returns a host board that stands as the state does."""
    position = to_position(state)
    return Board(position.board, position.player)


def last_move(state: XiangqiState) -> Move | None:
    """Returns the move that led here, on a host board."""
    seen = np.asarray(state.last_move, np.int32)
    origin, target = _cells(seen, int(state.current_player))
    return None if seen[0] == NOWHERE else (origin, target)


def rewind(state: XiangqiState) -> tuple[fen.Position, list[Move]]:
    """Returns the earliest position that the state remembers, and the moves since."""
    state = jax.device_get(state)
    pieces, player = np.asarray(state.pieces, np.int32), int(state.current_player)
    actions, origins, _ = history.unpack(np.asarray(state.history.moves)[: state.history.length])
    moves = []
    for action, origin in zip(actions, origins, strict=True):
        pieces, player = movement.turn(pieces), 1 - player
        pieces[0, SLOTS.piece[action]] = origin
        moves.append(moves_of(pieces, player)[action])
    quiet_plies, ply = int(state.quiet_plies) - len(moves), int(state.ply) - len(moves)
    return fen.Position(_board_of(pieces, player), player, quiet_plies, ply // 2 + 1), moves[::-1]
