"""Draws fair maps inside jit. Published results rest on these draws, so they are frozen.

Terrain and armies are the same after a half turn of the board. The first strike would then decide
most games, so only some of Red's units may act on the first turn.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.tactics import rules, units
from envs_jax.tactics.rules import Army, TacticsState

#: A map's family is the sum of the terrain codes of half of it, modulo 8. No flip or turn of the
#: board changes that, so augmentation cannot carry a held-out map into training.
FAMILIES = {"train": (2, 3, 4, 5, 6, 7), "validation": (1,), "test": (0,)}
_HOME_ROWS = 2
_TERRAIN_ODDS = (0.06, 0.42, 0.06, 0.18, 0.10, 0.12, 0.06)


class Recipe(NamedTuple):
    """What varies with the size of the map."""

    fewest_units: int
    most_units: int
    kind_odds: tuple[float, ...]
    first_turn_units: tuple[float, ...]  # the odds that 1, 2, ... of Red's units start ready
    turn_limit: int


RECIPES = {
    6: Recipe(2, 3, (0.03, 0.06, 0.25, 0.20, 0.13, 0.33), (1.0,), 16),
    8: Recipe(4, 6, (0.08, 0.10, 0.22, 0.18, 0.14, 0.28), (0.0, 1.0), 16),
}


def family(terrain: Array) -> Array:
    """The family number of a generated map."""
    return terrain.astype(jnp.int32).sum() // 2 % 8


def generate(size: int, wanted: Array, key: Array) -> TacticsState:
    """Draws a map of one of the families marked in `wanted`, bool[8]."""
    recipe = RECIPES[size]
    army_key, terrain_key = jax.random.split(key)
    red, ready = _draw_army(size, recipe, army_key)
    _, terrain = jax.lax.while_loop(
        lambda drawn: (drawn[0] == 0) | ~wanted[family(drawn[1])],
        lambda drawn: (
            drawn[0] + 1,
            _draw_terrain(size, red, jax.random.fold_in(terrain_key, drawn[0])),
        ),
        (0, jnp.zeros((size, size), jnp.int8)),
    )
    blue = red._replace(cell=size * size - 1 - red.cell)
    armies = jax.tree.map(lambda r, b: jnp.stack([r, b]), red._replace(acted=~ready), blue)
    file_order = jnp.arange(2 * recipe.most_units, dtype=jnp.int8).reshape(2, -1)
    zero = jnp.int32(0)
    return rules.start(terrain, armies, file_order, zero, jnp.int32(recipe.turn_limit), zero)


def _draw_army(size: int, recipe: Recipe, key: Array) -> tuple[Army, Array]:
    """Returns Red's army, and which of its units act on the first turn."""
    keys = jax.random.split(key, 6)
    slots = recipe.most_units
    # The larger of two draws, for small armies leave little to decide.
    count = jax.random.randint(keys[0], (2,), recipe.fewest_units, slots + 1).max()
    present = np.arange(slots) < count
    kind = jax.random.choice(keys[1], 6, (slots,), p=jnp.array(recipe.kind_odds))
    # Planes that nothing can hurt make draws, so an army with planes has an anti-air tank.
    has_planes = jnp.any(present & (kind <= units.ATTACKER))
    has_flak = jnp.any(present & (kind == units.ANTIAIR))
    last_ground = jnp.argmax(present * (1 + np.arange(slots) + slots * (kind > units.ATTACKER)))
    kind = jnp.where(
        has_planes & ~has_flak & (np.arange(slots) == last_ground), units.ANTIAIR, kind
    )
    hp = jnp.minimum(jax.random.randint(keys[2], (slots,), 6, 14), units.FULL_HP) * present
    cell = jax.random.permutation(keys[3], _HOME_ROWS * size)[:slots]
    odds = jnp.array(recipe.first_turn_units)
    ready = np.arange(slots) <= jax.random.choice(keys[4], odds.size, p=odds)
    return Army(kind, cell, hp, jnp.zeros(slots, bool), jnp.zeros(slots, jnp.uint32)), ready


def _draw_terrain(size: int, red: Army, key: Array) -> Array:
    climate_key, cells_key = jax.random.split(key)
    # Each map has its own mix: some are open, some wooded, some cut up by water and walls.
    odds = jnp.array(_TERRAIN_ODDS) * jax.random.uniform(
        climate_key, (7,), minval=0.25, maxval=1.75
    )
    half = jax.random.choice(cells_key, 7, (size * size // 2,), p=odds / odds.sum())
    under_unit = jnp.any(
        (red.cell[:, None] == np.arange(half.size)) & (red.hp > 0)[:, None], axis=0
    )
    stops_tracks = units.look_up(units.ENTRY_COST[units.TRACKS], half) == 0
    half = jnp.where(under_unit & stops_tracks, units.PLAIN, half)
    return jnp.concatenate([half, half[::-1]]).reshape(size, size).astype(jnp.int8)
