"""Cards and decks as arrays, which compiled code receives as arguments.

The arrays are padded to round sizes, so a changed number or an added card keeps their shapes. The
last row of a card array is always blank, which lets `NO_CARD` index it like any card.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from envs_jax.yuxi import features
from envs_jax.yuxi.cards import MAX_EFFECTS, Board, Card, Deck, Effect, Kind, Title, Trait

NO_CARD = -1
NO_TRIGGER = -1
CARD_BLOCK = 256
DECK_BLOCK = 64

T = TypeVar("T")


class Printed(NamedTuple):
    """What cards print, apart from effects. Each field is int32[cards]."""

    is_role: Array
    is_unit: Array
    titles: Array  # bit t is set for title t
    tasty: Array
    misty: Array
    brittle: Array
    quick: Array
    points: Array
    armor: Array
    period: Array
    threshold: Array
    aim: Array


class Rows(NamedTuple):
    """The fields of `Effect`, each int32[cards, 2]. A title is one set bit, and 0 is none."""

    trigger: Array  # NO_TRIGGER where the card has no such effect
    operation: Array
    amount: Array
    area: Array
    side: Array
    title: Array
    pick: Array
    condition: Array
    condition_count: Array
    condition_title: Array
    condition_weather: Array
    multiplier: Array
    multiplier_title: Array
    weather: Array


class Tables(NamedTuple):
    """All that compiled code knows of cards and decks."""

    printed: Printed
    effects: Rows
    card_features: Array  # float32[cards, F]
    item_rows: Array  # float32[cards, 8 + F]: blank columns, then the features in `PARTS`
    cell_rows: Array  # float32[cards, 16 + C]: blank columns, then the features of a unit
    deck_lists: Array  # int16[decks, deck size], ascending
    copies: Array  # int8[cards, decks]
    num_decks: Array  # int32[]
    belief: Any = None  # what a subclass's own `resample_hidden` reads


def look_up(table: T, *index: ArrayLike) -> T:
    """Indexes every array of a table, whether it is NumPy's or is being traced."""
    return jax.tree.map(lambda column: jnp.asarray(column)[index], table)


def build_tables(cards: Sequence[Card], decks: Sequence[Deck], board: Board) -> Tables:
    """Lays out the cards, and the decks of one board."""
    capacity = _round_up(len(cards) + 1, CARD_BLOCK)
    printed = np.zeros((len(Printed._fields), capacity), np.int32)
    effects = np.zeros((len(Rows._fields), capacity, MAX_EFFECTS), np.int32)
    effects[Rows._fields.index("trigger")] = NO_TRIGGER
    for number, card in enumerate(cards):
        printed[:, number] = _printed(card)
        for slot, effect in enumerate(card.effects):
            effects[:, number, slot] = _row(effect)

    deck_lists = np.zeros((_round_up(len(decks), DECK_BLOCK), board.deck_size), np.int16)
    copies = np.zeros((capacity, len(deck_lists)), np.int8)
    for number, deck in enumerate(decks):
        deck_lists[number] = sorted(deck.cards)
        copies[:, number] = np.bincount(deck.cards, minlength=capacity)

    blank_rows = 0, capacity - len(cards)
    of_cards = np.array([features.of_card(card) for card in cards], np.float32)
    of_units = np.array([features.of_unit(card) for card in cards], np.float32)
    arrays: list[Any] = [  # They are NumPy's until compiled code receives them.
        np.pad(of_cards, (blank_rows, (0, 0))),
        np.pad(np.rint(of_cards * features.PARTS), (blank_rows, (features.ITEM_COLUMNS, 0))),
        np.pad(of_units, (blank_rows, (features.CELL_COLUMNS, 0))),
        deck_lists,
        copies,
        np.array(len(decks), np.int32),
    ]
    return Tables(Printed(*printed), Rows(*effects), *arrays)


def _round_up(size: int, block: int) -> int:
    return -(-size // block) * block


def _title_bit(title: Title | None) -> int:
    return 0 if title is None else 1 << title


def _printed(card: Card) -> list[int]:
    fields: dict[str, int] = {
        "is_role": card.kind == Kind.ROLE,
        "is_unit": card.is_unit,
        "titles": sum(_title_bit(title) for title in set(card.titles)),
        "tasty": Trait.TASTY in card.traits,
        "misty": Trait.MISTY in card.traits,
        "brittle": Trait.BRITTLE in card.traits,
        "quick": Trait.QUICK in card.traits,
        "points": card.points,
        "armor": card.armor,
        "period": card.period,
        "threshold": card.threshold,
        "aim": card.aim,
    }
    return [fields[name] for name in Printed._fields]


def _row(effect: Effect) -> list[int]:
    return [
        _title_bit(getattr(effect, field)) if field.endswith("title") else getattr(effect, field)
        for field in Rows._fields
    ]
