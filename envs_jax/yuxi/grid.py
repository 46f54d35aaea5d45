"""The board's geometry. A set of cells is a bitboard: an int32 whose bit i stands for cell i."""

import functools

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from envs_jax.yuxi.cards import Area, Board


def pack(flags: Array) -> Array:
    """Turns bool[..., cells] into bitboards int32[...]."""
    bits = 1 << np.arange(flags.shape[-1], dtype=np.int32)
    return jnp.sum(jnp.where(flags, bits, 0), axis=-1)


def unpack(bitboards: Array, cells: int) -> Array:
    """Turns bitboards int32[...] into bool[..., cells]."""
    return bitboards[..., None] & (1 << np.arange(cells, dtype=np.int32)) != 0


def count(bitboards: Array) -> Array:
    """Counts the cells of each bitboard."""
    return lax.population_count(bitboards)


def area_cells(board: Board, area: ArrayLike, origin: ArrayLike, played: ArrayLike) -> Array:
    """Returns the bitboard of an area round a cell. `played` is a bitboard. All broadcast."""
    cross, ring, line = (jnp.asarray(cells)[origin] for cells in _neighbourhoods(board))
    here = jnp.left_shift(1, origin)
    cells = jnp.where(area == Area.PLAYED.value, played, here)
    for kind, bitboard in (
        (Area.CROSS, cross),
        (Area.PLUS, cross | here),
        (Area.RING, ring),
        (Area.LINE, line),
        (Area.BOARD, (1 << board.rows * board.columns) - 1),
    ):
        cells = jnp.where(area == kind.value, bitboard, cells)
    return cells


@functools.cache
def symmetries(board: Board) -> np.ndarray:
    """Returns int32[symmetries, cells]: the cell that each cell's contents come from."""
    cells = np.arange(board.rows * board.columns, dtype=np.int32).reshape(board.rows, -1)
    images = [cells, cells[::-1], cells[:, ::-1], cells[::-1, ::-1]]
    if board.rows == board.columns:
        images += [image.T for image in images]
    return np.stack([image.ravel() for image in images])


@functools.cache
def _neighbourhoods(board: Board) -> np.ndarray:
    """Returns int32[3, cells]: the cross, the ring and the line of each cell."""
    cells = np.arange(board.rows * board.columns)
    down, across = (np.abs(x[:, None] - x) for x in np.divmod(cells, board.columns))
    shapes = [down + across == 1, np.maximum(down, across) == 1, (down == 0) != (across == 0)]
    return (np.stack(shapes) @ (1 << cells)).astype(np.int32)
