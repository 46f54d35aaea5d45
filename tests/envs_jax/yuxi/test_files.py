"""Card and deck files as designers type and save them."""

import dataclasses
import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs_jax import InputError
from envs_jax.yuxi import cards as c
from envs_jax.yuxi import files
from envs_jax.yuxi.files import read_cards, read_decks, survey
from envs_jax.yuxi.phrases import parse_effect
from envs_jax.yuxi.text import describe

CARDS = read_cards()
IDS = {card.name: number for number, card in enumerate(CARDS)}
CLEAN = """[[card]]
name = "Café Cook"
rarity = "blue"
titles = "foodie, wine"
traits = "brittle"
points = 3
armor = 2
period = 2
effects = ["timer if 2 wild allies: ring enemy pet weakest, armor -2 per money", "hurt: line, ice"]
"""
COOK = c.Card(
    "Café Cook",
    rarity=c.Rarity.BLUE,
    titles=(c.Title.FOODIE, c.Title.WINE),
    traits=(c.Trait.BRITTLE,),
    points=3,
    armor=2,
    period=2,
    effects=(
        c.Effect(
            *(c.Trigger.TIMER, c.Operation.ARMOR, -2),
            *(c.Area.RING, c.Side.ENEMY, c.Title.PET, c.Pick.WEAKEST),
            *(c.Condition.ALLIES, 2, c.Title.WILD),
            multiplier=c.Multiplier.MONEY,
        ),
        c.Effect(c.Trigger.HURT, c.Operation.WEATHER, area=c.Area.LINE, weather=c.Weather.ICE),
    ),
)
DECK = ["4 Plump Cap", "4 Mist Deer", "4 Watchdog", "2 Glutton", "Storm Drum"]


@pytest.fixture
def save(tmp_path):
    def write(text, name="cards.toml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def entry(noun, **fields):
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in fields.items() if value is not None]
    return f"[[{noun}]]\n{''.join(lines)}"


def deck(**fields):
    return entry("deck", **{"name": "Mine", "board": "3x3", "cards": DECK} | fields)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " \n\n"])
def test_encodings_and_line_ends_give_the_same_card(save, encoding, line_end):
    assert read_cards(save(CLEAN.replace("\n", line_end), encoding=encoding)) == (COOK,)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_chinese_names_and_full_width_typing(save, encoding):
    name = "云中仙鹤 👩\u200d🍳"
    text = CLEAN.replace("Café Cook", name).replace("hurt: line, ", "ｈｕｒｔ：line，")
    assert read_cards(save(text, encoding=encoding)) == (dataclasses.replace(COOK, name=name),)


def test_case_spacing_and_spelling_do_not_matter(save):
    text = """Version = "1"
      [[Cards]]
      NAME = "  Cafe\u0301   Cook "
      Kind\xa0= " Role"
      Rarity = "BLUE"
      title = ["Foodie", " wine "]
      trait = ["Brittle"]
      Points = "3"
      armour = 2.0
      period = 2
      threshold = 0
      effect = '''
        Timer  IF at least 2 Wild allies : weakest pet enemies ring  Armour − 2 per money.
        hurt:line,weather ice;
      '''
    """
    assert read_cards(save(text)) == (COOK,)


SPELL = {"kind": "spell", "points": None, "aim": "enemy"}


