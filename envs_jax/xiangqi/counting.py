"""Perft: counting the tree of legal moves, to compare the rules with other programs'."""

import jax
import numpy as np
from jax import Array

from envs_jax.inputs import InputError
from envs_jax.xiangqi import movement, positions, tables
from envs_jax.xiangqi.fen import parse

#: Only a position with next to no moves could be counted deeper in a lifetime.
MAX_DEPTH = 20
_BATCH = 2048


@jax.jit
@jax.vmap
def _advance(pieces: Array, action: Array) -> tuple[Array, Array]:
    slot = tables.look_up(action)
    origin = pieces[0][slot.piece]
    after = movement.turn(movement.move(pieces, origin, tables.destination(slot, origin)))
    return after, movement.legal_moves(after)[0]


def _count(parents: np.ndarray, rows: np.ndarray, actions: np.ndarray, depth: int) -> int:
    """Counts the leaves `depth` plies below each `parents[row]` after its action."""
    total = 0
    for start in range(0, len(rows), _BATCH):
        size = min(_BATCH, len(rows) - start)
        padded = start + np.arange(_BATCH) % size
        children, legal = jax.device_get(_advance(parents[rows[padded]], actions[padded]))
        if depth == 1:
            total += int(np.count_nonzero(legal[:size]))
        else:
            next_rows, next_actions = np.nonzero(legal[:size])
            total += _count(children, next_rows, next_actions, depth - 1)
    return total


def perft(fen: str, depth: int) -> int:
    """Counts the sequences of `depth` legal moves. Repetition and the move limit play no part.

    It goes depth first, a batch at a time, so memory grows only with the depth.
    """
    if not 0 <= depth <= MAX_DEPTH:
        raise InputError(f"the depth must be from 0 to {MAX_DEPTH}, not {depth}")
    pieces = positions.pieces_of(parse(fen))
    if depth == 0:
        return 1
    # The root is reached by the other side's pass.
    return _count(movement.turn(pieces)[None], np.array([0]), np.array([tables.PASS]), depth)
