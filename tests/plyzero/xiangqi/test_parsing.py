import math

import pytest

from envs_jax import InputError
from envs_jax.xiangqi import fen
from plyzero.xiangqi.gui.parsing import parse_go, parse_position


def go(text, player=0, milliseconds=False):
    return parse_go(text.split(), player, milliseconds)


def test_ucci_counts_seconds_unless_told_otherwise():
    ten_seconds = go("wtime 10000 btime 5")
    assert go("time 10 opptime 99") == go("time 10000", milliseconds=True) == ten_seconds
    assert ten_seconds.aim == pytest.approx(1 / 3)
    assert go("time 10", milliseconds=True).last_moment < 0.01


def test_each_side_reads_its_own_clock():
    assert go("wtime 5 winc 0 btime 60000 binc 2000", player=1) == go("time 60 increment 2")
    assert go("time 60 increment 2").aim == pytest.approx(4)


@pytest.mark.parametrize(
    "text", ["time 2 movestogo 1", "time 2 increment 30", "movetime 2000", "time 2 movestogo 0"]
)
def test_a_move_never_takes_the_whole_clock(text):
    limits = go(text)
    assert 0 < limits.aim <= limits.deadline <= limits.last_moment < 1.8


def test_limits_without_a_clock():
    assert (go("depth 2").depth, go("draw nodes 50").nodes, go("").aim) == (2, 50, math.inf)
    assert go("depth infinite").hold and go("ponder time 5").hold and not go("time 5").hold
    with pytest.raises(InputError, match="time needs a number"):
        go("time soon")


def test_a_position_keeps_the_moves_from_the_last_capture():
    game = parse_position(["startpos", "moves", "b0c2", "b9c7", "H2H9", "i9h9", "c3c4"])
    assert game.moves == ("i9h9", "c3c4")
    assert game.fen == "r1bakabCr/9/1cn4c1/p1p1p1p1p/9/9/P1P1P1P1P/1CN6/9/R1BAKABNR b - - 0 2"
    assert parse_position(["fen", *fen.START.split(), "moves"])[:2] == (fen.START, ())
