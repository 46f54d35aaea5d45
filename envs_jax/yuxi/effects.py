"""Reading an effect: its condition, its amount and its targets.

Everything here is elementwise on bitboards, so the same code reads one effect in a chain, or every
card of a hand at every cell.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.yuxi import grid
from envs_jax.yuxi.cards import (
    MAX_MULTIPLIER,
    MAX_POINTS,
    Area,
    Board,
    Condition,
    Multiplier,
    Operation,
    Pick,
    Side,
    Weather,
)
from envs_jax.yuxi.state import Cells
from envs_jax.yuxi.tables import Printed, Rows

POINT_BITS = MAX_POINTS.bit_length()


class Survey(NamedTuple):
    """The snapshot that a wave reads, as bitboards."""

    occupied: Array
    second_camp: Array  # player 1's units
    fog: Array
    bare_roles: Array  # roles without armor
    point_bits: tuple[Array, ...]  # entry k: the units whose points have bit k set
    lead: Array  # player 0's score less player 1's; not a bitboard


class Source(NamedTuple):
    """The unit or spell that an effect belongs to."""

    origin: Array  # a cell
    owner: Array
    money: Array
    weather: Array  # at the origin


def survey(cells: Cells, printed: Printed, present: Array) -> Survey:
    """Takes the snapshot of the units that are `present`, bool[cells]."""
    flags = [
        present,
        present & (cells.camp == 1),
        cells.weather == Weather.FOG.value,
        present & (printed.is_role == 1) & (cells.armor == 0),
    ]
    # One word a cell, transposed in one go into one bitboard a bit.
    word = cells.points + sum(
        flag.astype(jnp.int32) << POINT_BITS + k for k, flag in enumerate(flags)
    )
    bits = 1 << np.arange(POINT_BITS + len(flags), dtype=np.int32)
    boards = tuple(grid.pack(word & bits[:, None] != 0))
    occupied, second_camp, fog, bare_roles = boards[POINT_BITS:]
    lead = jnp.sum(present * cells.worth(printed) * (1 - 2 * cells.camp))
    return Survey(occupied, second_camp, fog, bare_roles, boards[:POINT_BITS], lead)


def read(
    board: Board,
    effect: Rows,
    source: Source,
    seen: Survey,
    titled: Callable[[Array], Array],
    played: Array,
) -> tuple[Array, Array]:
    """Returns a triggered effect's targets, a bitboard, and its amount.

    Both are 0 if the condition fails. The targets of a weather effect are cells, not units.
    `titled` gives the bitboard of a title's bit, and `played` is that of the cell just chosen.
    """
    allies = seen.occupied & jnp.where(source.owner == 1, seen.second_camp, ~seen.second_camp)
    enemies = seen.occupied & ~allies
    ring = grid.area_cells(board, Area.RING.value, source.origin, played)

    holds = case(
        effect.condition,
        {
            Condition.WEATHER: source.weather == effect.condition_weather,
            Condition.ALLIES: grid.count(ring & allies & titled(effect.condition_title))
            >= effect.condition_count,
            Condition.ENEMIES: grid.count(ring & enemies) >= effect.condition_count,
            Condition.MONEY: source.money >= effect.condition_count,
            Condition.BEHIND: seen.lead * (1 - 2 * source.owner) < 0,
        },
        True,
    )
    multiplier = case(
        effect.multiplier,
        {
            Multiplier.ALLIES: grid.count(ring & allies & titled(effect.multiplier_title)),
            Multiplier.MONEY: source.money,
        },
        1,
    )
    amount = effect.amount * jnp.minimum(multiplier, MAX_MULTIPLIER)

    area = grid.area_cells(board, effect.area, source.origin, played)
    others = ~jnp.left_shift(1, source.origin)
    units = area & case(effect.side, {Side.ALLY: allies, Side.ENEMY: enemies}, seen.occupied)
    units &= jnp.where(effect.title == 0, -1, titled(effect.title))
    edible = others & seen.bare_roles & ~_with_more_points(seen, amount)
    units &= case(effect.operation, {Operation.EAT: edible}, -1)
    picked = _extremes(seen, units & ~(enemies & seen.fog), effect.pick == Pick.STRONGEST.value)
    units = jnp.where(effect.pick == Pick.ALL.value, units, picked)
    targets = case(
        effect.operation, {Operation.WEATHER: area, Operation.STEAL: units & others}, units
    )
    return jnp.where(holds, targets, 0), jnp.where(holds, amount, 0)


def case(value: Array, branches: Mapping[Any, Array | int], default: Array | int) -> Array:
    """Selects, element by element, the branch whose key equals `value`."""
    result = jnp.asarray(default)
    for key, branch in branches.items():
        result = jnp.where(value == int(key), branch, result)
    return result


def _with_more_points(seen: Survey, limit: Array) -> Array:
    """The cells with more than `limit` points, compared from the lowest bit up."""
    more = jnp.zeros((), jnp.int32)
    for k, ones in enumerate(seen.point_bits):
        more = jnp.where(limit & (1 << k) != 0, ones & more, ones | more)
    return more


def _extremes(seen: Survey, units: Array, strongest: Array) -> Array:
    """The strongest or weakest of some units, narrowed from the top bit of their points down."""
    for ones in reversed(seen.point_bits):
        better = units & jnp.where(strongest, ones, ~ones)
        units = jnp.where(better != 0, better, units)
    return units
