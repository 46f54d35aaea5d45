"""Two editions of a card file: what differs, and carrying decks from one to the other.

Cards are matched by name, so their order never matters.
"""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from envs_jax.inputs import InputError
from envs_jax.yuxi import features
from envs_jax.yuxi.cards import COPY_LIMITS, Card, Deck, name_key


class Changes(NamedTuple):
    """Names of cards."""

    edited: tuple[str, ...]
    added: tuple[str, ...]
    removed: tuple[str, ...]


def by_name(cards: Sequence[Card]) -> dict[str, int]:
    """Each card's id, under its `name_key`."""
    return {name_key(card.name): number for number, card in enumerate(cards)}


def compare(old: Sequence[Card], new: Sequence[Card]) -> Changes:
    """Lists what became of the old cards."""
    olds, news = ({name_key(card.name): card for card in cards} for cards in (old, new))
    return Changes(
        edited=tuple(
            card.name
            for key, card in news.items()
            if key in olds and card != dataclasses.replace(olds[key], name=card.name)
        ),
        added=tuple(card.name for key, card in news.items() if key not in olds),
        removed=tuple(card.name for key, card in olds.items() if key not in news),
    )


def refit(decks: Sequence[Deck], old: Sequence[Card], new: Sequence[Card]) -> tuple[Deck, ...]:
    """Carries decks over to new cards.

    A card that is gone, or has become too rare for its copies, gives way to the most alike.
    """
    ids, known = by_name(new), by_name(old)
    looks = np.array([features.of_card(card) for card in new], float)
    # A renamed card looks exactly as it did, and is preferred to an older twin.
    is_old = np.array([name_key(card.name) in known for card in new])
    limits = [COPY_LIMITS[card.rarity] for card in new]
    fitted = []
    for deck in decks:
        copies: Counter[int] = Counter()
        lost = []
        for card in sorted((old[number] for number in deck.cards), key=lambda c: name_key(c.name)):
            number = ids.get(name_key(card.name))
            if number is not None and copies[number] < limits[number]:
                copies[number] += 1
            else:
                lost.append(card)
        for card in lost:
            distances = np.square(looks - features.of_card(card)).sum(axis=1)
            nearest = np.lexsort((np.array(list(ids)), is_old, distances)).tolist()
            if (number := next((n for n in nearest if copies[n] < limits[n]), None)) is None:
                raise InputError(f"{len(new)} cards are too few for a deck of {len(deck.cards)}")
            copies[number] += 1
        fitted.append(Deck(deck.name, tuple(sorted(copies.elements()))))
    return tuple(fitted)
