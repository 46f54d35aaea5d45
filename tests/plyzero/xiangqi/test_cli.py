import io
import json

import pytest

from envs_jax.xiangqi import fen, records
from plyzero import runtime
from plyzero.cli import main
from plyzero.store import datasets
from tests.envs_jax.xiangqi.host_games import random_record

GAMES = '[Result "1-0"]\n1. 炮二平五 馬８進７\n\n[Red "x"]\n1. h2e2 h2e2\n\n[Red "乙"]\n1. c3c4\n'


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runtime, "prepare", lambda: None)
    (tmp_path / "games.pgn").write_text(GAMES, encoding="utf-8")

    def run(*arguments):
        return main(["xiangqi", *arguments]), *capsys.readouterr()

    return run


def test_perft(run):
    assert run("perft", fen.START, "1") == run("perft", "startpos", "1") == (0, "44\n", "")


def test_convert_prints_the_good_games_and_reports_the_bad(run):
    status, out, err = run("convert", "games.pgn")
    assert [json.loads(line) for line in out.splitlines()] == [
        {"fen": fen.START, "moves": ["h2e2", "h9g7"], "result": "1-0", "tags": {}},
        {"fen": fen.START, "moves": ["c3c4"], "result": "*", "tags": {"Red": "乙"}},
    ]
    assert status == 1
    assert err == "games.pgn: game 2 (line 4): move 1 (ply 2): h2e2 is not a legal move for Black\n"


@pytest.mark.parametrize(
    ("notation", "line"),
    [("iccs", "1. H2-E2 H9-G7"), ("wxf", "1. C2=5 H8+7"), ("chinese", "1. 炮二平五 马８进７")],
)
def test_convert_writes_pgn_that_converts_again(run, tmp_path, notation, line):
    pgn = run("convert", "games.pgn", "--to", notation)[1]
    assert line in pgn.splitlines()
    (tmp_path / "again.pgn").write_text(pgn, encoding="utf-8")
    assert run("convert", "again.pgn", "--to", notation) == (0, pgn, "")


def test_dataset_removes_duplicates_and_then_splits(run, tmp_path):
    games = [random_record(seed, plies=12) for seed in range(40)]
    (tmp_path / "club").mkdir()
    for notation in ("wxf", "chinese"):
        text = "".join(records.to_pgn(game, notation) for game in games)
        (tmp_path / f"club/{notation}.pgn").write_text(text, encoding="utf-8")
    (tmp_path / "club/empty.pgn").touch()
    for name in "licence.txt", "ratings.csv", "old.cbl":
        (tmp_path / "club" / name).write_text("Free.")
    status, out, err = run("dataset", "club", "--test", "0.3", "--validation", "0.2")
    assert status == 0 and "Removed 40 copies" in out and "the file is empty" in err
    assert "left out: 2.\nOther files passed over: 2." in out and "old.cbl: a CCBridge" in err
    made = datasets.load("datasets/xiangqi.jsonl.gz", "xiangqi")
    assert made.train and made.validation and made.test
    rewards = {"1-0": 1, "0-1": -1, "1/2-1/2": 0, "*": None}
    expected = [datasets.Game(game.fen, game.moves, rewards[game.result]) for game in games]
    assert sorted([*made.train, *made.validation, *made.test]) == sorted(expected)


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        (["perft", "9/9 w", "1"], "bad FEN"),
        (["convert"], "name at least one"),
        (["dataset", "games.pgn", "--out", "games.pgn"], "never overwritten"),
        (["dataset", "games.pgn", "--test", "5"], "sum to less than 1"),
        (["dataset", "missing.pgn"], "no dataset was written"),
        (["engine", "gready"], "did you mean 'greedy'"),
    ],
)
def test_bad_input_gets_a_message(run, arguments, fault):
    status, out, err = run(*arguments)
    assert (status, out) == (2, "") and fault in err


def test_engine_survives_bytes_in_another_encoding(run, monkeypatch):
    lines = (
        "ucci\r\nsetoption bookfiles 开局库\r\nposition fen 3k5/9/9/9/9/9/9/9/r8/4K4 w\r\ngo\r\n"
    )
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines.encode("gbk")), "utf-8"))
    status, out, _ = run("engine", "random")
    assert (status, out.splitlines()[-2:]) == (0, ["ucciok", "bestmove e0f0"])


@pytest.mark.parametrize("bad", ["missing.pgn", "cut.pgn.gz", "games.zip", "empty folder"])
def test_an_unreadable_input_stops_dataset_before_it_writes(run, tmp_path, bad):
    (tmp_path / "cut.pgn.gz").write_bytes(b"\x1f\x8b\x08")
    (tmp_path / "games.zip").write_bytes(b"PK\x03\x04")
    (tmp_path / "empty folder").mkdir()
    status, out, err = run("dataset", "games.pgn", bad)
    assert (status, out) == (2, "") and f"{bad}: " in err and "no dataset was written" in err
    assert not list(tmp_path.rglob("*.jsonl.gz"))
