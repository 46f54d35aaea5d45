"""A position of Xiangqi."""

import jax.numpy as jnp
from jax import Array

from envs_jax.core import State
from envs_jax.xiangqi.history import History


class XiangqiState(State):
    """Points are as the mover sees them (see `points.py`), and pairs put the mover first."""

    pieces: Array  # uint8[2, 16]: the point of each piece of `tables.KINDS`
    legal: Array  # bool[119]; kept, because finding a mate has already paid for it
    in_check: Array  # bool[]
    last_move: Array  # uint8[2]: origin and target, or NOWHERE
    ply: Array  # int32[]: 0 before Red's first move
    quiet_plies: Array  # int32[], since the last capture
    counted_plies: Array  # int32[]: those of them that count towards the move limit
    checks: Array  # int32[2], given since the last capture
    history: History

    @property
    def points(self) -> Array:
        """`pieces`, wide enough for arithmetic."""
        return self.pieces.astype(jnp.int32)
