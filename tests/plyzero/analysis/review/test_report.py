import html.parser

import pytest

import plyzero
from envs_jax import InputError
from envs_jax.tactics import Record, format_record
from plyzero.cli import main
from tests.plyzero.analysis.review.games import Opinionated, save
from tests.toy import Pile

MARKUP = '<img src="x" onerror=alert(1)></title></style>&amp;'
JUDGE = {"logits": [0, 0, 0], "sims": 128, "rule": "puct"}


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.ids, self.text = [], [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        self.ids += [value for name, value in attributes if name == "id"]

    def handle_data(self, text):
        self.text += text


@pytest.fixture
def file(tmp_path):
    game = {"start": Pile().position(4), "moves": ["1", "0", "0"], "players": [MARKUP, "Bo"]}
    return save(tmp_path / "game.jsonl", Pile(), game)


def test_the_report_keeps_names_as_text_and_fetches_nothing(file, tmp_path, monkeypatch):
    monkeypatch.setattr(Pile, "move_name", lambda env, state, move: f"<i>{move}")
    monkeypatch.setattr(Pile, "side_name", lambda env, player: f"<i>{player}")
    out, judge = tmp_path / "new/report.html", Opinionated(**JUDGE)
    judge.name = "<i>judge"
    found = plyzero.analyse(file, judge, game=Pile(), out=out)
    page = Page(out.read_text("utf-8"))
    assert not {"img", "i", "script"} & set(page.tags)
    assert f"Move 2, {MARKUP} (<i>0)" in page.text and "Blunder, loses" in page.text
    assert page.tags.count("svg") == 3  # The chart, the blunder and the end.
    assert set(page.links) == {"data:,", "#move-2"} and page.ids == ["move-2"]
    assert found._repr_html_() in found.html()
    assert "svg" in Page(found.positions[2]._repr_html_()).tags


def test_a_judge_that_does_not_look_ahead_clears_nobody(file):
    found = plyzero.analyse(file, Opinionated([0, 0, 0], sims=0), game=Pile())
    for text in repr(found), Page(found.html()).text:
        assert "cannot tell what a move lost" in text
        assert "No mistake" not in text and "Blunders" not in text


def test_only_a_report_is_replaced(file, tmp_path):
    before, out = file.read_bytes(), tmp_path / "report.html"
    with pytest.raises(InputError, match="already exists, and is not an analysis"):
        plyzero.analyse(file, Opinionated(**JUDGE), game=Pile(), out=file)
    assert file.read_bytes() == before
    for mistakes in 1, 0:
        plyzero.analyse(file, Opinionated(**JUDGE), game=Pile(), out=out, mistakes=mistakes)
        assert len(Page(out.read_text("utf-8")).ids) == mistakes


@pytest.mark.slow
def test_the_command_writes_beside_the_user(file, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["analyse", "game.jsonl", "--game", "tests.toy:Pile"]) == 0
    said = capsys.readouterr().out
    assert "analysed by uct:sims=128" in said and "Move 2, Player 0: 0 loses" in said
    assert "Blunder" in (tmp_path / "game.analysis.html").read_text("utf-8")


@pytest.mark.exhaustive
def test_a_rook_that_is_given_away_comes_first(tmp_path):
    opening = "h2e2 h9g7 h0g2 i9h9 i0h0 b9c7 c3c4 g6g5 h0h6 h7i7"
    (file := tmp_path / "a.pgn").write_text(f"{opening} h6h8 h9h8 b0c2 a9a8 a0a1 c9e7 *", "utf-8")
    found = plyzero.analyse(file)
    assert found.worst[0] == 11 and found.positions[11].verdict == "blunder"
    assert found.positions[11].played.line[1].move == "h9h8"


@pytest.mark.exhaustive
def test_a_lone_attack_on_a_fortress_comes_first(tmp_path):
    rows = ["311111", "361131", "111411", "114111", "131163", "111113"]
    board = "SIZEX[8];SIZEY[8];TURNLIMIT[16];HPTHRESHOLD[0];" + "".join(
        f"MAP[{','.join(f'0{row}0')}];" for row in ["0" * 6, *rows, "0" * 6]
    )
    for x, y, team in (2, 2, 0), (1, 2, 0), (5, 5, 1), (6, 5, 1):
        board += f"UNIT[{x},{y},panzer,{team},10,0];"
    moves = "2,2>2,2 1,2>1,2 6,5>6,5 5,5>5,5 1,2>1,2 2,2>4,5x5,5 5,5>5,5x4,5 6,5>4,6x4,5"
    (file := tmp_path / "a.sgf").write_text(format_record(Record(board, moves.split())), "utf-8")
    found = plyzero.analyse(file)
    assert found.worst[0] == 6 and found.positions[6].verdict == "blunder"
    assert found.positions[6].played.line[1].player == 1
