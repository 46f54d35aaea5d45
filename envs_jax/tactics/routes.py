"""Distances on foot, on tracks and by air, round the terrain that each cannot enter."""

from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.backend import choose
from envs_jax.tactics import units
from envs_jax.tactics.grid import Grid
from envs_jax.tactics.state import Army, TacticsState
from envs_jax.tactics.units import pick

#: Longer ways, and cells with no way at all, count as this many steps.
FAR = 63
_BITS = FAR.bit_length()


class _Flood(NamedTuple):
    steps: Array
    rim: Array  # the cells at that distance
    reached: Array
    digits: Array


def distances(state: TacticsState, army: Army) -> Array:
    """uint32[digit, gait, words]: each cell's steps to an army's nearest unit, for `steps_from`.

    Only terrain is in the way. Each binary digit of the distance is a bitboard.
    """
    grid, terrain = state.grid, state.terrain.reshape(-1)
    passable = grid.pack(jnp.stack([pick(cost > 0, terrain) for cost in units.ENTRY_COST]))
    units_at = grid.single(jnp.where(army.hp > 0, army.cell, -1)).sum(axis=0, dtype=jnp.uint32)
    places = jnp.arange(_BITS)[:, None, None]

    def spread(flood: _Flood) -> _Flood:
        steps, rim = flood.steps + 1, grid.adjacent(flood.rim) & passable & ~flood.reached
        digits = flood.digits | jnp.where((steps >> places) & 1, rim, 0)
        return _Flood(steps, rim, flood.reached | rim, digits)

    sources = jnp.broadcast_to(units_at, passable.shape)
    start = _Flood(jnp.int32(0), sources, sources, jnp.zeros((_BITS, *sources.shape), jnp.uint32))
    most = min(FAR, grid.cells) - 1

    def until_dry() -> _Flood:
        return jax.lax.while_loop(lambda f: (f.steps < most) & f.rim.any(), spread, start)

    def to_the_limit() -> _Flood:
        # An accelerator would wait for the host at each turn of a loop that may end early.
        last: _Flood = jax.lax.fori_loop(0, most, lambda _, f: spread(f), start)
        return last

    flood = choose(cpu=until_dry, accelerator=to_the_limit)()
    return flood.digits | ~flood.reached


def steps_from(grid: Grid, digits: Array, kind: Array, cell: Array) -> Array:
    """int32[K]: the `distances` of K cells, each for a unit of its own kind."""
    bits = grid.contains(digits.reshape(-1, grid.words), cell).reshape(_BITS, -1, len(cell))
    by_gait = bits.astype(jnp.int32) << np.arange(_BITS, dtype=np.int32)[:, None, None]
    return pick(reduce(jnp.add, by_gait), pick(units.GAIT, kind))