@pytest.mark.parametrize(
    ("fields", "field", "message"),
    [
        ({"pionts": 2}, "'pionts'", "did you mean 'points'?"),
        ({"Points": 2}, "points", "given twice"),
        ({"kind": "rol"}, "kind", "did you mean 'role'?"),
        ({"rarity": "bleu"}, "rarity", "did you mean 'blue'?"),
        ({"rarity": 7}, "rarity", "choose from white, blue"),
        ({"titles": "mushrom"}, "titles", "did you mean 'mushroom'?"),
        ({"titles": "pet, wine, wild"}, "titles", "at most 2"),
        ({"titles": [1]}, "titles", "text in quotes"),
        ({"traits": "tastey"}, "traits", "did you mean 'tasty'?"),
        ({"traits": "brittle"}, "armor", "must print armor"),
        ({"points": None}, "points", "missing"),
        ({"points": 0}, "points", "1 to 99"),
        ({"points": 100}, "points", "1 to 99"),
        ({"points": 2.5}, "points", "whole number"),
        ({"points": True}, "points", "whole number"),
        ({"armor": -1}, "armor", "0 to 9"),
        ({"period": 10, "effects": "timer: draw 1"}, "period", "0 to 9"),
        ({"threshold": "two"}, "threshold", "0 to 9"),
        ({"aim": "ally"}, "aim", "only a spell"),
        ({"effects": ["play: draw 1"] * 3}, "effects", "at most 2"),
        ({**SPELL, "kind": None}, "kind", "missing"),
        ({**SPELL, "kind": "spel"}, "kind", "did you mean 'spell'?"),
        ({**SPELL, "aim": None}, "aim", "missing"),
        ({**SPELL, "aim": "enemey"}, "aim", "did you mean 'enemy'?"),
        ({**SPELL, "points": 3}, "points", "a spell has none"),
        ({**SPELL, "traits": "misty"}, "traits", "only quick"),
        ({**SPELL, "effects": "death: draw 1"}, "effects", "only trigger is play"),
        ({**SPELL, "effects": "here, eat 3"}, "effects", "a spell cannot eat"),
        ({**SPELL, "effects": "here, steal 3"}, "effects", "a spell cannot steal"),
        ({**SPELL, "effects": "here, damage 1 per money"}, "effects", "no money"),
        ({**SPELL, "effects": "if 1 money: draw 1"}, "effects", "no money"),
        *[
            ({"effects": effect}, "effects", message)
            for effect, message in {
                "here, boost 1": "begins with a trigger",
                "paly: here, boost 1": "did you mean 'play'?",
                "play if behnd: here, boost 1": "did you mean 'behind'?",
                "play if 2 enemis: here, boost 1": "did you mean 'enemies'?",
                "play if 2 wilde allies: here, boost 1": "did you mean 'wild'?",
                "play if 2 allies: here, boost 1": "unknown condition",
                "play if 9 enemies: here, boost 1": "1 to 8",
                "play if 10 money: here, boost 1": "1 to 9",
                "play: rign enemy, damage 1": "did you mean 'ring'?",
                "play: ring enemy strongst, damage 1": "did you mean 'strongest'?",
                "play: ring cross, damage 1": "one area",
                "play: enemy, damage 1": "needs an area",
                "play: ring, damge 1": "did you mean 'damage'?",
                "play: ring, bost 1 per money": "did you mean 'boost'?",
                "play: ring, thundr": "did you mean 'thunder'?",
                "play: ring enemy": "operation is missing",
                "play: ring, damage": "needs an amount",
                "play: ring, damage 10": "1 to 9",
                "play: ring, damage -1": "1 to 9",
                "play: ring, damage 1.5": "whole number",
                "play: ring, armor 0": "other than 0",
                "play: here, boost 1 per pett": "did you mean 'pet'?",
                "hurt: here, boost 1 per money ally": "after the amount",
                "play: here, boost 1, draw 1": "second effect",
                "play: ring enemy, fog": "no side, title or pick",
                "play: ring, draw 1": "no target",
                "death: ring, eat 3": "a death effect cannot eat",
                "death: ring, steal 3": "a death effect cannot steal",
                "timer: here, boost 1": "period",
                "charged: here, boost 1": "threshold",
            }.items()
        ],
    ],
)
def test_one_mistake_gives_one_line_with_file_card_and_field(save, fields, field, message):
    path = save(entry("card", **{"name": "Odd One", "points": 3} | fields))
    with pytest.raises(InputError) as caught:
        read_cards(path)
    assert str(caught.value).startswith(f"{path}: card 'Odd One', {field}")
    assert message in str(caught.value)
    assert "\n" not in str(caught.value) and "yuxi check" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no cards"),
        (deck(), "unknown section 'deck'"),
        ('[card]\nname = "A"', "double brackets"),
        ("[[card]]\nname = Cook", "line 2"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("[[card]]\npoints = 0x" + "f" * 5000, "not valid TOML"),
        ("version = 2\n" + CLEAN, "version"),
        ("verison = 1\n" + CLEAN, "did you mean 'version'?"),
        (CLEAN + "[[Card]]", "spell every heading alike"),
        (CLEAN + CLEAN.replace("Cook", " COOK"), "an earlier card"),
        (CLEAN + entry("card", points=1), "card 2, name: missing"),
        (entry("card", name="A@b2", points=1), "may not hold '@'"),
        (entry("card", name="A" * 61, points=1), "at most 60"),
        (entry("card", name="A\x1b", points=1), "printable"),
        ("[[card]]\n" * files.MAX_CARDS, "stopped after 500 mistakes"),
        ("[[card]]\n" * (files.MAX_CARDS + 1), "limit of 2,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(save, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_cards(save(text))


def test_the_most_cards_allowed_are_read_in_order(save):
    names = [f"Card {number}" for number in range(files.MAX_CARDS)]
    path = save("".join(CLEAN.replace("Café Cook", name) for name in names))
    assert [card.name for card in read_cards(path)] == names


def test_all_mistakes_of_both_files_are_listed(save):
    cards = save(
        entry("card", name="A", points=0, effects=["paly: rign, damage 12"])
        + entry("card", name="Bee", points=1, titles="pett")
    )
    decks = save(deck(cards=["4 A", "4 Be"]), "decks.toml")
    places = [line.split(": ")[1] for line in survey(cards, decks)[2]]
    assert places == [
        "card 'A', points",
        *["card 'A', effects (number 1)"] * 3,
        "card 'Bee', titles",
        *["deck 'Mine' (3x3), cards"] * 2,
    ]
    with pytest.raises(InputError, match="lists 4 more"):
        read_cards(cards)


WORDS = "play if : , 2 -1 0 ring ally enemy pet money per weakest draw fog weather armor behind ٣ x"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=9), st.text(max_size=4), st.booleans())
def test_any_words_give_an_effect_or_a_mistake(words, noise, is_unit):
    for text in (" ".join(words), noise.join(words), "play: ring " + " ".join(words)):
        problems = []
        effect = parse_effect(text, is_unit, problems)
        assert (effect is None) == bool(problems)
        assert problems or describe(c.Card("X", points=1, effects=(effect,)))


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"board": "3 × 3", "cards": ", ".join(DECK).upper()},
        {"board": "Yuxi-3X3", "cards": "\n".join(reversed(DECK))},
        {"cards": ["4x Plump  Cap", "mist deer x4", *["Watchdog"] * 4, "2 × Glutton", DECK[4]]},
    ],
)
def test_a_deck_may_be_written_in_several_ways(save, fields):
    counts = {"Plump Cap": 4, "Mist Deer": 4, "Watchdog": 4, "Glutton": 2, "Storm Drum": 1}
    ids = tuple(sorted(IDS[name] for name, count in counts.items() for _ in range(count)))
    assert read_decks(save(deck(**fields)), CARDS, "3x3") == (c.Deck("Mine", ids),)


