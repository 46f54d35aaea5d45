"""The numbers of the game: unit types, terrain and the damage formula."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

FIGHTER, ATTACKER, PANZER, CANNON, ANTIAIR, INFANTRY = range(6)
UNIT_NAMES = ("fighter", "attacker", "panzer", "cannon", "antiair", "infantry")
UNIT_LETTERS = "FAPURI"
MOVE_POINTS = np.array([9, 7, 6, 5, 6, 3], np.int32)
FULL_HP = 10

# The row attacks the column.
POWER = np.array(
    [
        [55, 65, 0, 0, 0, 0],
        [0, 0, 105, 105, 85, 115],
        [0, 0, 55, 70, 75, 75],
        [0, 0, 60, 75, 65, 90],
        [70, 70, 15, 50, 45, 105],
        [0, 0, 5, 10, 3, 55],
    ],
    np.int32,
)
# The same table, as [half of a row, attacker] with a byte an entry.
_POWER_WORDS = (POWER.reshape(6, 2, 3) << np.array([0, 8, 16])).sum(axis=2, dtype=np.int32).T

WALL, PLAIN, SEA, FOREST, MOUNTAIN, ROAD, FORTRESS = range(7)
TERRAIN_NAMES = ("wall", "plain", "sea", "forest", "mountain", "road", "fortress")
DEFENCE = np.array([0, 1, 0, 3, 4, 0, 4], np.int32)

# Entry cost by way of moving and terrain. 0 is impassable.
AIR, TRACKS, FOOT = range(3)
GAIT = np.array([AIR, AIR, TRACKS, TRACKS, TRACKS, FOOT], np.int32)
ENTRY_COST = np.array(
    [[0, 1, 1, 1, 1, 1, 1], [0, 1, 0, 2, 0, 1, 1], [0, 1, 0, 1, 2, 1, 1]], np.int32
)


def look_up(table: np.ndarray, *index: ArrayLike) -> Array:
    """Indexes a NumPy table with traced indices."""
    return jnp.asarray(table).at[index].get(mode="clip")


def pick(values: Array | np.ndarray, index: Array) -> Array:
    """`values[index]` for a few values. Unlike a gather, a chain of selects is vectorised."""
    picked = jnp.broadcast_to(values[0], jnp.broadcast_shapes(index.shape, values.shape[1:]))
    for number in range(1, len(values)):
        picked = jnp.where(index == number, values[number], picked)
    return picked


def power(kind: Array, target_kind: Array) -> Array:
    """The attack power of one type against another. The arguments broadcast."""
    word = jnp.where(target_kind < 3, pick(_POWER_WORDS[0], kind), pick(_POWER_WORDS[1], kind))
    return (word >> (8 * jnp.where(target_kind < 3, target_kind, target_kind - 3))) & 0xFF


def defence(kind: Array, terrain: Array) -> Array:
    """The defence of a unit on a terrain. Planes have none."""
    return jnp.where(kind <= ATTACKER, 0, pick(DEFENCE, terrain))


@jax.jit(inline=True)
def hit(kind: Array, hp: Array, target_kind: Array, target_hp: Array, cover: Array) -> Array:
    """The HP that one blow takes from a target whose defence is `cover`."""
    # CPUs do not vectorise integer division. The half keeps the floor exact for every allowed HP.
    quotient = (power(kind, target_kind) * hp + 70.5) / (100 + cover * target_hp)
    return jnp.minimum(target_hp, quotient.astype(jnp.int32))


def fight(
    kind: Array, hp: Array, terrain: Array, foe_kind: Array, foe_hp: Array, foe_terrain: Array
) -> tuple[Array, Array]:
    """Returns the damage of an attack and of its counter-attack. The arguments broadcast."""
    damage = hit(kind, hp, foe_kind, foe_hp, defence(foe_kind, foe_terrain))
    return damage, counter(kind, hp, defence(kind, terrain), foe_kind, foe_hp - damage)


def counter(kind: Array, hp: Array, cover: Array, foe_kind: Array, foe_hp_left: Array) -> Array:
    """The damage that an attacker takes in return."""
    strikes_back = (foe_hp_left > 0) & (kind != CANNON) & (foe_kind != CANNON)
    return jnp.where(strikes_back, hit(foe_kind, foe_hp_left, kind, hp, cover), 0)
