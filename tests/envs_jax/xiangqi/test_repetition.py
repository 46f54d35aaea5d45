import jax
import numpy as np
import pytest

from envs_jax.xiangqi import Xiangqi, fen
from experiments.xiangqi_rules import verify
from tests.envs_jax.xiangqi.test_rules import ENV, REPLAY, play

CHECK = "4k4/R8/9/9/9/9/9/9/9/3K5 w - - 0 1", "a8a9 e9e8 a9a8 e8e9"
CHASE = "4k4/9/9/c8/9/9/1R7/9/9/3K5 w - - 0 1", "b3a3 a6b6 a3b3 b6a6"
CYCLES = {
    "perpetual check": (*CHECK, -1),
    "perpetual chase": (*CHASE, -1),
    "Black chases": ("3k5/9/9/1r7/9/9/C8/9/9/4K4 b", "b6a6 a3b3 a6b6 b3a3", 1),
    "the chased side begins": ("4k4/9/9/c8/9/9/R8/9/9/3K5 b", "a6b6 a3b3 b6a6 b3a3", -1),
    "idle moves": (fen.START, "h0g2 h9g7 g2h0 g7h9", 0),
    "protected victim": ("rr2k4/9/9/c8/9/9/1R7/9/9/3K5 w", CHASE[1], 0),
    "a soldier may chase": ("4k4/9/c8/1P7/9/9/9/9/9/3K5 w", "b6a6 a7b7 a6b6 b7a7", 0),
    "an offered trade": ("4k4/9/9/r8/9/9/1R7/9/9/3K5 w", CHASE[1], 0),
    "a stronger victim": ("4k4/9/r6r1/9/PP7/9/9/9/1C7/3K5 w", "b1a1 a7b7 a1b1 b7a7", -1),
    "two victims in turn": ("5k3/9/9/c1n6/9/9/2R6/9/9/3K5 w", "c3a3 f9f8 a3c3 f8f9", 0),
    "check and idle move": ("4k4/9/R8/9/9/9/9/9/9/3K5 w", "a7a9 e9e8 a9a7 e8e9", 0),
}


@pytest.mark.parametrize(("text", "cycle", "red"), CYCLES.values(), ids=CYCLES)
def test_the_third_time_is_judged(text, cycle, red):
    state = play(ENV, text, f"{cycle} {cycle}")  # `play` would refuse a move after an earlier end
    assert state.terminated
    assert state.rewards.tolist() == [red, -red]


@pytest.mark.parametrize("text_and_cycle", [CHECK, CHASE])
def test_replay_goes_on_through_repetitions_and_the_move_limit(text_and_cycle):
    text, cycle = text_and_cycle
    assert not play(REPLAY, text, f"{cycle} " * 80).terminated


def test_a_chase_counts_only_if_it_fills_both_cycles():
    state = play(ENV, CHASE[0], f"d0d1 e9e8 d1d0 e8e9 {CHASE[1]}")
    assert state.terminated and state.rewards.tolist() == [0, 0]


def test_the_same_points_with_the_other_side_to_move_are_no_repetition():
    # The first position stands again after 5 and 9 plies, both times with Black to move.
    state = play(ENV, CHASE[0], "b3b2 e9e8 b2b1 e8e9 b1b3 e9f9 b3c3 f9e9 c3b3")
    assert ENV.dump(state).split()[0] == CHASE[0].split()[0]
    assert not state.terminated


@pytest.mark.parametrize("shape", [(131,), pytest.param((2, 6), marks=pytest.mark.slow)])
def test_a_batch_gives_each_game_its_own_verdict(shape):
    games = list(CYCLES.values())
    states = [play(ENV, text, f"{cycle} {cycle[:-5]}") for text, cycle, _ in games]
    actions = [ENV.whole_moves(s)[game[1][-4:]][0] for s, game in zip(states, games, strict=True)]
    rows = np.resize(np.arange(len(games)), shape)
    batch = jax.tree.map(lambda *parts: np.stack(parts)[rows], *states)
    step = ENV.step
    for _ in shape:
        step = jax.vmap(step)
    after = jax.jit(step)(batch, np.array(actions)[rows])
    assert after.terminated.all()
    assert np.array_equal(after.rewards[..., 0], np.array([red for _, _, red in games])[rows])


