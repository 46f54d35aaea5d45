import json

import pytest

from envs_jax.xiangqi import fen
from envs_jax.xiangqi.board import POINTS, in_check
from envs_jax.xiangqi.notation import iccs
from tests.envs_jax.xiangqi.host_games import STARTS, board_of


def perft(board, depth):
    if depth == 1:
        return sum(1 for _ in board.legal_moves())
    return sum(perft(board.after(move), depth - 1) for move in board.legal_moves())


def test_perft_of_the_start():
    assert [perft(board_of(fen.START), depth) for depth in (1, 2)] == [44, 1920]


@pytest.mark.parametrize("depth", [2, pytest.param(3, marks=pytest.mark.exhaustive)])
def test_perft_of_the_reference_positions(reference, depth):
    for case in json.loads((reference / "xiangqi/perft.json").read_bytes())["positions"]:
        assert perft(board_of(case["fen"]), depth) == case["nodes"][str(depth)], case["name"]


def test_a_horse_between_the_kings_is_pinned():
    board = board_of("4k4/9/9/9/4N4/9/9/9/9/4K4 w")
    assert sorted(iccs(*move) for move in board.legal_moves()) == ["e0d0", "e0e1", "e0f0"]


def test_a_side_may_have_no_move_without_being_in_check():
    board = board_of("3k5/4P4/9/9/9/9/9/9/9/4K4 b")
    assert not in_check(board.points, 1)
    assert list(board.legal_moves()) == []


@pytest.mark.parametrize("start", STARTS)
def test_is_legal_accepts_the_legal_moves_alone_and_changes_nothing(start):
    board = board_of(start)
    accepted = {(a, b) for a in POINTS for b in POINTS if board.is_legal(a, b)}
    assert accepted == set(board.legal_moves())
    assert tuple(board.points) == fen.parse(start).board
