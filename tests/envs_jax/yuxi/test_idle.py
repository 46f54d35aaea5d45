"""Effects that can never act."""

import pytest

from envs_jax.yuxi import files, idle
from envs_jax.yuxi.cards import Deck
from tests.envs_jax.yuxi.test_against_model import invent_files, play_both

SPELL = {"kind": "spell", "aim": "enemy", "points": 0}
PAWN = {"name": "Pawn", "points": 3}


def odd(effect, **fields):
    return {"name": "Odd", "points": 3, "effects": effect} | fields


def why(cards):
    """The reasons that are given for the first card."""
    return [reason for card, _, reason in idle.together(cards) if card is cards[0]]


@pytest.mark.parametrize(
    ("fields", "effect", "reason"),
    [
        ({}, "play: here, eat 3", "cannot eat itself"),
        ({}, "hurt: here, steal 3", "cannot rob itself"),
        ({}, "play: here enemy, damage 2", "no enemy"),
        ({}, "play: played enemy, damage 2", "no enemy"),
        ({"titles": "pet"}, "cast: here wild, boost 1", "lacks that title"),
        ({}, "hurt: here, delay -1", "no period"),
        ({}, "death: here, boost 3", "here is empty"),
        ({"period": 1}, "timer: played, damage 3", "turn end"),
        ({"period": 1}, "timer: played, fog", "turn end"),
        ({}, "play if 1 money: draw 1", "no money yet"),
        ({}, "play: ring, damage 1 per money", "no money yet"),
        ({}, "death if ice: draw 1", "sleeps"),
        (SPELL, "here ally, boost 1", "aimed at an enemy, so no ally"),
        ({**SPELL, "aim": "ally"}, "played enemy, damage 1", "aimed at an ally, so no enemy"),
        ({}, "arrival: played enemy, steal 3", "arrives without money"),
        ({}, "cast: here, charge 1", "no threshold"),
        ({}, "hurt if fog: here, fog", "already has that weather"),
        ({}, "arrival if 8 enemies: played ally, boost 1", "full of enemies"),
        ({}, "play if 8 enemies: draw 1 per pet", "full of enemies"),
        ({}, "play if 8 pet allies: cross enemy, damage 1", "full of allies"),
        (SPELL, "if fog: draw 1", "in fog"),
        ({**SPELL, "aim": "any unit"}, "if fog: here enemy, damage 1", "in fog"),
        ({**SPELL, "aim": "any cell"}, "if fog: here enemy weakest, damage 1", "in fog"),
        ({**SPELL, "aim": "any cell"}, "if fog: here enemy, damage 1", None),
        ({}, "arrival: ring enemy, steal 3", None),
        ({}, "hurt: played enemy, steal 3", None),
        ({}, "play if 8 enemies: plus ally, boost 1", None),
        ({}, "death: here, fog", None),
        ({}, "death: draw 1 per money", None),
        ({}, "hurt: played enemy, eat 3", None),
        ({}, "play: plus, eat 3", None),
        ({"titles": "pet", "period": 2}, "hurt: here ally pet, delay -1", None),
        (SPELL, "if ice: here enemy artifact, delay 1", None),
        (SPELL, "plus ally, boost 1", None),
    ],
)
def test_some_effects_act_beside_no_cards_at_all(fields, effect, reason):
    cards = files.read_cards([odd(effect, **fields)]) + files.read_cards()
    assert [reason in found for found in why(cards)] == ([True] if reason else [])


@pytest.mark.parametrize(
    ("effect", "reason", "partner"),
    [
        ("cast: draw 1", "no card is a spell", SPELL),
        ("hurt: draw 1", "no card deals damage", {"effects": "play: ring, damage 1"}),
        ("death: draw 1", "no card can kill it", {"effects": "play: ring, erosion"}),
        ("charged: draw 1", "no card gives charge", {"effects": "play: ring, thunder"}),
        ("play: ring, steal 1", "no card gives money", {"effects": "play: here, money 1"}),
        ("arrival: draw 1 per money", "no card gives money", {"effects": "play: ring, money 1"}),
        ("play if fog: draw 1", "no card sets fog", {"effects": "play: ring, fog"}),
        ("play: ring, armor -1", "no card has or gives armor", {"armor": 1}),
        ("play: ring enemy wild, boost 1", "no wild unit", {"titles": "wild"}),
        ("play if 3 pet allies: draw 1", "no group of 3 pet allies", {"titles": "pet"}),
        ("play: ring, delay 1", "no unit with a period", {"period": 2}),
        ("arrival: played, eat 2", "no unit that it could eat", {"points": 2}),
    ],
)
def test_some_need_a_card_that_the_file_lacks(effect, reason, partner):
    card = odd(effect, threshold=1)
    [found] = why(files.read_cards([card, PAWN]))
    assert reason in found
    assert why(files.read_cards([card, PAWN | partner])) == []


@pytest.mark.parametrize(
    ("effect", "lacking", "enough"),
    [
        ("play: here, boost 1 per pet", (0, 1), (0, 0)),
        ("play if 2 pet allies: draw 1", (0, 0, 1), (0, 0, 0)),
        ("play: cross ally pet, boost 1", (0, 1), (0, 0)),
        ("cast: draw 1", (0, 0, 1), (0, 2)),
    ],
)
def test_some_need_allies_that_their_decks_on_a_board_lack(effect, lacking, enough):
    cards = files.read_cards([odd(effect, titles="pet"), PAWN, {"name": "Spell"} | SPELL])
    poor, rich = Deck("Poor", lacking), Deck("Rich", enough)
    first = next(idle.in_decks(cards, {"3x3": [rich], "4x4": [poor]}))
    assert first.startswith("Effect 1 of 'Odd' never acts in its decks for 4x4: 'Poor' has no ")
    assert "'Odd'" not in "".join(idle.in_decks(cards, {"3x3": [poor, rich]}))


def test_the_first_editions_idle_effects_are_found_and_the_shipped_cards_have_none():
    first = files.survey(files.FIRST_EDITION, None)
    named = {line.split("'")[1] for line in first.mistakes + first.notes}
    assert named >= {"Highwayman", "Tumbling Child", "Grave Digger", "Drum Dancer", "Bone Pile"}
    assert files.survey(None, None)[2:] == ([], [])


def test_no_effect_that_acts_in_the_plain_model_is_accused(tmp_path):
    invented = invent_files(tmp_path, "3x3", seed=3)
    cards = files.read_cards(invented["cards"])
    # The model counts these as acting, although they change nothing that matters.
    harmless = "no period", "no threshold", "with a period", "with a threshold", "that weather"
    accused = {
        (cards.index(card), number - 1)
        for card, number, reason in idle.together(cards)
        if not any(words in reason for words in harmless)
    }
    games = play_both("3x3", True, "first", True, games=300, seed=3, **invented)
    acted = set().union(*(game.acted for game in games))
    assert len(accused) > 20 and len(acted) > 100 and not accused & acted
