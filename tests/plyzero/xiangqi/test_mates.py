import pytest

from envs_jax.xiangqi.notation import iccs
from experiments.cuhk.strength.trials import mating_moves
from plyzero.xiangqi.gui.mates import plies_to_mate
from tests.envs_jax.xiangqi.host_games import board_of

TWO_ROOKS = "4k4/9/9/p8/9/9/9/9/9/3K3RR w"


@pytest.mark.parametrize(
    ("text", "move", "plies"),
    [
        pytest.param("4k4/7R1/9/p8/9/9/9/9/9/3K4R w", "i0i9", 1, id="mate"),
        pytest.param("3k5/9/4P4/9/9/9/9/9/9/4K4 w", "e7e8", 1, id="no move"),
        pytest.param("4k4/7R1/9/p8/9/9/9/9/9/3K4R b", "a6a5", 2, id="mated"),
        pytest.param(TWO_ROOKS, "h0h8", 3, id="a quiet move"),
        pytest.param("startpos", "h2e2", None, id="none"),
    ],
)
def test_the_distance_to_mate(text, move, plies):
    assert plies_to_mate(board_of(text), move, 1000) == plies


def test_it_agrees_with_a_plain_search_on_every_move():
    board = board_of(TWO_ROOKS)
    moves = [iccs(*move) for move in board.legal_moves()]
    found = {move for move in moves if plies_to_mate(board, move, 2000) == 3}
    assert found == {iccs(*move) for move in mating_moves(board, 2)} != set()


def test_nothing_is_claimed_without_the_positions_to_prove_it():
    assert plies_to_mate(board_of(TWO_ROOKS), "h0h8", 4) is None
