"""Sets of cells as bitboards: uint32[..., words], with as many whole rows a word as fit."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.tactics.units import look_up

# East, north, west, south, as (dy, dx): the order in which firing cells break ties.
DIRECTIONS = np.array([[0, 1], [-1, 0], [0, -1], [1, 0]], np.int32)


class Grid:
    """The geometry of a playing area. A cell is `y * width + x`, without the file's border."""

    def __init__(self, height: int, width: int) -> None:
        self.height, self.width, self.cells = height, width, height * width
        self._word_bits = min(32 // width, height) * width
        self.words = -(-self.cells // self._word_bits)
        self._shifts = np.arange(self._word_bits, dtype=np.uint32)
        columns = self._shifts % width
        self._all = np.sum(1 << self._shifts, dtype=np.uint32)
        self._not_west_edge = np.sum((columns > 0) << self._shifts, dtype=np.uint32)
        self._not_east_edge = np.sum((columns < width - 1) << self._shifts, dtype=np.uint32)

        y, x = np.divmod(np.arange(self.cells), width)
        near_y, near_x = y[:, None] + DIRECTIONS[:, 0], x[:, None] + DIRECTIONS[:, 1]
        inside = (near_y >= 0) & (near_y < height) & (near_x >= 0) & (near_x < width)
        #: int32[cells, 4]: the neighbour in each direction, or -1.
        self.neighbour = np.where(inside, near_y * width + near_x, -1).astype(np.int32)

        # Symmetry s flips x if s & 1, flips y if s & 2, and then swaps the axes if s & 4.
        cell_images, direction_images = [], []
        for s in range(8 if height == width else 4):
            new_y, new_x = (height - 1 - y if s & 2 else y), (width - 1 - x if s & 1 else x)
            turned = DIRECTIONS * [-1 if s & 2 else 1, -1 if s & 1 else 1]
            if s & 4:
                new_y, new_x, turned = new_x, new_y, turned[:, ::-1]
            cell_images.append(new_y * width + new_x)
            direction_images.append([DIRECTIONS.tolist().index(d) for d in turned.tolist()])
        #: int32[symmetries, cells] and int32[symmetries, 4]: where each goes, and comes from.
        self.cell_image = np.array(cell_images, np.int32)
        self.cell_source = np.argsort(self.cell_image, axis=1).astype(np.int32)
        self.direction_image = np.array(direction_images, np.int32)

    def pack(self, cells: Array) -> Array:
        """bool[..., cells] to a bitboard."""
        padding = [(0, 0)] * (cells.ndim - 1) + [(0, self.words * self._word_bits - self.cells)]
        bits = jnp.pad(cells, padding).reshape(*cells.shape[:-1], self.words, self._word_bits)
        return jnp.sum(bits.astype(jnp.uint32) << self._shifts, axis=-1, dtype=jnp.uint32)

    def unpack(self, board: Array) -> Array:
        """A bitboard to bool[..., cells]."""
        bits = (board[..., None] >> self._shifts) & 1
        return bits.reshape(*board.shape[:-1], -1)[..., : self.cells].astype(bool)

    def single(self, cell: Array) -> Array:
        """The bitboard of one cell. It is empty for -1."""
        offset = cell[..., None] - np.arange(self.words, dtype=np.int32) * self._word_bits
        in_word = (offset >= 0) & (offset < self._word_bits)
        return jnp.where(in_word, jnp.uint32(1) << offset.astype(jnp.uint32), 0)

    def contains(self, board: Array, cell: Array) -> Array:
        """bool[U, K]: whether each of U bitboards holds each of K cells."""
        word = jax.lax.div(cell, self._word_bits)
        bits = board[:, :1]
        for number in range(1, self.words):
            bits = jnp.where(word == number, board[:, number, None], bits)
        return (bits >> (cell - word * self._word_bits).astype(jnp.uint32)) & 1 == 1

    def adjacent(self, board: Array) -> Array:
        """The cells next to any cell of the set. Bits past the last row may be set."""
        sideways = ((board << 1) & self._not_west_edge) | ((board >> 1) & self._not_east_edge)
        vertical = ((board << self.width) & self._all) | (board >> self.width)
        if self.words == 1:
            return sideways | vertical
        last_row = self._word_bits - self.width
        none = jnp.zeros_like(board[..., :1])
        from_above = jnp.concatenate([none, board[..., :-1]], axis=-1) >> last_row
        from_below = (jnp.concatenate([board[..., 1:], none], axis=-1) << last_row) & self._all
        return sideways | vertical | from_above | from_below

    def neighbours(self, cell: Array) -> Array:
        """int32[..., 4]: the cells east, north, west and south of a cell, or -1."""
        return look_up(self.neighbour, cell)

    def distance(self, first: Array, second: Array) -> Array:
        """The Manhattan distance. The arguments broadcast."""
        y1, y2 = jax.lax.div(first, self.width), jax.lax.div(second, self.width)
        return jnp.abs(y1 - y2) + jnp.abs(first - second - (y1 - y2) * self.width)


@functools.cache
def grid_of(height: int, width: int) -> Grid:
    """The one `Grid` of this size."""
    return Grid(height, width)
