import gzip
import json
import re

import pytest

from envs_jax import InputError
from envs_jax.xiangqi import fen

BOARD = fen.START.split()[0]


def test_the_start_has_red_on_rank_0():
    position = fen.parse(fen.START)
    assert position.board[:9] == (5, 4, 3, 2, 1, 2, 3, 4, 5)
    assert (position.board[9 * 7 + 1], position.board[9 * 3]) == (-6, 7)
    assert position[1:] == (0, 0, 1)


@pytest.mark.parametrize(
    "text",
    [
        "rheakaehr/9/1c5c1/p1p1p1p1p/9/9/P1P1P1P1P/1C5C1/9/RHEAKAEHR r - - 0 1",
        BOARD,
        f"{BOARD} w",
        f"{BOARD} W - -",
        f"{BOARD} w 0 0",
        f"{BOARD}[] w \u2013 - 0 1",
        f"\ufeff  {BOARD}\u3000w\t- - 0 1\r\n",
        BOARD.replace("9", "111111111").replace("r", "ｒ"),
    ],
)
def test_spellings_of_the_start(text):
    assert fen.write(fen.parse(text)) == fen.START


def test_side_and_counters_survive():
    text = "3k5/4P4/9/9/9/9/9/9/9/4K4 b - - 17 42"
    assert fen.parse(text)[1:] == (1, 17, 42)
    assert fen.write(fen.parse(text)) == text


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (" ", "empty"),
        ("9/" * 600, "limit"),
        ("rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w", "10 ranks separated by '/', found 8"),
        ("3k5/9/9/9/9/9/9/9/8/4K4 w", "rank 1 (8) has 8 points"),
        ("3k5/9/9/9/9/9/9/9/9/4K3Q w", "unknown piece 'Q' on rank 0"),
        (f"{BOARD} x", "side to move is 'x'"),
        (f"{BOARD} w - - -3 1", "- - 0 1"),
        (f"{BOARD} w - - 0 1 moves h2e2", "moves h2e2"),
        ("9/9/9/9/9/9/9/9/9/4K4 w", "Black has no king"),
        ("3k5/9/9/9/9/9/9/9/9/4KK3 w", "Red has 2 kings"),
        ("3k5/9/9/9/9/9/9/9/9/RRR1K4 w", "Red has 3 rooks"),
        ("3k5/9/9/9/9/pppppp3/9/9/9/4K4 w", "Black has 6 soldiers"),
        ("2k6/9/9/9/9/9/9/9/9/4K4 w", "Black's king cannot reach c9"),
        ("3k5/9/9/9/9/9/9/9/3A5/4K4 w", "Red's advisor cannot reach d1"),
        ("3k5/9/9/9/2B6/9/9/9/9/4K4 w", "Red's elephant cannot reach c5"),
        ("3k5/9/9/1p7/9/9/9/9/9/4K4 w", "Black's soldier cannot reach b6"),
        ("3k5/9/9/9/9/9/9/P8/9/4K4 w", "Red's soldier cannot reach a2"),
        ("4k4/9/9/9/9/9/9/9/9/4K4 w", "kings face each other"),
        ("3k5/9/9/9/9/9/9/9/9/3RK4 w", "Black is in check, but Red is to move"),
    ],
)
def test_an_impossible_fen_names_its_fault(text, fault):
    with pytest.raises(InputError, match=re.escape(fault)):
        fen.parse(text)


def test_every_reference_position_loads(reference):
    cases = json.loads((reference / "xiangqi/perft.json").read_bytes())["positions"]
    repetitions = gzip.decompress((reference / "xiangqi/repetition.json.gz").read_bytes())
    for text in {case["fen"] for case in cases + json.loads(repetitions)["cases"]}:
        assert fen.write(fen.parse(text)) == text


@pytest.mark.parametrize("text", ["startpos", " StartPos\n"])
def test_startpos_names_the_start(text):
    assert fen.write(fen.parse(text)) == fen.START
