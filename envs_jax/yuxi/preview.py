"""What each of the mover's decisions would do at once, as features for the policy.

It estimates a card's own play effects in wave 1, each taken alone. Other units' reactions, later
waves and weather are left to the network.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.backend import barrier
from envs_jax.core import Actions
from envs_jax.yuxi import effects, grid, piles
from envs_jax.yuxi.cards import MAX_COUNTER, MAX_MULTIPLIER, Operation, Trigger, Weather
from envs_jax.yuxi.features import POINT_SCALE
from envs_jax.yuxi.observation import CHOSEN_ROW
from envs_jax.yuxi.rules import (
    Rules,
    ends_regardless,
    expected_result,
    has_passed,
    positions,
)
from envs_jax.yuxi.state import (
    END_TURN,
    EXCHANGE_DEPTH,
    FIRST_CELL,
    FIRST_SWAP,
    HAND_LIMIT,
    Cells,
    YuxiState,
)
from envs_jax.yuxi.tables import Printed, Tables, look_up

#: A hand card, the end of the turn, a position, and an exchange at each depth.
NUM_KINDS = 3 + EXCHANGE_DEPTH
_NEVER = -(2**15)


class Swing(NamedTuple):
    """What playing each hand card at each cell does. Each field is int32[7, cells]."""

    mine: Array  # the change in the mover's score
    theirs: Array
    removed: Array  # units that leave the board
    reached: Array  # targets: allies less enemies
    acting: Array  # effects that have a target


def swings(rules: Rules, tables: Tables, state: YuxiState) -> Swing:
    """Estimates every play of the mover's hand. Axes are [effect, hand slot, origin]."""
    cells, mover = state.cells, state.current_player
    size = len(cells.card)
    printed = look_up(tables.printed, cells.card)
    hand = piles.of_player(state.hands, mover)
    card = look_up(tables.printed, hand[:, None])
    effect = look_up(tables.effects, hand[:, None], np.arange(2)[:, None, None])

    origin = np.arange(size, dtype=np.int32)
    zero = jnp.zeros((), jnp.int32)
    entering = Cells(hand, mover, card.points, card.armor, zero, zero, zero, zero, cells.weather)
    placed = card.is_unit << origin
    before = effects.survey(cells, printed, cells.occupied)
    seen = effects.Survey(
        occupied=before.occupied | placed,
        second_camp=before.second_camp | placed * mover,
        fog=before.fog,
        bare_roles=before.bare_roles,
        point_bits=tuple(
            ones | placed * (card.points >> k & 1) for k, ones in enumerate(before.point_bits)
        ),
        lead=before.lead + entering.worth(card) * (1 - 2 * mover),
    )

    def titled(title: Array) -> Array:
        others = grid.pack(printed.titles & title[..., None] != 0)
        return others | placed * (card.titles & title != 0)

    source = effects.Source(jnp.asarray(origin), mover, zero, cells.weather)
    targets, amount = effects.read(rules.board, effect, source, seen, titled, 1 << source.origin)
    frozen = (card.is_unit == 1) & entering.asleep
    targets = jnp.where((effect.trigger == Trigger.PLAY.value) & ~frozen, targets, 0)

    amount, targets = barrier([jnp.broadcast_to(x, targets.shape) for x in (amount, targets)])

    # From one origin to the next only the multiplier changes, so each unit is struck once for each
    # multiplier. These axes are [multiplier, effect, hand slot, unit].
    amounts = effect.amount * np.arange(MAX_MULTIPLIER + 1, dtype=np.int32)[:, None, None, None]
    change, gain, leaves = _strike(effect.operation, amounts, cells, printed)
    is_mine = cells.camp == mover
    blows = cells.occupied * _pack(gain + is_mine * change, ~is_mine * change, leaves)

    def blow(cell: int) -> Array:
        found = blows[0, ..., cell, None]
        for times in range(1, MAX_MULTIPLIER + 1):
            found = jnp.where(amount == amounts[times], blows[times, ..., cell, None], found)
        return jnp.where(targets & 1 << cell != 0, found, 0)

    total = barrier(functools.reduce(jnp.add, map(blow, range(size))))
    change, _, leaves = _strike(effect.operation, amount, entering, card)
    total += jnp.where(targets & placed != 0, _pack(change, zero, leaves), 0)
    mine, theirs, removed = _unpack(total[0] + total[1])

    allies = seen.occupied & jnp.where(mover == 1, seen.second_camp, ~seen.second_camp)
    reached = grid.count(targets & allies) - grid.count(targets & seen.occupied & ~allies)
    acts = (targets != 0).astype(jnp.int32)
    return Swing(
        mine + entering.worth(card), theirs, removed, reached[0] + reached[1], acts[0] + acts[1]
    )


