"""The shipped cards and decks, and the text that is generated for a card."""

import dataclasses
import itertools
from collections import Counter

import pytest

from envs_jax.yuxi import cards as c
from envs_jax.yuxi.files import read_cards, read_decks
from envs_jax.yuxi.text import describe, headline

CARDS = read_cards()
BY_NAME = {card.name: card for card in CARDS}
EFFECTS = [effect for card in CARDS for effect in card.effects]


def test_more_than_200_cards_differ_in_more_than_name_title_and_rarity():
    rules = {dataclasses.replace(card, name="", titles=(), rarity=c.Rarity.WHITE) for card in CARDS}
    assert len(rules) == len(CARDS) > 200


def test_more_than_200_cards_differ_in_more_than_their_numbers():
    def shape(card):
        effects = (dataclasses.replace(e, amount=1, condition_count=0) for e in card.effects)
        return frozenset(effects), frozenset(card.traits), card.aim

    assert len({shape(card) for card in CARDS}) > 200


def test_four_cards_are_orange():
    assert sum(card.rarity is c.Rarity.ORANGE for card in CARDS) == 4


@pytest.mark.parametrize(
    "enum", [c.Trigger, c.Condition, c.Area, c.Side, c.Pick, c.Multiplier, c.Operation]
)
def test_effects_use_the_whole_vocabulary(enum):
    assert {getattr(effect, enum.__name__.lower()) for effect in EFFECTS} == set(enum)


def test_cards_use_the_whole_vocabulary():
    assert {card.kind for card in CARDS} == set(c.Kind)
    assert {card.aim for card in CARDS} == set(c.Aim)
    assert {title for card in CARDS for title in card.titles} == set(c.Title)
    assert {trait for card in CARDS for trait in card.traits} == set(c.Trait)
    assert {e.weather for e in EFFECTS if e.operation is c.Operation.WEATHER} == set(c.Weather)
    assert {e.operation for e in EFFECTS if e.amount < 0} == {c.Operation.ARMOR, c.Operation.DELAY}


def test_every_title_matters_to_some_effect():
    read = {t for e in EFFECTS for t in (e.title, e.condition_title, e.multiplier_title)}
    assert read - {None} == set(c.Title)


def test_every_specialty_is_quick():
    assert all(c.Trait.QUICK in card.traits for card in CARDS if card.kind is c.Kind.SPECIALTY)


@pytest.mark.parametrize("board", c.BOARDS.values(), ids=c.BOARDS)
def test_each_board_has_over_50_different_decks_that_hold_every_card(board):
    decks = read_decks(None, CARDS, board)
    assert len(decks) > 50
    assert {len(deck.cards) for deck in decks} == {board.deck_size}
    assert {card for deck in decks for card in deck.cards} == set(range(len(CARDS)))
    for one, other in itertools.combinations([Counter(deck.cards) for deck in decks], 2):
        assert (one & other).total() <= 0.6 * board.deck_size


EXAMPLES = {
    "Plump Cap": ("white role, mushroom, 3 points", "Tasty."),
    "Glutton": (
        "blue role, foodie, 2 points",
        "When played: eat the strongest unit in the cross, "
        "among other unarmored roles of at most 3 points.",
    ),
    "Mist Deer": ("white role, wild, spirit, 4 points", "Misty."),
    "Clay Guard": ("white role, craftsmanship, 8 points", "Brittle. Armor 3."),
    "Fire Dancer": (
        "white role, dancer, 3 points",
        "When played: deal 2 damage to each enemy in the ring.",
    ),
    "Peddler": ("white role, merchant, 3 points", "Every turn: this unit gains 1 money."),
    "Cutpurse": (
        "blue role, thief, 4 points",
        "When played: steal up to 3 money from each enemy in the ring. "
        "When played, if you are behind: this unit gains 2 points.",
    ),
    "Lantern Ghost": (
        "white role, spooky, 3 points",
        "When it dies: deal 3 damage to each unit in the cross.",
    ),
    "Watchdog": (
        "white role, pet, 4 points",
        "When a unit is played in its ring: deal 1 damage to the enemy on the played cell.",
    ),
    "Storm Drum": (
        "purple landscape, music, artifact, 4 points",
        "When you play a spell: this unit gains 1 charge. "
        "At 2 charge: deal 2 damage to each enemy in line.",
    ),
    "Morning Mist": ("white environment", "Quick. Aim at any cell. Set fog in the plus."),
    "Hailstorm": (
        "blue environment",
        "Aim at any cell. Set ice in the plus. Deal 2 damage to each enemy in the plus.",
    ),
    "Siphon": (
        "white spell, alchemy",
        "Aim at an enemy. Deal 3 damage to the chosen unit. "
        "The weakest ally on the board gains 2 points.",
    ),
    "Plum Wine": (
        "white specialty, wine",
        "Quick. Aim at any unit. The chosen unit gains 2 points. The chosen unit gains 2 rest.",
    ),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_cards_read_as_they_should(name):
    assert (headline(BY_NAME[name]), describe(BY_NAME[name])) == EXAMPLES[name]


def test_different_effects_never_share_a_text():
    targets = itertools.product(c.Area, c.Side, c.Pick, (None, c.Title.PET))
    effects = [c.Effect(c.Trigger.PLAY, c.Operation.REST, 2, a, s, t, p) for a, s, p, t in targets]
    effects += [dataclasses.replace(e, amount=-e.amount) for e in EFFECTS if e.amount < 0]
    effects = {*effects, *EFFECTS}
    texts = {describe(c.Card("X", points=1, period=2, threshold=2, effects=(e,))) for e in effects}
    assert len(texts) == len(effects)
