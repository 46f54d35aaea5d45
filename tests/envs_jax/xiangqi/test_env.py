import random

import jax
import numpy as np
import pytest

import envs_jax
from envs_jax import InputError
from envs_jax.xiangqi import board, fen
from envs_jax.xiangqi.board import CANNON, POINT_NAMES, ROOK, STEPS
from tests.envs_jax.xiangqi.test_repetition import CHASE
from tests.envs_jax.xiangqi.test_rules import ENV, REPLAY, play

ACTIONS = np.arange(ENV.num_actions, dtype=np.int32)


@pytest.fixture(scope="module")
def states():
    """Every fifth position of some random games."""
    draw, found = random.Random(0), []
    for _ in range(4):
        state = ENV.load(fen.START)
        for ply in range(200):
            state = REPLAY.play(state, draw.choice(ENV.moves(state)))
            if state.terminated:
                break
            if state.in_check or ply % 5 == 0:
                found.append(state)
    return found


@pytest.mark.slow
def test_the_contract():
    envs_jax.check(envs_jax.make("xiangqi"), games=8)


def test_the_state_is_small():
    assert sum(leaf.nbytes for leaf in jax.tree.leaves(ENV.load(fen.START))) < 1000


@pytest.mark.slow
def test_it_lowers_for_accelerators():
    def everything(key):
        state = ENV.transform(ENV.init(key), 1)
        state = ENV.step(state, ENV.playout_action(state, key))
        return state, ENV.observe(state), ENV.describe_actions(state, ACTIONS)

    traced = jax.jit(jax.vmap(everything)).trace(jax.random.split(jax.random.key(0), 256))
    for platform in "cuda", "tpu":
        assert "custom_call @xla" not in traced.lower(lowering_platforms=(platform,)).as_text()


def test_fen_in_both_spellings():
    other = "rheakaehr/9/1c5c1/p1p1p1p1p/9/9/P1P1P1P1P/1C5C1/9/RHEAKAEHR r"
    assert ENV.dump(ENV.load(other)) == ENV.dump(ENV.init(jax.random.key(0))) == fen.START


def test_dump_counts_plies_and_moves():
    assert ENV.dump(play(ENV, fen.START, "h2e2 h9g7 h0g2")) == (
        "rnbakab1r/9/1c4nc1/p1p1p1p1p/9/9/P1P1P1P1P/1C2C1N2/9/RNBAKAB1R b - - 3 2"
    )


@pytest.mark.parametrize("typed", ["H2-E2", " h2 e2\n", "ｈ２ｅ２"])
def test_moves_as_people_type_them(typed):
    start = ENV.load(fen.START)
    assert ENV.dump(ENV.play(start, typed)) == ENV.dump(ENV.play(start, "h2e2"))


