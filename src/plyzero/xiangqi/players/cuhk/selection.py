"""From the selectors' outputs to candidate moves, for many boards at once."""

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.xiangqi.tables import KINDS
from plyzero.agents.batching import batch_size, in_batches, size_of, take
from plyzero.networks.interface import Variables
from plyzero.xiangqi.players.cuhk import boards as inputs
from plyzero.xiangqi.players.cuhk.boards import OWNS, Board
from plyzero.xiangqi.players.cuhk.networks import PIECE_SELECTOR, Selector, Trained

T = TypeVar("T")
#: The odds given to what is not legal.
NONE = -1.0
# int[16, 17]: each piece's actions, and then others as padding.
_ACTIONS = np.argsort(~OWNS, axis=1, kind="stable")[:, : OWNS.sum(axis=1).max()]


class Width(NamedTuple):
    """Which moves are candidates. The likeliest piece's likeliest move always is."""

    moves: int
    quotas: tuple[int, ...]  # by kind: king, advisor, elephant, horse, rook, cannon, soldier
    threshold: float  # for the odds of the piece, and again for those of its destination


class Candidates(NamedTuple):
    """Moves, board by board. Each board has at least one."""

    board: np.ndarray
    action: np.ndarray
    odds: np.ndarray


def piece_odds(selectors: Trained, boards: Board) -> np.ndarray:
    """[B, 16]: the piece selector's output where each piece that can move stands."""
    odds = run_on_boards(
        functools.partial(_pieces, selectors.network, selectors.weights[PIECE_SELECTOR]), boards
    )
    return np.where(boards.legal @ OWNS.T, odds, NONE)


def move_odds(
    selectors: Trained, boards: Board, pieces: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Two [B, 17]: the actions of one piece a board, and its move selector's output for them."""
    actions = _ACTIONS[pieces]
    odds = np.empty(actions.shape, np.float32)
    for kind in np.unique(KINDS[pieces]).tolist():
        rows = KINDS[pieces] == kind
        select = functools.partial(_moves, selectors.network, selectors.weights[kind])
        odds[rows] = run_on_boards(select, take(boards, rows), pieces[rows])
    legal = np.take_along_axis(boards.legal & OWNS[pieces], actions, axis=1)
    return actions, np.where(legal, odds, NONE)


def candidates(selectors: Trained, boards: Board, width: Width) -> Candidates:
    """Pieces in order of their odds each add their best moves, until the width is used up."""
    by_piece = piece_odds(selectors, boards)
    order = np.argsort(-by_piece, axis=1, kind="stable")[:, : width.moves]
    likely = np.take_along_axis(by_piece, order, axis=1) >= width.threshold
    likely[:, 0] = True
    board, rank = np.nonzero(likely)
    piece = order[board, rank]

    actions, by_move = move_odds(selectors, take(boards, board), piece)
    order = np.argsort(-by_move, axis=1, kind="stable")
    actions, by_move = (np.take_along_axis(x, order, axis=1) for x in (actions, by_move))
    quota = np.array(width.quotas)[KINDS[piece] - 1]
    kept = (by_move >= width.threshold) & (np.arange(order.shape[1]) < quota[:, None])
    kept[rank == 0, 0] = True
    row, column = np.nonzero(kept)
    odds = by_piece[board, piece][row] * by_move[row, column]
    found = Candidates(board[row], actions[row, column], odds)
    place = np.arange(len(row)) - np.searchsorted(found.board, found.board)
    return take(found, place < width.moves)


def best_of(found: Candidates, scores: np.ndarray) -> np.ndarray:
    """The row of each board's best candidate. The likelier wins a tie."""
    order = np.lexsort((-found.odds, -scores, found.board))
    return order[np.unique(found.board, return_index=True)[1]]


def run_on_boards(function: Callable[..., T], *arguments: object) -> T:
    """Calls compiled code in one of two sizes of batch, so that a few boards cost little."""
    size = 16 if size_of(arguments) <= 32 else batch_size(128)
    return in_batches(function, size, *arguments)


@functools.partial(jax.jit, static_argnums=0)
def _pieces(network: Selector, weights: Variables, boards: Board) -> Array:
    logits = jnp.asarray(network.apply(weights, jax.vmap(inputs.piece_planes)(boards)))
    return jnp.take_along_axis(jax.nn.softmax(logits), jax.vmap(inputs.cells)(boards)[0], 1)


@functools.partial(jax.jit, static_argnums=0)
def _moves(network: Selector, weights: Variables, boards: Board, pieces: Array) -> Array:
    logits = jnp.asarray(network.apply(weights, jax.vmap(inputs.move_planes)(boards, pieces)))
    pick = functools.partial(jnp.take_along_axis, axis=1)
    destinations = pick(jax.vmap(inputs.cells)(boards)[1], jnp.asarray(_ACTIONS)[pieces])
    return pick(jax.nn.softmax(logits), destinations)
