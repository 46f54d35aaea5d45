"""A side's sixteen pieces, and the 119 moves that they can try.

An action names a piece and a way to move it, so no table depends on the position. A rook or cannon
has 17: to each other point of its rank and file, counted forward or rightward round the edge.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from envs_jax.xiangqi.board import ADVISOR, CANNON, ELEPHANT, HORSE, KING, ROOK, SOLDIER
from envs_jax.xiangqi.points import FILES, RANKS, Ints, file_of, rank_of

#: The kind of each piece. A piece keeps its place in this list all game.
KINDS = np.repeat([KING, ADVISOR, ELEPHANT, HORSE, ROOK, CANNON, SOLDIER], [1, 2, 2, 2, 2, 2, 5])
#: The first rank beyond the river.
FAR_BANK = 5


class Slot(NamedTuple):
    """One action, or in each field an array of them."""

    piece: Any
    kind: Any
    ranks: Any  # forward
    files: Any  # rightward
    slides: Any = 0
    leg: Any = 0  # from the origin to the horse's leg or the elephant's eye
    lowest_rank: Any = 0
    highest_rank: Any = RANKS - 1
    widest_file: Any = 4  # from the middle file


def _slots_of(piece: int, kind: int) -> list[Slot]:
    straight = [(1, 0), (-1, 0), (0, 1), (0, -1)]
    diagonal = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    if kind in (KING, ADVISOR):
        steps = straight if kind == KING else diagonal
        return [Slot(piece, kind, r, f, highest_rank=2, widest_file=1) for r, f in steps]
    if kind == ELEPHANT:
        return [
            Slot(piece, kind, 2 * r, 2 * f, leg=16 * r + f, highest_rank=FAR_BANK - 1)
            for r, f in diagonal
        ]
    if kind == HORSE:
        return [
            Slot(piece, kind, 2 * r or aside, 2 * f or aside, leg=16 * r + f)
            for r, f in straight
            for aside in (1, -1)
        ]
    if kind == SOLDIER:
        return [Slot(piece, kind, 1, 0)] + [
            Slot(piece, kind, 0, f, lowest_rank=FAR_BANK) for f in (1, -1)
        ]
    steps = [(r, 0) for r in range(1, RANKS)] + [(0, f) for f in range(1, FILES)]
    return [Slot(piece, kind, r, f, slides=1) for r, f in steps]


_MOVES = [slot for piece, kind in enumerate(KINDS.tolist()) for slot in _slots_of(piece, kind)]
NUM_ACTIONS = len(_MOVES)
#: One more slot, never legal, leaves the king where it is: if that is unsafe, it is in check.
PASS = NUM_ACTIONS
_ROWS = [*_MOVES, Slot(0, KING, 0, 0, highest_rank=-1)]
SLOTS = Slot(*np.array(_ROWS, np.int32).T.copy())
# The first five fields, which say where a slot leads, in five bits each: one lookup fetches all.
_PACKED = sum((field + 2) << 5 * place for place, field in enumerate(SLOTS[:5]))


def _mirrored(slot: Slot) -> tuple[int, int, int, int]:
    return slot.piece, slot.kind, slot.ranks, -slot.files % FILES if slot.slides else -slot.files


#: Each action's twin when left and right are swapped.
MIRRORED = np.array([[row[:4] for row in _MOVES].index(_mirrored(s)) for s in _MOVES], np.int32)


def look_up(actions: Array) -> Slot:
    """Returns the piece, kind and step of traced actions."""
    packed = jnp.asarray(_PACKED).at[actions].get(mode="clip", wrap_negative_indices=False)
    return Slot(*((packed >> 5 * place & 31) - 2 for place in range(5)))


def origins(side: Array, slots: Slot) -> Array:
    """Returns [..., K]: where the pieces of K slots stand, given a side's [..., 16] points."""
    # Shifts out of four words, since a gather would keep the rules that follow from vectorising.
    quads = side.reshape(*side.shape[:-1], 4, 4) << 8 * np.arange(4)
    words = lax.reduce_or(quads, axes=(quads.ndim - 1,))
    origin = jnp.zeros((), jnp.int32)
    for word in range(4):
        origin |= lax.shift_right_logical(
            *jnp.broadcast_arrays(words[..., word, None], 8 * slots.piece - 32 * word)
        )
    return origin & 0xFF


def destination(slot: Slot, origin: Ints) -> Ints:
    """Returns the point that a slot aims at, which may be off the board."""
    rank, file = rank_of(origin) + slot.ranks, file_of(origin) + slot.files
    rank -= (rank >= RANKS) * (RANKS * slot.slides)
    file -= (file >= FILES) * (FILES * slot.slides)
    return (16 * rank + file) & 0xFF
