"""A `TacticsState` as the two NumPy records that compiled code reads: a board and a position.

A set of cells is uint64[words], with bit `y * width + x` for a cell. The number of words is part
of a record's type, so the loops over words vanish on boards of up to 64 cells.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from envs_jax.tactics import rules, units
from envs_jax.tactics.grid import grid_of
from envs_jax.tactics.maps import MAX_UNITS
from envs_jax.tactics.state import TacticsState
from plyzero.tactics.players.jit import SOURCE_CHECKSUM

#: A NumPy record, whose fields compiled code reads as attributes.
Record = Any
# The cells within the nine move points of a fighter.
_LARGEST_REACH = 181


class Setup(NamedTuple):
    """A position on its board, and the unit that must act or `NO_UNIT`."""

    board: Record
    position: Record
    selected: int
    most_moves: int  # bounds the legal moves here and in every later position


def set_up(state: TacticsState) -> Setup:
    """Converts one state, whose arrays are on the host."""
    armies, slots = state.armies, state.slots
    terrain = np.asarray(state.terrain).ravel()
    board = _empty_board(*state.terrain.shape).copy()[0]
    words = len(board["not_west_edge"])
    board["turn_limit"], board["hp_threshold"] = state.turn_limit, state.hp_threshold
    board["kind"][:, :slots] = armies.kind
    board["defence"][: terrain.size] = units.DEFENCE[terrain]
    board["costs_one"] = _pack(units.ENTRY_COST[:, terrain] == 1, words)
    board["costs_two"] = _pack(units.ENTRY_COST[:, terrain] == 2, words)

    position = np.zeros(1, _position_type(words))[0]
    alive, bits = armies.hp > 0, 1 << np.arange(slots, dtype=np.int64)
    position["turn"], position["total_hp"] = state.turn, armies.hp.sum(axis=1)
    position["alive"], position["ready"] = alive @ bits, armies.ready @ bits
    position["cell"][:, :slots], position["hp"][:, :slots] = armies.cell, armies.hp
    stands = (armies.cell[..., None] == np.arange(terrain.size)) & alive[..., None]
    position["occupied"] = _pack(np.any(stands, axis=1), words)
    most_moves = slots * (min(terrain.size, _LARGEST_REACH) + 4 * slots)
    return Setup(board, position, int(state.selected), most_moves)


@functools.cache
def in_range(height: int, width: int) -> np.ndarray:
    """bool[2, cells, cells]: whether two cells are in range for close combat, and for a cannon."""
    y, x = np.divmod(np.arange(height * width), width)
    distance = np.abs(y[:, None] - y) + np.abs(x[:, None] - x)
    return np.stack([distance == 1, rules.in_cannon_range(distance)])


def _pack(cells: np.ndarray, words: int) -> np.ndarray:
    padded = np.zeros((*cells.shape[:-1], 64 * words), bool)
    padded[..., : cells.shape[-1]] = cells
    return np.packbits(padded, axis=-1, bitorder="little").view("<u8")


@functools.cache
def _empty_board(height: int, width: int) -> np.ndarray:
    cells = grid_of(height, width).cells
    words = 1 << ((cells - 1) // 64).bit_length()  # A power of two, so that few sizes compile.
    board = np.zeros(1, _board_type(words))
    column = np.arange(cells) % width
    board["width"] = width
    board["not_west_edge"] = _pack(column > 0, words)
    board["not_east_edge"] = _pack(column < width - 1, words)
    board["in_range"][0, :, :cells] = _pack(in_range(height, width), words)
    return board


@functools.cache
def _board_type(words: int) -> np.dtype:
    fields = [
        ("width", "i8"),
        ("turn_limit", "i8"),
        ("hp_threshold", "i8"),
        ("not_west_edge", "u8", (words,)),
        ("not_east_edge", "u8", (words,)),
        ("costs_one", "u8", (len(units.ENTRY_COST), words)),  # by gait
        ("costs_two", "u8", (len(units.ENTRY_COST), words)),
        ("in_range", "u8", (2, 64 * words, words)),  # by whether a cannon fires, and cell
        ("defence", "u1", (64 * words,)),
        ("kind", "u1", (2, MAX_UNITS)),
        (f"source_{SOURCE_CHECKSUM:x}", "u1"),
    ]
    return np.dtype(fields, align=True)


@functools.cache
def _position_type(words: int) -> np.dtype:
    fields = [
        ("turn", "i8"),
        ("total_hp", "i8", (2,)),
        ("alive", "i8", (2,)),  # a bit a slot
        ("ready", "i8", (2,)),
        ("occupied", "u8", (2, words)),
        ("cell", "u2", (2, MAX_UNITS)),
        ("hp", "u2", (2, MAX_UNITS)),
        ("paths_known", "i8"),  # the mover's slots whose `paths` are up to date
        ("paths", "u8", (MAX_UNITS, words)),  # the cells that a unit can enter, friends' included
        ("within", "u8", (words,)),  # scratch space for finding paths
        ("rim", "u8", (words,)),
    ]
    return np.dtype(fields, align=True)