def test_move_text_names_each_action(states):
    for move, actions in ENV.whole_moves(states[3]).items():
        assert ENV.move_text(states[3], actions) == move


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: play(ENV, fen.START, "h2h8"), "'h2h8'.*not a legal move"),
        (lambda: play(ENV, CHASE[0], f"{CHASE[1]} " * 3), "the game is over"),
        (lambda: ENV.load("4k4/9/9/9/9/9/9/9/9/4K4 w"), "kings face"),
        (lambda: envs_jax.make("xiangqi", repetition="maybe"), "true or false"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_history_goes_back_to_the_last_capture():
    assert ENV.history(play(ENV, fen.START, "h2e2 h9g7")) == (fen.START, ["h2e2", "h9g7"])
    captured = ENV.dump(play(ENV, fen.START, "h2h9"))
    assert ENV.history(play(ENV, fen.START, "h2h9")) == (captured, [])
    assert ENV.history(play(ENV, fen.START, "h2h9 b9c7 b0c2")) == (captured, ["b9c7", "b0c2"])


def test_history_replays_to_the_state(states):
    long_shuffle = play(REPLAY, CHASE[0], f"{CHASE[1]} " * 40 + "b3b2")
    assert len(ENV.history(long_shuffle)[1]) == 128
    for state in [*states[::8], long_shuffle]:
        start, moves = ENV.history(state)
        assert ENV.dump(play(REPLAY, start, " ".join(moves))) == ENV.dump(state)


def seen_by(player, state):
    """Returns the board turned so that the player's pieces are positive and at the bottom."""
    points = fen.parse(ENV.dump(state)).board
    return [-piece for piece in reversed(points)] if player else list(points)


def control(points, sign):
    """Returns where a side can move, capture, and capture without a rook, the slow way."""
    moves, covers, cheap = set(), set(), set()
    for origin, piece in enumerate(points):
        for target, passed in STEPS[piece][origin].items() if piece * sign > 0 else ():
            screens = sum(points[point] != 0 for point in passed)
            captures = screens == (abs(piece) == CANNON)
            if captures:
                covers.add(target)
            if captures and abs(piece) != ROOK:
                cheap.add(target)
            if (captures and points[target] * sign < 0) or not (screens or points[target]):
                moves.add(target)
    return moves, covers, cheap


@pytest.mark.parametrize("viewer", [0, 1])
def test_planes_match_a_plain_model(states, viewer):
    for state in states:
        points, waiting = seen_by(viewer, state), int(viewer != state.current_player)
        expected = [
            {cell for cell, piece in enumerate(points) if piece == sign * kind}
            for sign in (1, -1)
            for kind in range(1, 8)
        ]
        for pair in zip(control(points, 1), control(points, -1), strict=True):
            expected += pair
        expected[14 + waiting] = {t for _, t in board.Board(points, waiting).legal_moves()}
        planes = np.asarray(ENV.observe(state, viewer).planes).reshape(90, 24)
        found = [set(np.flatnonzero(plane).tolist()) for plane in planes.T]
        assert found[:20] == expected
        assert found[22] == (expected[7 * waiting] if board.in_check(points, waiting) else set())
        assert found[23] == set(range(45))


def test_the_last_move_is_marked_from_either_side():
    state = play(ENV, fen.START, "h2h9")
    for viewer, cells in (0, [25, 88]), (1, [64, 1]):
        planes = np.asarray(ENV.observe(state, viewer).planes).reshape(90, 24)
        assert np.nonzero(planes[:, 20:22].T)[1].tolist() == cells


def test_the_vector():
    state = play(ENV, "4k4/R8/9/9/9/9/9/9/9/3K5 w - - 55 1", "a8a9 e9e8 a9a8 e8e9 a8a9")
    assert ENV.observe(state, 1).vector.tolist() == [1, 0.5, 1, 0, 1, 0, 0.25, -0.5]
    assert ENV.observe(state, 0).vector.tolist() == [0, 0.5, 1, 1, 0, 0.25, 0, 0.5]


def test_actions_are_described_as_they_play(states):
    for state in states:
        player = int(state.current_player)
        points = seen_by(player, state)
        _, covered, cheap = control(points, -1)
        described = jax.device_get(ENV.describe_actions(state, ACTIONS))
        for move, (action,) in ENV.whole_moves(state).items():
            origin, target = described.origin[action], described.destination[action]
            assert move == "".join(POINT_NAMES[89 - c if player else c] for c in (origin, target))
            assert described.kind[action] == points[origin] - 1
            after = board.Board(points, 0)
            captured = after.push(origin, target)
            assert described.features[action, [0, 3, 4, 5, 6]].tolist() == [
                captured != 0,
                target in covered,
                target in cheap,
                origin in covered,
                board.in_check(after.points, 1),
            ]


def features_of(state):
    features = np.asarray(ENV.describe_actions(state, ACTIONS).features)
    return {move: features[action] for move, (action,) in ENV.whole_moves(state).items()}


def test_a_capture_is_weighed_against_the_recapture():
    cannon_takes_guarded_horse = features_of(ENV.load(fen.START))["h2h9"]
    assert cannon_takes_guarded_horse[1:3] == pytest.approx([4 / 9, -0.5 / 9])


def test_a_move_that_restores_a_position_is_flagged():
    features = features_of(play(ENV, fen.START, "h0g2 h9g7 g2h0"))
    assert [move for move in features if features[move][7]] == ["g7h9"]


def test_the_heuristic_is_reds_lead_whoever_moves():
    for side in "wb":
        state = ENV.load(f"4k4/9/9/P8/9/8p/9/9/9/R2K5 {side}")
        assert ENV.heuristic(state) == pytest.approx(1)
    red, black = ENV.auxiliary_targets(state)[:, 0]
    assert 0 < red == -black < 1


def test_playouts_prefer_captures():
    state = ENV.load("4k4/9/9/r8/9/9/R8/9/9/3K5 w")
    keys = jax.random.split(jax.random.key(0), 200)
    actions = jax.jit(jax.vmap(lambda key: ENV.playout_action(state, key)))(keys)
    assert np.mean(np.asarray(actions) == ENV.whole_moves(state)["a3a6"][0]) > 0.9
