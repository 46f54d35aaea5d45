from xml.etree import ElementTree

from envs_jax.xiangqi import fen
from tests.envs_jax.xiangqi.test_rules import ENV, REPLAY, play


def places(picture):
    groups = ElementTree.fromstring(picture).findall("{*}g")
    return {group.findtext("{*}title"): group.get("transform") for group in groups}


def test_every_piece_is_drawn_without_chinese_text():
    picture = ENV.render(ENV.load(fen.START))
    assert picture.isascii()
    assert len(set(places(picture).values())) == 32
    marks = {path.get("d") for path in ElementTree.fromstring(picture).findall("{*}g/{*}path")}
    assert len(marks) == 7


def test_the_viewer_sits_at_the_bottom():
    state = play(REPLAY, fen.START, "h2e2")
    red, black = places(ENV.render(state, 0)), places(ENV.render(state, 1))
    assert red["Red rook on a0"] == black["Black rook on i9"] == "translate(50 482)"
    assert ENV.render(state) == ENV.render(state, 1)


def test_the_last_move_and_a_check_are_marked():
    def marks(state):
        circles = ElementTree.fromstring(ENV.render(state, 0)).findall("{*}circle")
        return {(int(circle.get("cx")), int(circle.get("cy"))) for circle in circles}

    text = "4k4/R8/9/9/9/9/9/9/9/3K5 w"
    assert marks(ENV.load(text)) == set()
    assert marks(play(REPLAY, text, "a8a9")) == {(50, 98), (50, 50), (242, 50)}