def test_a_name_may_begin_with_a_number(save):
    cards = [c.Card(name, points=1) for name in ("7 Stars", "Stars", "A, B", "C")]
    path = save(deck(cards=["7 Stars", "2 7 Stars", "4 Stars", "4 A, B", "4 C"]))
    assert read_decks(path, cards, "3x3")[0].cards == (0,) * 3 + (1,) * 4 + (2,) * 4 + (3,) * 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (deck(board="4x6"), "'Mine' (4x6), board: unknown board '4x6'"),
        (deck(board=None), "'Mine', board: missing"),
        (deck(cards=DECK[:4]), "'Mine' (3x3), cards: a 3x3 deck holds 15 cards, not 14"),
        (deck(cards=[*DECK[:4], "Strom Drum"]), "did you mean 'Storm Drum'?"),
        (deck(cards=[*DECK[:4], "Watchdog"]), "5 copies of 'Watchdog'"),
        (deck(cards=[*DECK[:4], "Glutton"]), "the limit for blue cards is 2"),
        (deck(cards=[*DECK[:3], "Glutton", "2 Storm Drum"]), "the limit for purple cards is 1"),
        (deck(cards=[*DECK[:3], "Glutton", "2 God of Wealth"]), "limit for orange cards is 1"),
        (deck() + deck(name="mine"), "an earlier 3x3 deck"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_deck_is_refused_with_its_cause(save, text, message):
    path = save(text, "decks.toml")
    (line,) = survey(None, path)[2]
    assert line.startswith(f"{path}: deck ") and message in line


def test_a_deck_file_for_one_board_serves_only_that_board(save):
    with pytest.raises(InputError, match="no deck for 4x4, only for 3x3"):
        read_decks(save(deck()), CARDS, c.BOARDS["4x4"])


def test_the_shipped_decks_follow_reordered_cards_and_name_a_card_that_is_gone():
    def names(cards):
        return [sorted(cards[n].name for n in d.cards) for d in read_decks(None, cards, "3x3")]

    assert names((COOK, *reversed(CARDS))) == names(CARDS)
    with pytest.raises(InputError, match="lacks 'Plump Cap', which the shipped decks need"):
        read_decks(None, CARDS[1:], "3x3")


def test_the_examples_in_the_manual_have_no_mistakes(save):
    manual = (Path(__file__).parents[3] / "docs" / "yuxi-cards.md").read_text(encoding="utf-8")
    cards, decks = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    extended = files.SHIPPED_CARDS.read_text(encoding="utf-8") + cards
    assert survey(save(extended), None)[2] == []
    assert survey(None, save(decks, "decks.toml"))[2] == []


@pytest.mark.parametrize(
    ("name", "encoding"), [("蘑菇", "gbk"), ("雲中仙鶴", "big5"), ("Café", "cp1252")]
)
def test_a_code_page_is_refused_rather_than_garbled(save, name, encoding):
    text = files.SHIPPED_CARDS.read_text("utf-8") + CLEAN.replace("Café Cook", name)
    with pytest.raises(InputError, match="save it as UTF-8"):
        read_cards(save(text, encoding=encoding))