def _strike(
    operation: Array, amount: Array, unit: Cells, printed: Printed
) -> tuple[Array, Array, Array]:
    """Returns the change in a target's worth, the source's gain, and whether the target leaves."""
    damage = amount + ((amount > 0) & (unit.weather == Weather.THUNDER.value))
    shatters = printed.brittle == 1
    fatal = {
        Operation.DAMAGE: damage >= unit.armor + jnp.where(shatters, 0, unit.points),
        Operation.ARMOR: shatters & (unit.armor + amount <= 0),
    }
    leaves = effects.case(operation, fatal, operation == Operation.EAT.value)
    stolen, value = jnp.minimum(unit.money, amount), unit.point_value(printed)
    changes = {
        Operation.DAMAGE: jnp.minimum(unit.armor - damage, 0) * value,
        Operation.BOOST: amount * value,
        Operation.MONEY: jnp.minimum(amount, MAX_COUNTER - unit.money),
        Operation.STEAL: -stolen,
    }
    gains = {Operation.EAT: unit.points * (1 + printed.tasty), Operation.STEAL: stolen}
    change = jnp.where(leaves, -unit.worth(printed), effects.case(operation, changes, 0))
    return change, effects.case(operation, gains, 0), leaves


def _pack(mine: Array, theirs: Array, removed: Array) -> Array:
    """Puts three sums in one word, so that one pass over the targets adds them all."""
    return (mine << 19) + (theirs << 6) + removed


def _unpack(word: Array) -> tuple[Array, Array, Array]:
    mine = (word + (1 << 18)) >> 19
    return mine, (word - (mine << 19)) >> 6, word & 63


def describe(rules: Rules, tables: Tables, state: YuxiState, actions: Array) -> Actions:
    """Describes int32[K] actions. A hand card has the features of its best position."""
    cells, mover = state.cells, state.current_player
    size = len(cells.card)
    hand = piles.of_player(state.hands, mover)
    is_card, is_end, is_cell = actions < END_TURN, actions == END_TURN, actions >= FIRST_CELL
    swapped, depth = jnp.divmod(actions - FIRST_SWAP, EXCHANGE_DEPTH)
    slot = jnp.select([is_card, is_cell], [actions, state.chosen], swapped).clip(0, HAND_LIMIT - 1)
    cell = jnp.where(is_cell, actions - FIRST_CELL, -1)

    swing = swings(rules, tables, state)
    legal = grid.unpack(positions(tables, state, hand), size)
    # Ties are broken by the features themselves, so that mirrored positions are described alike.
    merit = (swing.mine - swing.theirs).clip(-255, 255)
    for field, width in zip(swing[1:], (9, 5, 6, 2), strict=True):
        offset = 1 << width - 1 if width in (9, 6) else 0
        merit = (merit << width) + (field + offset).clip(0, (1 << width) - 1)
    merit = barrier(jnp.where(legal, merit, _NEVER << 16))
    best = merit.max(axis=1)
    word = jnp.where(is_cell, merit[slot, cell], best[slot])
    playable = ~is_end & (word != _NEVER << 16)
    net, theirs = playable * (word >> 22), playable * ((word >> 13 & 511) - 256)
    removed, reached = playable * (word >> 8 & 31), playable * ((word >> 2 & 63) - 32)
    acting = playable * (word & 3)
    shortfall = jnp.where(is_cell, best[slot], best.max()) >> 22
    shortfall = jnp.maximum(shortfall, jnp.where(is_cell, net, 0)) - net

    printed = look_up(tables.printed, cells.card)
    lead = jnp.sum(cells.worth(printed) * jnp.where(cells.camp == mover, 1, -1))
    card = jax.tree.map(lambda field: field[slot], look_up(tables.printed, hand))
    empty = jnp.sum(~cells.occupied) - playable * card.is_unit + removed
    closes = (empty == 0) | ends_regardless(rules, state, is_end & has_passed(state))
    result = expected_result(lead + net, state.die_sign * (1 - 2 * mover))
    features = [
        (net + theirs) / POINT_SCALE,
        theirs / POINT_SCALE,
        net / POINT_SCALE,
        jnp.minimum(shortfall / POINT_SCALE, 3),
        shortfall == 0,
        removed,
        reached / 2,
        acting,
        playable * card.quick,
        closes,
        closes * result,
    ]
    return Actions(
        number=actions,
        kind=jnp.select([is_card, is_end, is_cell], [0, 1, 2], 3 + depth),
        destination=cell,
        item=jnp.select([is_end, is_cell], [-1, CHOSEN_ROW], slot),
        features=jnp.column_stack(features).astype(jnp.float32).clip(-6, 6),
    )
