"""Draws fair maps inside jit. Published results rest on these draws, so they are frozen.

Terrain and armies are the same after a half turn of the board. The first strike would then decide
most games, so only some of Red's units may act on the first turn.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.tactics import rules, units
from envs_jax.tactics.state import Army, TacticsState

#: A map's family is the sum of the terrain codes of half of it, modulo 8. No flip or turn of the
#: board changes that, so augmentation cannot carry a held-out map into training.
FAMILIES = {"train": (2, 3, 4, 5, 6, 7), "validation": (1,), "test": (0,)}
_HOME_ROWS = 2
_LEAST_HP, _HP_ODDS = 6, (0.125, 0.125, 0.125, 0.125, 0.5)
_TERRAIN_ODDS = (0.06, 0.42, 0.06, 0.18, 0.10, 0.12, 0.06)


class Recipe(NamedTuple):
    """What varies with the size of the map."""

    fewest_units: int
    army_size_odds: tuple[float, ...]  # for the fewest units a side, one more, ...
    kind_odds: tuple[float, ...]
    first_turn_odds: tuple[float, ...]  # that 1, 2, ... of Red's units start ready
    turn_limit: int

    @property
    def most_units(self) -> int:
        return self.fewest_units + len(self.army_size_odds) - 1


RECIPES = {
    6: Recipe(2, (0.2, 0.8), (0.03, 0.06, 0.25, 0.20, 0.13, 0.33), (1.0,), 16),
    8: Recipe(4, (0.15, 0.3, 0.55), (0.08, 0.10, 0.22, 0.18, 0.14, 0.28), (0.0, 1.0), 16),
}


def family(terrain: Array) -> Array:
    return terrain.astype(jnp.int32).sum() // 2 % 8


@functools.partial(jax.jit, static_argnums=0)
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


def _choose(odds: Array | tuple[float, ...], draws: Array) -> Array:
    """Turns uniform draws into indices with the given odds."""
    edges = jnp.cumsum(jnp.asarray(odds))
    return jnp.sum(draws[..., None] * edges[-1] >= edges[:-1], axis=-1)


def _draw_army(size: int, recipe: Recipe, key: Array) -> tuple[Army, Array]:
    """Returns Red's army, and which of its units act on the first turn."""
    slots, slot = recipe.most_units, np.arange(recipe.most_units)
    # One draw for everything, since each call of the generator is slow to compile.
    draws = jax.random.uniform(key, (2 + 2 * slots + _HOME_ROWS * size,))
    kinds, hps, places = jnp.split(draws[2:], [slots, 2 * slots])
    present = slot < recipe.fewest_units + _choose(recipe.army_size_odds, draws[0])
    kind = _choose(recipe.kind_odds, kinds)
    # Planes that nothing can hurt make draws, so an army with planes has an anti-air tank.
    lacks_flak = jnp.any(present & (kind <= units.ATTACKER)) & ~jnp.any(
        present & (kind == units.ANTIAIR)
    )
    last_on_ground = jnp.argmax(present * (1 + slot + slots * (kind > units.ATTACKER)))
    kind = jnp.where(lacks_flak & (slot == last_on_ground), units.ANTIAIR, kind)
    hp = (_LEAST_HP + _choose(_HP_ODDS, hps)) * present
    cell = jnp.argsort(places)[:slots]
    ready = _choose(recipe.first_turn_odds, draws[1]) >= slot
    return Army(kind, cell, hp, jnp.zeros(slots, bool), jnp.zeros(slots, jnp.uint32)), ready


def _draw_terrain(size: int, red: Army, key: Array) -> Array:
    climate, cells = jnp.split(jax.random.uniform(key, (7 + size * size // 2,)), [7])
    # Each map has its own mix: some are open, some wooded, some cut up by water and walls.
    half = _choose(np.array(_TERRAIN_ODDS) * (0.25 + 1.5 * climate), cells)
    stands = (red.cell[:, None] == np.arange(half.size)) & (red.hp > 0)[:, None]
    stops_tracks = units.pick(units.ENTRY_COST[units.TRACKS], half) == 0
    half = jnp.where(stands.any(axis=0) & stops_tracks, units.PLAIN, half)
    return jnp.concatenate([half, half[::-1]]).reshape(size, size).astype(jnp.int8)
