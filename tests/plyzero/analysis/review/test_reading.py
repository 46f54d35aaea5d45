import json
import re

import pytest

from envs_jax import InputError
from envs_jax.xiangqi.fen import START
from plyzero.analysis.review import reading
from plyzero.cli import main
from tests.conftest import ROOT
from tests.envs_jax.tactics.boards import DUEL
from tests.plyzero.analysis.review.games import save
from tests.toy import Pile

YUXI_RECORD = (ROOT / "tests/stored/yuxi-record-v1.json").read_text("utf-8")
SNAPSHOT = (ROOT / "tests/stored/yuxi-snapshot-v1.json").read_text("utf-8")
PGN = '[Red "许银川"]\n[Black "Bo"]\n[Termination "time"]\n\n1. H2-E2 H9-G7 2. H0-G2 1-0\n'


def yuxi_record(**changes):
    return json.dumps(json.loads(YUXI_RECORD) | changes)


@pytest.fixture
def match(tmp_path):
    """Ann, the first agent, wins the first game and loses the second."""
    start = Pile().position(2)
    games = [
        {"start": start, "moves": ["1"], "about": {"seat": 0}},
        {"start": start, "moves": ["1"], "about": {"seat": 1}, "players": ["Bo", "Ann"]},
        {"start": start, "moves": ["0", "0"], "about": {"seat": 0}, "opening": 1},
    ]
    return save(tmp_path / "match.jsonl", Pile(), *games)


def test_the_first_loss_is_chosen_unless_a_number_is_given(match):
    game = reading.open_game(match, Pile(), {}, None)
    assert game.players == ("Bo", "Ann") and "game 2 of 3 (the first that Ann lost)" in game.source
    assert reading.open_game(match, Pile(), {}, 3).opening == 1
    with pytest.raises(InputError, match="has no game 4, since it holds 3"):
        reading.open_game(match, Pile(), {}, 4)


def test_a_record_imports_no_game(match, capsys):
    assert main(["analyse", str(match), "--out", f"{match}.html"]) == 2
    assert "name it with --game" in capsys.readouterr().err


def test_a_position_of_any_game_is_read_when_the_game_is_named(tmp_path):
    (file := tmp_path / "looks-foreign.pgn").write_text(Pile().dump(Pile().position(7)), "utf-8")
    (state,) = reading.open_game(file, "tests.toy:Pile", {}, None).replay.states
    assert state.stones == 7


@pytest.mark.parametrize(
    ("name", "content", "listed"),
    [
        ("a.pgn", PGN.encode("utf-8-sig"), "许银川 v Bo; 3 moves; Red wins (time)"),
        ("download", PGN.encode("utf-16"), "许银川 v Bo; 3 moves; Red wins (time)"),
        ("a.txt", "1. 炮二平五 马８进７".encode(), "? v ?; 2 moves"),
        ("a", START.encode(), "? v ?; 0 moves"),
        ("a.json", YUXI_RECORD.encode("utf-16"), "Ann v random; 34 moves; Ann wins"),
        ("a.json", yuxi_record(resigned=1).encode(), "Ann v random; 34 moves; random resigns"),
        ("a.json", SNAPSHOT.encode(), "0 moves"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_kit_knows_its_files(name, content, listed, tmp_path, capsys):
    (file := tmp_path / name).write_bytes(content)
    assert main(["analyse", str(file), "--list"]) == 0
    assert capsys.readouterr().out.strip() == f"1  {listed}"


def test_a_bad_game_keeps_its_number(tmp_path):
    (file := tmp_path / "a.pgn").write_text(PGN + PGN.replace("H9-G7", "H9-G1") + PGN, "utf-8")
    assert ["unreadable" in line for line in reading.list_games(file)] == [False, True, False]


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("missing.pgn", None, "No such file"),
        ("empty", "", "the file is empty"),
        ("a.json", '{"colour": "red"}', "neither a match record nor"),
        ("a.jsonl", '{"format":"plyzero-match-record","form', "line 1: damaged or cut short"),
        ("go.sgf", "(;GM[1]SZ[19];B[dd])", "SGF of Go and other games is not read"),
        ("a.tbsmap", DUEL[:60], ""),
        ("chess.pgn", '[White "A"]\n\n1. e4 e5 2. Nf3 *', r"ply 3.*\(read as Xiangqi\)"),
        ("a.fen", START.replace("9/9", "9"), "expected 10 ranks"),
        ("a.json", YUXI_RECORD[:500], "damaged or cut short"),
        ("a.json", yuxi_record(start=None), "saved while the game was on"),
        ("a.json", yuxi_record(format_version=3), "upgrade plyzero"),
        ("a.json", yuxi_record(game="os:system"), r"damaged: .*\$\.game"),
        ("a.json", yuxi_record(env={"cards": "secret.toml"}), r"damaged: .*\$\.env\.cards"),
        ("a.json", '{"units": {}}', "name that with --game"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_damaged_or_foreign_file_gets_one_line(name, content, complaint, tmp_path, capsys):
    if content is not None:
        (tmp_path / name).write_text(content, "utf-8")
    assert main(["analyse", str(tmp_path / name), "--out", str(tmp_path / "out.html")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"plyzero: {tmp_path / name}") and re.search(complaint, line)
    assert not (tmp_path / "out.html").exists()


@pytest.mark.slow
def test_xiangqi_is_read_as_typed_and_past_a_repetition(tmp_path):
    (state,) = reading.open_game(START.replace(" w ", " b "), None, {}, None).replay.states
    assert state.current_player == 1
    (file := tmp_path / "a.pgn").write_text("h0g2 h9g7 g2h0 g7h9 " * 4 + "*", "utf-8")
    played = reading.open_game(file, None, {}, None).replay
    assert len(played.moves) == 16 and not played.env.repetition


@pytest.mark.exhaustive
def test_the_released_download_of_yuxi_replays():
    game = reading.open_game(ROOT / "tests/stored/yuxi-record-v1.json", None, {}, None)
    assert game.replay.states[-1].terminated and game.ending.endswith("Ann wins")
