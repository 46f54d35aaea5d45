import re

import numpy as np
import pytest

from envs_jax import InputError
from envs_jax.tactics import read_record
from plyzero.serve.pages import UserFiles, Viewer
from plyzero.tactics.guide import guide
from plyzero.tactics.page import TacticsPage
from tests.plyzero.pages import assert_clickable, position_of, random_game, resigned_game

pytestmark = pytest.mark.slow
PAGE = TacticsPage(UserFiles())
MAP = """SIZEX[6];SIZEY[5];TURNLIMIT[5];HPTHRESHOLD[7];UNITNUMRED[3];UNITNUMBLUE[3];
UNIT[1,1,panzer,0,8,0];UNIT[1,2,cannon,0,10,1];UNIT[1,3,attacker,0,4,0];
UNIT[4,1,infantry,1,5,0];UNIT[4,2,antiair,1,7,0];UNIT[4,3,cannon,1,3,1];
MAP[0,0,0,0,0,0];MAP[0,1,3,1,4,0];MAP[0,5,5,6,1,0];MAP[0,3,2,1,6,0];MAP[0,0,0,0,0,0];"""


def eager(move):
    return 1 + 9 * ("x" in move)


@pytest.fixture(scope="module")
def start():
    return position_of(PAGE.make({"map": MAP}, None), MAP)


def test_notes_stories_and_sums_agree_with_the_game(start):
    heard = ""
    for seed in range(12):
        for after in random_game(start, seed, eager):
            before, viewer = after.before, Viewer(after.before.mover)
            lost = (before.state.armies.hp - after.state.armies.hp).sum(axis=1)
            taken, dealt = lost[before.mover], lost[1 - before.mover]
            deaths = np.count_nonzero(before.state.armies.hp) - np.count_nonzero(
                after.state.armies.hp
            )
            way = assert_clickable(PAGE, before, viewer)[after.move]
            story = PAGE.story(before, after, viewer)
            assert way.note == f"−{dealt}/−{taken}" * ("x" in after.move)
            assert story.count("destroyed") == way.about.count("destroyed") == deaths
            assert (f"dealt {dealt} to" in story) == ("x" in after.move)
            assert re.findall(r"struck back for (\d+)", story) == [str(taken)] * bool(taken)
            assert story.startswith("Your ")
            heard += story
        ending = PAGE.ending(after, viewer)
        red, blue = ([int(n) for n in re.findall(r"\d+", line)] for line in ending.sums)
        assert [red[-1], blue[-1]] == [sum(red[:-1]), sum(blue[:-1])]
        assert [red[-1], blue[-1]] == after.state.armies.hp.sum(axis=1).tolist()
        heard += ending.reason
    for words in "which was destroyed", "and destroyed your", "waited", "no units left":
        assert words in heard


def test_a_draw_with_more_hp_is_explained(start):
    position = start
    while waits := [move for move in position.legal if move[:3] == move[4:]]:
        position = position.after(waits[0])
    ending = PAGE.ending(position, Viewer(0))
    assert ending.reason == "A draw at the turn limit: Red leads by 7 HP and needed 8."
    assert ending.sums[1] == "infantry 5 + antiair 7 + cannon 3 = 15 HP"


def test_pale_units_are_explained_and_a_blow_is_marked(start):
    def badges(position, spot):
        tiles = PAGE.scene(position, Viewer(0)).board.tiles
        return next(tile.badges for tile in tiles if tile.spot == spot)

    assert "1 pale unit sits it out" in PAGE.scene(start, Viewer(0)).progress
    assert "to move" not in PAGE.scene(start, Viewer(0)).board.svg
    assert badges(start, "1,2") == ["defence 0", "sits out the first turn"]
    after = start.after("1,1>3,1x4,1")
    assert badges(after, "3,1") == ["defence 1", "has acted"]
    assert [(m.spot, m.text) for m in PAGE.scene(after, Viewer(0)).marks] == [("4,1", "✕")]
    later = after.after("1,3>1,3")
    assert badges(later, "1,2") == ["defence 0"]
    assert badges(later, "4,3") == ["defence 4", "sits out the first turn"]
    goal = PAGE.guide(start.env).goal
    assert "lead by 8 HP or more after turn 5" in goal and "pale" in goal


def test_an_attack_from_where_a_unit_stands_takes_two_clicks(start):
    position = position_of(start.env, MAP.replace("cannon,0,10,1", "cannon,0,10,0"))
    ways = {tuple(way.clicks): way for way in PAGE.clicks(position, Viewer(0))}
    assert ways["1,2", "4,2"].text == ways["1,2", "1,2", "4,2"].text == "1,2>1,2x4,2"
    assert ways["1,2", "4,2"].note and ("1,1", "4,1") not in ways


def test_the_rules_state_the_threshold_and_the_cover_truly(start):
    plain, with_margin = (guide(start.state.replace(hp_threshold=n)) for n in (0, 7))
    assert plain.topics[-1].paragraphs[0].endswith("wins, and equal HP is a draw.")
    assert with_margin.topics[-1].paragraphs[0].endswith("A lead of 7 or less is a draw.")
    assert "1 takes off 9%, 3 takes off 23%, 4 takes off 29%" in plain.terms["defence"]
    assert "the attacker" not in str(plain)  # That is the name of a plane.


def test_a_record_has_its_own_date_and_the_resignation(start, tmp_path):
    text = PAGE.record(start, resigned_game(MAP, ["1,3>1,3"], seat=1), ["a", "b"])[1]
    (file := tmp_path / "a.sgf").write_text(text)
    assert "PLAYEDDATE[2024/02/29 13:14:15]" in text and read_record(file).resigned == "blue"
    file.write_text(text.replace("[blue]", "[green]"))
    with pytest.raises(InputError, match="red or blue"):
        read_record(file)
