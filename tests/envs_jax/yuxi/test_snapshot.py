import json
import re
from pathlib import Path

import pytest

from envs_jax import InputError
from tests.envs_jax.yuxi.games import after, game, position, unit

STORED = (Path(__file__).parents[2] / "stored" / "yuxi-snapshot-v1.json").read_text("utf-8")


def test_the_stored_snapshot_opens_and_plays_on():
    env = game()
    state = env.load(STORED)
    assert env.dump(state) == STORED
    assert env.moves(state) == [f"Glutton@{cell}" for cell in ("b1", "c1", "a2", "c2", "a3", "b3")]
    assert env.scores(env.play(state, "Glutton@a2")).tolist() == [16, 2]


def test_case_spacing_line_ends_and_a_byte_order_mark_do_not_matter():
    text = "\ufeff" + STORED.replace("\n", "\r\n").replace("Plump Cap", " plump  CAP")
    text = text.replace('"b2"', '"B2"').replace("fog", "Fog").replace("hands", "Hands")
    assert game().dump(game().load(text)) == STORED


def test_hands_and_decks_may_be_edited():
    data = json.loads(STORED)
    data["hands"][1] = ["Siphon", "Plump Cap"] * 3
    data["decks"][1] = ["Watchdog", "Glutton"]
    end = after(position(**data), "Glutton@a2", "end")
    assert end["hands"][1] == ["Plump Cap"] * 3 + ["Watchdog"] + ["Siphon"] * 3
    assert end["decks"][1] == ["Glutton"]


def test_omitted_fields_have_defaults():
    state = position(starter=1, units={"a1": unit("Clay Guard", 0), "b1": unit("Peddler", 1)})
    data = after(state)
    assert (data["current_player"], data["round"], state.deck_numbers.tolist()) == (1, 1, [-1, -1])
    guard, peddler = data["units"].values()
    assert (guard["points"], guard["armor"], peddler["cd"]) == (8, 3, 1)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"version": 3}, "version: is 3"),
        ({"board": "4x4"}, "this game is on 3x3"),
        ({"hand": []}, "did you mean 'hands'"),
        ({"hands": ["Glutton", "Siphon"]}, "hands: must be two lists"),
        ({"hands": [[], ["Gluton"]]}, "hands[1]: unknown card \"Gluton\"; did you mean 'Glutton'"),
        ({"hands": [["Glutton"] * 8, []]}, "hands[0]: has 8 cards"),
        ({"decks": [[], ["Glutton"] * 23]}, "player 1: has 23 cards"),
        ({"graves": [[3], []]}, "needs a card's name"),
        ({"units": {"d1": unit("Glutton", 0)}}, 'unknown key "d1"'),
        ({"units": {"a1": {"card": "Glutton"}}}, "needs a card and a camp"),
        ({"units": {"a1": unit("Siphon", 0)}}, "is a spell"),
        ({"units": {"a1": unit("Glutton", 0, points=100)}}, "units.a1.points: must be"),
        ({"units": {"a1": unit("Clay Guard", 0, armor=0)}}, "from 1 to 9"),
        ({"weather": {"a1": "fogg"}}, "did you mean 'fog'"),
        ({"weather": {"a1": "fog", "A1": "ice"}}, "given twice"),
        ({"round": 9}, "from 1 to 8"),
        ({"round": "2"}, "whole number"),
        ({"main_played": "no"}, "true or false"),
        ({"chosen": "Glutton"}, "not in player 0's hand"),
        ({"chosen": "Siphon", "hands": [["Siphon"], []]}, "no legal position"),
        ({"rewards": [1, -1]}, "0 until the end"),
        ({"deck_names": [1, 2]}, "a name or null"),
    ],
)
def test_mistakes_are_named(fields, message):
    with pytest.raises(InputError, match=re.escape(message)):
        position(**fields)


@pytest.mark.parametrize(
    "text",
    ["", "[]", STORED[:200], "[" * 10**5, " " * 2**21, '{"round": ' + "9" * 5000 + "}"],
    ids=["empty", "list", "cut", "deep", "long", "digits"],
)
def test_other_text_is_refused(text):
    with pytest.raises(InputError, match="Yuxi snapshot"):
        game().load(text)
