import pytest

from envs_jax import InputError
from envs_jax.xiangqi import fen, perft
from experiments.xiangqi_rules import verify


def test_start_position():
    assert [perft(fen.START, depth) for depth in range(4)] == [1, 44, 1920, 79666]


@pytest.mark.parametrize("depth", [3, pytest.param(4, marks=pytest.mark.exhaustive)])
def test_published_counts(reference, depth):
    assert verify.perft_mismatches(reference / "xiangqi", depth) == (13, [])


def test_a_side_with_no_move_has_no_leaves():
    assert perft("3k5/4P4/9/9/9/9/9/9/9/4K4 b - - 0 1", 2) == 0


def test_the_move_limit_plays_no_part():
    assert perft(fen.START.replace("0 1", "120 90"), 2) == 1920


@pytest.mark.parametrize(
    ("text", "depth", "message"),
    [(fen.START, -1, "depth"), (fen.START, 1000, "depth"), ("9/9 w", 0, "10 ranks")],
)
def test_bad_input(text, depth, message):
    with pytest.raises(InputError, match=message):
        perft(text, depth)
