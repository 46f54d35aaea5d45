import dataclasses
from collections import Counter

import pytest

from envs_jax import InputError
from envs_jax.yuxi import editions, files, writing
from envs_jax.yuxi.cards import Rarity
from tests.envs_jax.yuxi.games import game

CARDS, DECKS = game().cards, game().decks


def named(decks, cards):
    return [Counter(cards[n].name for n in deck.cards) for deck in decks]


def edited(name, /, **fields):
    return [dataclasses.replace(c, **fields) if c.name == name else c for c in CARDS]


def test_order_and_spelling_are_no_change():
    other = edited("Plump Cap", name="plump cap")[::-1]
    assert editions.compare(CARDS, other) == ((), (), ())
    assert named(editions.refit(DECKS, CARDS, CARDS[::-1]), CARDS[::-1]) == named(DECKS, CARDS)


def test_a_renamed_card_keeps_its_places():
    new = edited("Plump Cap", name="Fat Cap")
    assert editions.compare(CARDS, new) == ((), ("Fat Cap",), ("Plump Cap",))
    assert editions.refit(DECKS, CARDS, new) == DECKS


def test_refitted_decks_are_legal_and_can_be_written(tmp_path):
    new = [dataclasses.replace(card, rarity=Rarity.ORANGE) for card in CARDS[::2]]
    new[0] = dataclasses.replace(new[0], name='2 "Quoted", \\ 蘑菇 x2')
    assert len(editions.compare(CARDS, new).removed) == len(CARDS) // 2 + 1
    decks = editions.refit(DECKS, CARDS, new)
    (file := tmp_path / "decks.toml").write_text(writing.deck_file({"3x3": decks}, new), "utf-8")
    assert files.read_decks(file, new, "3x3") == decks
    assert any(0 in deck.cards for deck in decks)


def test_too_few_cards_are_refused():
    with pytest.raises(InputError, match="3 cards are too few for a deck of 15"):
        editions.refit(DECKS, CARDS, CARDS[:3])
