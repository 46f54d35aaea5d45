import pytest

from envs_jax.xiangqi import Xiangqi, fen, movement
from experiments.xiangqi_rules import verify

ENV, REPLAY = Xiangqi(), Xiangqi(repetition=False)


def play(env, text, moves):
    state = env.load(text)
    for move in moves.split():
        state = env.play(state, move)
    return state


def legal_moves(text):
    """A loaded state's moves come from the host, so ask the compiled rules as well."""
    state = REPLAY.load(text)
    legal, in_check = movement.legal_moves(state.points)
    assert (legal.tolist(), in_check) == (state.legal.tolist(), state.in_check)
    return set(REPLAY.moves(state))


@pytest.mark.parametrize(
    ("text", "origin", "targets"),
    [
        pytest.param("3k5/9/9/9/9/9/9/9/9/4K4 w", "e0", "e1 f0", id="kings may not face"),
        pytest.param("3k5/9/9/9/9/9/9/5K3/9/9 w", "f2", "e2 f1", id="palace"),
        pytest.param("3k5/9/9/9/9/9/9/5A3/9/4K4 w", "f2", "e1", id="advisor"),
        pytest.param("3k5/9/9/9/9/2B6/1p7/9/9/4K4 w", "c4", "e2", id="eye and river"),
        pytest.param("3k5/9/9/9/9/9/9/9/1p7/1N2K4 w", "b0", "d1", id="horse's leg"),
        pytest.param("3k5/9/9/9/9/2P6/9/9/9/4K4 w", "c4", "c5", id="soldier at home"),
        pytest.param("3k5/9/9/9/2P6/9/9/9/9/4K4 w", "c5", "b5 c6 d5", id="soldier across"),
        pytest.param("P2k5/9/9/9/9/9/9/9/9/4K4 w", "a9", "b9", id="soldier on the last rank"),
        pytest.param("r2k5/9/9/p8/9/9/P8/9/4K4/C1B6 w", "a0", "a1 a2 a6 b0", id="one screen"),
        pytest.param("3k5/9/9/9/9/9/4r4/9/4R4/4K4 w", "e1", "e2 e3", id="pinned by a rook"),
        pytest.param("3k5/9/9/4c4/9/9/4P4/9/4N4/4K4 w", "e1", "", id="one of two screens"),
        pytest.param("3k5/9/9/9/9/9/9/3n5/3R5/4K4 w", "d1", "d2", id="pinned on a horse's leg"),
        pytest.param("3k5/9/9/4c4/9/9/9/9/9/2B1K4 w", "c0", "a2", id="may not become a screen"),
        pytest.param("5k3/9/9/9/9/9/9/9/3p5/4K4 w", "e0", "", id="a soldier and the other king"),
    ],
)
def test_where_a_piece_may_go(text, origin, targets):
    found = {move[2:] for move in legal_moves(text) if move[:2] == origin}
    assert found == set(targets.split())


def test_a_horse_between_the_kings_cannot_move():
    assert legal_moves("4k4/9/9/9/4N4/9/9/9/9/4K4 w - - 0 1") == {"e0d0", "e0e1", "e0f0"}


@pytest.mark.parametrize("env", [ENV, REPLAY])
def test_having_no_move_loses_without_a_check(env):
    loaded = env.load("3k5/4P4/9/9/9/9/9/9/9/4K4 b - - 0 1")
    for state in loaded, play(env, "3k5/9/4P4/9/9/9/9/9/9/4K4 w", "e7e8"):
        assert state.terminated and not state.in_check
        assert state.rewards.tolist() == [1, -1]
        assert env.moves(state) == []


def test_black_mates():
    state = play(ENV, "3k5/9/9/9/9/9/9/r8/1r7/4K4 b", "a2a0")
    assert state.terminated and state.in_check
    assert state.rewards.tolist() == [-1, 1]


def test_a_loaded_position_has_the_moves_of_the_played_one():
    state = ENV.load(fen.START)
    for ply in range(120):
        moves = sorted(REPLAY.moves(state))
        assert legal_moves(REPLAY.dump(state)) == set(moves)
        state = REPLAY.play(state, moves[ply * 7 % len(moves)])


@pytest.mark.parametrize("positions", [1000, pytest.param(50_000, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("source", ["random", "master"])
def test_legal_moves_match_open_spiel(request, source, positions):
    pytest.importorskip("pyspiel")
    games = [None] * positions
    if source == "master":
        games = verify.master_games(request.getfixturevalue("reference") / "xiangqi", seed=0)
    compared, wrong = verify.move_mismatches(games, positions, seed=0)
    assert compared >= positions
    assert wrong == []
