"""Cards as the network reads them: by what they do, never by id."""

from collections.abc import Container, Iterable, Sequence
from enum import IntEnum

import numpy as np

from envs_jax.yuxi.cards import (
    MAX_EFFECTS,
    Aim,
    Area,
    Card,
    Condition,
    Effect,
    Kind,
    Multiplier,
    Operation,
    Pick,
    Side,
    Title,
    Trait,
    Trigger,
    Weather,
)

#: Points and counters are divided by these, which brings usual values near 1.
POINT_SCALE = 5
COUNTER_SCALE = 3

#: Every feature is a whole number of parts this small, so that a sum over cards is exact.
PARTS = 2520
#: The columns that an observation fills in before a cell's features, and before an item's.
CELL_COLUMNS, ITEM_COLUMNS = 16, 8

_EFFECT_WIDTH = 34


def of_card(card: Card) -> list[float]:
    """Describes a card off the board. Each of its effects has a block of its own."""
    blocks = [value for effect in card.effects for value in _of_effect(effect)]
    return [
        *_identity(card),
        card.points / POINT_SCALE,
        card.armor / COUNTER_SCALE,
        card.aim in (Aim.UNIT, Aim.ALLY),
        card.aim in (Aim.UNIT, Aim.ENEMY),
        *_mentions(card.effects),
        *blocks,
        *[0] * (MAX_EFFECTS * _EFFECT_WIDTH - len(blocks)),
    ]


def of_unit(card: Card) -> list[float]:
    """Describes a card in a cell. Play effects are spent, and the others share one block."""
    live = [effect for effect in card.effects if effect.trigger != Trigger.PLAY]
    block = np.reshape([_of_effect(effect) for effect in live], (-1, _EFFECT_WIDTH)).sum(axis=0)
    return [*_identity(card), *_mentions(live), *block]


def _flags(choices: Iterable[IntEnum], present: Container[object]) -> list[float]:
    return [choice in present for choice in choices]


def _identity(card: Card) -> list[float]:
    return [
        card.is_unit,
        card.kind == Kind.LANDSCAPE,
        *_flags(Title, card.titles),
        *_flags(Trait, card.traits),
        card.period and 1 / card.period,
        card.threshold and 1 / card.threshold,
    ]


def _mentions(effects: Sequence[Effect]) -> list[float]:
    """The titles and weathers that effects ask for or set."""
    titles = [t for e in effects for t in (e.title, e.condition_title, e.multiplier_title)]
    weathers = [w for e in effects for w in (e.weather, e.condition_weather)]
    return [*_flags(Title, titles), *_flags(list(Weather)[1:], weathers)]


def _of_effect(effect: Effect) -> list[float]:
    areas = (Area.HERE, Area.CROSS) if effect.area == Area.PLUS else (effect.area,)
    needs = (1 + max(effect.condition_count, 1)) / 2
    amount = np.sign(effect.amount) * (1 + abs(effect.amount)) / COUNTER_SCALE
    return [
        *_flags(Trigger, [effect.trigger]),
        *(needs * flag for flag in _flags(list(Condition)[1:], [effect.condition])),
        *_flags((area for area in Area if area != Area.PLUS), areas),
        *_flags((Side.ALLY, Side.ENEMY), [effect.side]),
        (effect.pick == Pick.STRONGEST) - (effect.pick == Pick.WEAKEST),
        *(amount * flag for flag in _flags(Operation, [effect.operation])),
        *_flags((Multiplier.ALLIES, Multiplier.MONEY), [effect.multiplier]),
    ]
