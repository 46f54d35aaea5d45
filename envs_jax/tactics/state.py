"""A position of the tactics game."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from envs_jax.core import State
from envs_jax.tactics.grid import Grid, grid_of

NO_UNIT = -1
SIDE_NAMES = ("Red", "Blue")


class Army(NamedTuple):
    """Units in slots, in the map file's order. Every field is [U], or [2, U] for both sides."""

    kind: Array  # int32
    cell: Array  # int32
    hp: Array  # int32; 0 for an empty slot
    acted: Array  # bool
    reach: Array  # uint32[..., words]: the cells where it could end a move

    @property
    def ready(self) -> Array:
        return (self.hp > 0) & ~self.acted


class TacticsState(State):
    """A position. Player 0 is Red."""

    terrain: Array  # int8[H, W], without the border
    armies: Army  # [2, U]
    file_order: Array  # int8[2, U]: each unit's place among the map file's units
    selected: Array  # int32[]: the slot of the unit about to act, or NO_UNIT
    turn: Array  # int32[]
    turn_limit: Array  # int32[]
    hp_threshold: Array  # int32[]

    @property
    def grid(self) -> Grid:
        return grid_of(*self.terrain.shape[-2:])

    @property
    def slots(self) -> int:
        return self.armies.hp.shape[-1]

    def army(self, player: Array) -> Army:
        return jax.tree.map(lambda both: jnp.where(player == 0, both[0], both[1]), self.armies)

    def terrain_at(self, cell: Array) -> Array:
        return self.terrain.reshape(-1).at[cell].get(mode="clip").astype(jnp.int32)
