"""The chain of three waves that follows a played card or the end of a turn."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from envs_jax.backend import barrier, choose
from envs_jax.yuxi import effects, grid
from envs_jax.yuxi.cards import (
    MAX_COUNTER,
    MAX_POINTS,
    Area,
    Board,
    Operation,
    Trigger,
    Weather,
)
from envs_jax.yuxi.state import Cells
from envs_jax.yuxi.tables import NO_CARD, Printed, Tables, look_up

WAVES = 3
_OPERATIONS = np.arange(Operation.DRAW, dtype=np.int32)[:, None]
_IS_WEATHER = np.equal(_OPERATIONS, Operation.WEATHER.value)


class Event(NamedTuple):
    """What starts a chain. If no card is played and no turn ends, the chain changes nothing."""

    player: Array  # int32[]
    card: Array  # int32[]: the card being played, or NO_CARD
    cell: Array  # int32[]: its position
    ends_turn: Array  # bool[]


class Wave(NamedTuple):
    """One wave, effect by effect. Effect `slot * (cells + 1) + bit` is that of a `Trace`'s bit."""

    before: Cells  # a full charge that fires is already spent
    changes: Array  # int16[effects, operations on cells, cells], before any is held to its range
    draws: Array  # int32[effects, 2]: the cards that each player may draw
    after: Cells  # units that have left keep their counters
    present: Array  # bool[cells], after the wave


class Trace(NamedTuple):
    """What a chain did. In its bitboards, one for each effect slot, the last bit is the spell."""

    played: Array  # int32[]: the card, or NO_CARD
    sources: Array  # int32[cells + 1]: the card behind each bit, or NO_CARD
    acted: Array  # int32[2]: effects that drew a card or had something to do to a target
    cut_off: Array  # int32[2]: effects that a fourth wave would have triggered
    waves: Wave | None = None  # stacked; only of a chain that is `itemized`


class _Totals(NamedTuple):
    """What the effects of one wave add up to."""

    by_operation: Array  # int16[operations on cells, cells]; weather holds its number plus 1
    draws: Array  # int32[2], by player
    acted: Array  # as in `Trace`


#: (slot, the source's bit) -> what that one effect does.
_Read = Callable[[Array, Array], _Totals]


class _Progress(NamedTuple):
    cells: Cells  # units that have left keep their counters here until the chain is over
    present: Array  # bool[cells]
    signals: Array  # int32[cells]: bit t is set if trigger t has just happened to the unit
    draws: Array  # int32[2]
    acted: Array