def test_a_mirror_image_remembers_the_past():
    state = play(ENV, CHASE[0], f"{CHASE[1]} b3a3 a6b6")
    twin = jax.jit(ENV.transform)(state, 1)
    twin = ENV.play(ENV.play(twin, "i3h3"), "h6i6")
    assert twin.terminated and twin.rewards.tolist() == [-1, 1]


@pytest.mark.parametrize(
    ("text", "move", "verdict"),
    [
        ("4k4/9/9/r8/9/9/1R7/9/9/3K5 w - - 118 80", "b3b2", "ongoing"),
        ("4k4/9/9/r8/9/9/1R7/9/9/3K5 w - - 119 80", "b3b2", "draw"),
        ("4k4/9/9/r8/9/9/R8/9/9/3K5 w - - 119 80", "a3a6", "ongoing"),
        ("4k4/9/9/r8/9/9/2P6/9/9/3K5 w - - 119 80", "c3c4", "draw"),
        ("3k5/9/9/9/9/9/9/r8/1r7/4K4 b - - 119 80", "a2a0", "black_wins"),
        ("3k5/4a4/9/9/9/9/9/9/4p4/2B1K4 w", "e0e1", "draw"),
    ],
    ids=["119", "120", "capture", "soldier's move", "mate first", "last attacker taken"],
)
def test_draws_by_move_limit_and_material(text, move, verdict):
    assert verify.verdict(text, [move]) == verdict


def test_checks_beyond_the_tenth_and_their_replies_are_not_counted():
    assert play(REPLAY, CHECK[0], f"{CHECK[1]} " * 5).counted_plies == 20
    assert play(REPLAY, CHECK[0], f"{CHECK[1]} " * 7).counted_plies == 20
    assert play(REPLAY, CHECK[0], f"{CHECK[1]} " * 7 + "a8a7 e9e8").counted_plies == 22


@pytest.mark.parametrize(
    ("source", "stride"),
    [("constructed", 1), ("real", 40), pytest.param("real", 1, marks=pytest.mark.exhaustive)],
)
def test_verdicts_match_pikafish(reference, source, stride):
    cases = verify.repetition_cases(reference / "xiangqi")[source][::stride]
    assert len(cases) >= 45
    assert [c["id"] for c in cases if verify.verdict(c["fen"], c["moves"]) != c["pikafish"]] == []


def test_the_two_rule_sets_do_not_share_compiled_code():
    assert Xiangqi().compile_key() == ENV.compile_key() != REPLAY.compile_key()


@pytest.mark.parametrize(
    ("text", "moves", "ending"),
    [
        ("3k5/9/9/9/9/9/9/r8/1r7/4K4 b", "a2a0", "Red loses by checkmate"),
        ("3k5/9/4P4/9/9/9/9/9/9/4K4 w", "e7e8", "Black loses by stalemate"),
        (CHECK[0], f"{CHECK[1]} " * 2, "Red loses by perpetual check"),
        ("R3k4/9/9/9/9/9/9/9/9/3K5 b", "e9e8 a9a8 e8e9 a8a9 " * 2, "Red loses by perpetual check"),
        (CHASE[0], f"{CHASE[1]} " * 2, "Red loses by perpetual chase"),
        (CYCLES["Black chases"][0], "b6a6 a3b3 a6b6 b3a3 " * 2, "Black loses by perpetual chase"),
        (CYCLES["check and idle move"][0], "a7a9 e9e8 a9a7 e8e9 " * 2, "A draw by repetition"),
        (CHASE[0].replace("0 1", "112 80"), f"{CHASE[1]} " * 2, "Red loses by perpetual chase"),
        (CHASE[0].replace("0 1", "119 80"), "b3b2", "A draw after 60 moves each without a capture"),
        (
            "3k5/4a4/9/9/9/9/9/9/4p4/2B1K4 w",
            "e0e1",
            "A draw: neither side has a piece that can cross the river",
        ),
        (CHASE[0], CHASE[1], "The game is not over"),
    ],
)
def test_each_ending_is_named(text, moves, ending):
    assert ENV.ending(play(ENV, text, moves)) == ending
