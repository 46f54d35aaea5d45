import json
from xml.etree import ElementTree

from envs_jax.tactics import notation, render
from envs_jax.xiangqi import Xiangqi, fen, positions
from tests.envs_jax.tactics.boards import DUEL, game_on
from tests.envs_jax.yuxi.games import game


def coloured(picture, colour):
    elements = ElementTree.fromstring(picture).iter()
    return [e for e in elements if colour in (e.get("fill"), e.get("stroke"))]


def test_tactics_frames_the_destination_and_the_target(tmp_path):
    env, move = game_on(tmp_path, DUEL), "1,1>4,1x4,2"
    frames = [
        e for e in coloured(env.render_moves(env.tables, {move: "teal"}), "teal") if e.get("x")
    ]
    centres = [(float(e.get("x")) + 20, float(e.get("y")) + 20) for e in frames]
    assert centres == [render.centre(*place) for place in notation.parse_move(move)[1:]]
    assert env.move_name(env.tables, move) == "Panzer 1,1 to 4,1, attacks infantry 4,2"
    assert (env.move_name(env.tables, "1,2>1,2"), env.side_name(1)) == ("Cannon 1,2 waits", "Blue")


def test_xiangqi_draws_an_arrow_from_the_viewers_side():
    env, state = Xiangqi(), positions.to_state(fen.parse(fen.START))
    arrows = [coloured(env.render_moves(state, {"h2e2": "teal"}, p), "teal")[0] for p in (0, 1)]
    assert [arrow.get("transform") for arrow in arrows] == [
        "translate(386 386) rotate(180)",
        "translate(98 146) rotate(0)",
    ]
    assert (env.move_name(state, "h2e2"), env.side_name(1)) == ("C2=5", "Black")


def test_yuxi_marks_a_swap_only_for_its_maker():
    env = game()
    state = env.load(json.dumps({"hands": [["Glutton"], []], "decks": [["Siphon"], []]}))
    colours = {"Glutton@a2": "teal", "swap Glutton 1": "plum"}
    own, other = (env.render_moves(state, colours, player) for player in (0, 1))
    assert coloured(own, "teal") and coloured(own, "plum")
    assert coloured(other, "teal") and not coloured(other, "plum")
    names = [env.move_name(state, move) for move in (*colours, "end")]
    assert names == ["Glutton on a2", "Swap Glutton for Siphon", "Pass"]