def resolve(
    board: Board, tables: Tables, cells: Cells, event: Event, itemized: bool = False
) -> tuple[Cells, Array, Trace]:
    """Returns the board after an event, the int32[2] cards that each player draws, and a trace.

    No effect reads a hand or a deck, so drawing after the chain is the same as drawing in it.
    An `itemized` chain is slower, and keeps what each effect did, for telling it to a person.
    """
    size = len(cells.card)
    plays = event.card != NO_CARD
    played = jnp.where(plays, 1 << event.cell, 0)
    card = look_up(tables.printed, event.card)
    places, casts = card.is_unit == 1, plays & (card.is_unit == 0)
    placed = places & grid.unpack(played, size)
    cells = cells._replace(
        card=jnp.where(placed, event.card, cells.card),
        camp=jnp.where(placed, event.player, cells.camp),
        points=jnp.where(placed, card.points, cells.points),
        armor=jnp.where(placed, card.armor, cells.armor),
        cd=jnp.where(placed, card.period, cells.cd),
    )
    # No unit enters during a chain, so what the cells print is looked up once.
    printed = look_up(tables.printed, cells.card)
    triggers = [look_up(tables.effects.trigger, cells.card, slot) for slot in range(2)]
    spell = jnp.where(casts, event.card, NO_CARD)
    spell_effects = look_up(tables.effects.trigger, spell) == Trigger.PLAY.value

    own = cells.occupied & (cells.camp == event.player)
    ending = own & event.ends_turn
    ticks = ending & ~cells.asleep & (printed.period > 0)
    rings = ticks & (cells.cd == 1)
    cells = cells._replace(cd=jnp.where(rings, printed.period, cells.cd - ticks))
    ring = grid.unpack(grid.area_cells(board, Area.RING.value, event.cell, played), size)
    signals = (
        _signal(Trigger.PLAY, placed)
        | _signal(Trigger.ARRIVAL, places & ring)
        | _signal(Trigger.CAST, casts & own)
        | _signal(Trigger.TIMER, rings)
    )

    def triggered(signals: Array, slot: int) -> Array:
        # A missing effect has trigger -1, which reads bit 31: never a signal.
        return grid.pack(signals >> (triggers[slot] & 31) & 1 == 1)

    def wave(number: Array, progress: _Progress) -> tuple[_Progress, Wave | None]:
        cells, present, signals, draws, acted = progress
        first, awake = number == 0, ~cells.asleep
        full = (printed.threshold > 0) & (cells.charge >= printed.threshold)
        charged = ~first & (plays | event.ends_turn) & present & awake & full
        signals = jnp.where(awake, signals, 0) | _signal(Trigger.CHARGED, charged)
        fired = tuple(
            triggered(signals, slot) | (first & spell_effects[slot]).astype(jnp.int32) << size
            for slot in range(2)
        )
        read = _reader(board, tables, cells, printed, present, event, played)
        each = _read_all(read, fired, size) if itemized else None
        total = choose(cpu=_total_in_turn, accelerator=_total_at_once)
        totals = total(read, fired, size) if each is None else _add_up(each)
        before = cells._replace(charge=jnp.where(charged, 0, cells.charge))
        cells, present, signals = _apply(before, printed, present, totals, ending & first)
        progress = _Progress(cells, present, signals, draws + totals.draws, acted | totals.acted)
        return progress, each and Wave(before, each.by_operation, each.draws, cells, present)

    start = _Progress(cells, cells.occupied, signals, *jnp.zeros((2, 2), jnp.int32))
    if itemized:
        end, waves = lax.scan(lambda progress, n: wave(n, progress), start, jnp.arange(WAVES))
    else:
        end, waves = lax.fori_loop(0, WAVES, lambda n, progress: wave(n, progress)[0], start), None
    cells, present, signals, draws, acted = end
    cut_off = jnp.stack([triggered(signals * ~cells.asleep, slot) for slot in range(2)])
    trace = Trace(event.card, jnp.append(cells.card, spell), acted, cut_off, waves)
    cells = cells._replace(rest=jnp.maximum(cells.rest - ending, 0))
    cleared = Cells(*(jnp.where(present, field, 0) for field in cells))
    card_left = jnp.where(present, cells.card, NO_CARD)
    return cleared._replace(card=card_left, weather=cells.weather), draws, trace


def _signal(trigger: Trigger, happened: Array) -> Array:
    return happened.astype(jnp.int32) << trigger.value


def _reader(
    board: Board,
    tables: Tables,
    cells: Cells,
    printed: Printed,
    present: Array,
    event: Event,
    played: Array,
) -> _Read:
    """Returns a function that reads effects from one snapshot."""
    size = len(cells.card)
    seen = effects.survey(cells, printed, present)
    meals = cells.points * (1 + printed.tasty)

    def titled(title: Array) -> Array:
        return grid.pack(printed.titles & title != 0)

    def read(slot: Array, bit: Array) -> _Totals:
        is_spell = bit == 1 << size
        origin = jnp.where(is_spell, event.cell, grid.count(bit - 1) % size)
        source = effects.Source(
            origin,
            owner=jnp.where(is_spell, event.player, cells.camp[origin]),
            money=jnp.where(is_spell, 0, cells.money[origin]),
            weather=cells.weather[origin],
        )
        effect = look_up(tables.effects, jnp.where(is_spell, event.card, cells.card[origin]), slot)
        bitboard, amount = effects.read(board, effect, source, seen, titled, played)

        operation = effect.operation
        taken = grid.unpack(bitboard, size) * effects.case(
            operation,
            {
                Operation.EAT: meals,
                Operation.STEAL: jnp.minimum(cells.money, amount),
                Operation.WEATHER: effect.weather + 1,
            },
            amount,
        )
        gains = {Operation.EAT: Operation.BOOST.value, Operation.STEAL: Operation.MONEY.value}
        taken, gain = barrier((taken, grid.unpack(bit, size) * taken.sum()))
        change = (operation == _OPERATIONS) * taken.astype(jnp.int16)
        change += (effects.case(operation, gains, -1) == _OPERATIONS) * gain.astype(jnp.int16)
        draws = (operation == Operation.DRAW.value) * (np.arange(2) == source.owner) * amount
        acts = jnp.where(operation == Operation.DRAW.value, amount > 0, taken.any())
        return _Totals(change, draws, (np.arange(2) == slot) * acts * bit)

    return read


