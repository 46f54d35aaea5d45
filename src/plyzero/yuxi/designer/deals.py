"""Deals for experiments, drawn on the host. Player 0 is always the side under test.

A deal depends on the seed and on the names of cards, never on their ids. So two editions of a card
file are played on the same deals.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from envs_jax.yuxi import Yuxi
from envs_jax.yuxi.cards import COPY_LIMITS, name_key
from envs_jax.yuxi.tables import NO_CARD

_HOMES_OF_A_NEW_CARD = 3


class Deals(NamedTuple):
    """The starts of N games."""

    piles: np.ndarray  # int16[N, 2, deck size], top first: the opening hands come off the top
    decks: np.ndarray  # int32[N, 2]: places in the deck file
    starter: np.ndarray  # int32[N]
    watched: np.ndarray  # int32[N]: a card to keep track of, or NO_CARD

    @property
    def size(self) -> int:
        return len(self.starter)

    def with_top(self, cards: np.ndarray | int) -> "Deals":
        """Puts a card, which is then watched, in place of one in player 0's opening hand."""
        piles = self.piles.copy()
        piles[:, 0, 0] = cards
        return self._replace(piles=piles, watched=piles[:, 0, 0].astype(np.int32))

    def without_watched(self) -> "Deals":
        """Takes player 0's copies of the watched card out. Their draws bring nothing."""
        piles = self.piles.copy()
        piles[:, 0][piles[:, 0] == self.watched[:, None]] = NO_CARD
        return self._replace(piles=piles)


def at_random(env: Yuxi, count: int, seed: Sequence[int]) -> Deals:
    """Random decks. The players take turns to start."""
    rng = np.random.default_rng(seed)
    return _shuffled(env, rng.integers(len(env.decks), size=(count, 2)), rng)


def round_robin(env: Yuxi, rounds: int, seed: Sequence[int]) -> Deals:
    """Every two decks meet once a round: one deal, played with each as the starter."""
    meetings = np.array(list(itertools.combinations(range(len(env.decks)), 2)) * rounds)
    once = _shuffled(env, meetings, np.random.default_rng(seed))
    twice = Deals(*(np.repeat(field, 2, axis=0) for field in once))
    return twice._replace(starter=np.arange(twice.size, dtype=np.int32) % 2)


def at_home(env: Yuxi, card: int, count: int, seed: Sequence[int]) -> Deals:
    """Player 0 has a deck that holds the card, and one copy in the opening hand.

    A card that is in no deck joins those that suit it best, with two copies if it may.
    """
    rng = np.random.default_rng(seed)
    decks = rng.integers(len(env.decks), size=(count, 2))
    homes = _homes(env, card)
    decks[:, 0] = homes[(rng.random(count) * len(homes)).astype(int)]
    deals = _shuffled(env, decks, rng)
    own, games = deals.piles[:, 0], np.arange(count)
    if card in own:
        # Any copy, not the first, or the others would lie deeper than chance puts them.
        own[games, np.argmax((own == card) * (1 + rng.random(own.shape)), axis=1)] = own[:, 0]
    elif COPY_LIMITS[env.cards[card].rarity] > 1:
        own[games, rng.integers(1, own.shape[1], size=count)] = card
    return deals.with_top(card)


def _homes(env: Yuxi, card: int) -> np.ndarray:
    decks = len(env.decks)
    if (holding := np.flatnonzero(env.tables.copies[card, :decks])).size:
        return holding
    # A deck suits a card if its cards have the titles that this one has or asks for.
    effects = env.cards[card].effects
    asked = [t for e in effects for t in (e.title, e.condition_title, e.multiplier_title)]
    titles = {*asked, *env.cards[card].titles}
    fits = np.array([len(titles.intersection(other.titles)) for other in env.cards])
    suits = fits[env.tables.deck_lists[:decks]].sum(axis=1)
    return np.argsort(-suits, kind="stable")[:_HOMES_OF_A_NEW_CARD]


def _shuffled(env: Yuxi, decks: np.ndarray, rng: np.random.Generator) -> Deals:
    names = [name_key(card.name) for card in env.cards]
    lists = np.array([sorted(deck.cards, key=names.__getitem__) for deck in env.decks], np.int16)
    starter = np.arange(len(decks), dtype=np.int32) % 2
    piles = rng.permuted(lists[decks], axis=2)
    return Deals(piles, decks.astype(np.int32), starter, np.full_like(starter, NO_CARD))
