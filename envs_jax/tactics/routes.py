"""Distances on foot, on tracks and by air, round the terrain that each cannot enter."""

import jax
import jax.numpy as jnp
from jax import Array

from envs_jax.tactics import units
from envs_jax.tactics.state import Army, TacticsState

#: Longer ways, and cells with no way at all, count as this many steps.
FAR = 63
_BITS = FAR.bit_length()


def steps_to(state: TacticsState, army: Army) -> Array:
    """int8[gait, cells]: the steps to an army's nearest unit. Only terrain is in the way."""
    grid, terrain = state.grid, state.terrain.reshape(-1)
    passable = grid.pack(jnp.stack([units.pick(cost > 0, terrain) for cost in units.ENTRY_COST]))
    units_at = grid.single(jnp.where(army.hp > 0, army.cell, -1)).sum(axis=0, dtype=jnp.uint32)
    places = jnp.arange(_BITS)[:, None, None]

    # Each binary digit of the distance is a bitboard, so the loop never leaves bitboards.
    def spread(carry: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        steps, rim, reached, digits = carry
        rim = grid.adjacent(rim) & passable & ~reached
        return steps + 1, rim, reached | rim, digits | jnp.where((steps >> places) & 1, rim, 0)

    start = jnp.broadcast_to(units_at, passable.shape)
    _, _, reached, digits = jax.lax.while_loop(
        lambda carry: (carry[0] < FAR) & carry[1].any(),
        spread,
        (jnp.int32(1), start, start, jnp.zeros((_BITS, *start.shape), jnp.uint32)),
    )
    return sum(
        (grid.unpack(d | ~reached).astype(jnp.int8) << n for n, d in enumerate(digits)), jnp.int8(0)
    )