def _total_in_turn(read: _Read, fired: tuple[Array, ...], size: int) -> _Totals:
    """Few effects fire at once, so a CPU visits only those.

    `fired` is a bitboard for each of a card's two effects. The bit past the last cell is the spell.
    """

    def add_next(carry: tuple[Array, Array, _Totals]) -> tuple[Array, Array, _Totals]:
        firsts, seconds, totals = carry
        slot = (firsts == 0).astype(jnp.int32)
        waiting = jnp.where(slot == 0, firsts, seconds)
        bit = waiting & -waiting
        more, so_far = read(slot, bit), totals.by_operation
        summed, highest = so_far + more.by_operation, jnp.maximum(so_far, more.by_operation)
        by_operation = jnp.where(_IS_WEATHER, highest, summed)
        totals = _Totals(by_operation, totals.draws + more.draws, totals.acted | more.acted)
        return firsts & ~bit, jnp.where(slot == 1, seconds & ~bit, seconds), totals

    nothing = _Totals(jnp.zeros((len(_OPERATIONS), size), jnp.int16), *jnp.zeros((2, 2), jnp.int32))
    return lax.while_loop(lambda c: c[0] | c[1] != 0, add_next, (fired[0], fired[1], nothing))[2]


def _total_at_once(read: _Read, fired: tuple[Array, ...], size: int) -> _Totals:
    """An accelerator reads every effect side by side, since a loop would wait for the host."""
    return _add_up(_read_all(read, fired, size))


def _read_all(read: _Read, fired: tuple[Array, ...], size: int) -> _Totals:
    """Returns what each effect does, along a new first axis."""

    def read_if_fired(slot: Array, bit: Array) -> _Totals:
        fires = jnp.where(slot == 0, fired[0], fired[1]) & bit != 0
        return _Totals(*(jnp.where(fires, part, 0) for part in read(slot, bit)))

    slots, places = jnp.divmod(jnp.arange(2 * (size + 1)), size + 1)
    return jax.vmap(read_if_fired)(slots, 1 << places)


def _add_up(each: _Totals) -> _Totals:
    changes, draws, acted = each
    by_operation = jnp.where(_IS_WEATHER, changes.max(axis=0), changes.sum(axis=0, dtype=jnp.int16))
    return _Totals(by_operation, draws.sum(axis=0), acted.sum(axis=0))


def _apply(
    cells: Cells, printed: Printed, present: Array, totals: _Totals, weathered: Array
) -> tuple[Cells, Array, Array]:
    """Returns the cells, the units still present and the next wave's signals.

    `weathered` marks the units that thunder charges and erosion wears in this wave.
    """
    total = dict(zip(Operation, totals.by_operation.astype(jnp.int32), strict=False))
    present &= total[Operation.EAT] == 0

    points = jnp.minimum(cells.points + total[Operation.BOOST], MAX_POINTS)
    armor = _clamp(cells.armor + total[Operation.ARMOR])
    money = _clamp(cells.money + total[Operation.MONEY] - total[Operation.STEAL])
    charge = _clamp(cells.charge + total[Operation.CHARGE])
    rest = _clamp(cells.rest + total[Operation.REST])
    cd = jnp.where(printed.period > 0, _clamp(cells.cd + total[Operation.DELAY], 1), 0)

    thunder = cells.weather == Weather.THUNDER.value
    damaged = total[Operation.DAMAGE] > 0
    damage = total[Operation.DAMAGE] + (damaged & thunder)
    points -= jnp.maximum(damage - armor, 0)
    armor -= damage

    eroded = weathered & (cells.weather == Weather.EROSION.value)
    points, armor = jnp.maximum(points - eroded, 0), jnp.maximum(armor - eroded, 0)
    charge = _clamp(charge + (weathered & thunder))

    dies = present & ((points == 0) | (printed.brittle == 1) & (armor == 0))
    present &= ~dies
    weather = jnp.where(total[Operation.WEATHER] > 0, total[Operation.WEATHER] - 1, cells.weather)
    signals = _signal(Trigger.HURT, present & damaged) | _signal(Trigger.DEATH, dies)
    cells = Cells(cells.card, cells.camp, points, armor, money, cd, charge, rest, weather)
    return cells, present, signals


def _clamp(counter: Array, least: int = 0) -> Array:
    return jnp.clip(counter, least, MAX_COUNTER)
