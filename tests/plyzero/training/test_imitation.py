import gzip
import json

import jax
import numpy as np
import pytest
from safetensors.numpy import load_file

import envs_jax
import plyzero
from envs_jax import InputError
from plyzero.store import datasets
from plyzero.store.datasets import Dataset, Game
from plyzero.store.runs import RunFolder
from plyzero.training import checkpoints
from plyzero.training.parts import Parts
from plyzero.training.recorded import RecordedGames
from plyzero.training.resuming import Resumption
from tests.plyzero.training.quick import QUIET
from tests.toy import Pile, Solitaire, Trio

PILE, GAME = Pile(), "tests.toy:Pile"
CONFIG = [
    QUIET,
    {"dataset.updates": 20, "learner.optimizer": "muon", "learner.learning_rate": 0.02},
]


def pile(stones, moves, result=None, **labels):
    return Game(PILE.dump(PILE.position(stones)), tuple(moves.split()), result, **labels)


def everything(games):
    return games.positions(np.arange(len(games)))


def test_values_are_the_movers_also_when_a_player_moves_twice():
    seen = everything(RecordedGames(PILE, [pile(7, "0 1 0 2", 1)], "x"))
    assert seen.state.stones.tolist() == [7, 6, 4, 3]
    assert (seen.action.tolist(), seen.value.tolist()) == ([0, 1, 0, 2], [1, -1, -1, 1])


def test_labels_replace_the_result_and_an_unknown_result_is_read_from_the_end():
    games = [pile(4, "0 2", -1, values=(0.5, 0.25), weights=(0, 1)), pile(4, "0 2"), pile(9, "0")]
    seen = everything(RecordedGames(PILE, games, "x"))
    assert seen.value.tolist() == [0.5, -0.25, -1, 1, 0]
    assert seen.weight.tolist() == [0, 1, 1, 1, 1]


def test_three_players_get_what_is_still_to_be_paid_and_dice_need_a_record_a_position():
    env, state, moves, paid = Trio(), Trio().init(jax.random.key(0)), [], []
    start = env.dump(state)
    while not state.terminated:
        moves.append(env.moves(state)[-1])
        state = env.play(state, moves[-1])
        paid.append(state.rewards)
    to_come = np.cumsum(paid[::-1], axis=0)[::-1]
    games = [Game(start, tuple(moves), None), Game(start, tuple(moves[:2]), tuple(to_come[0]))]
    found = everything(RecordedGames(env, games, "x")).outcome
    np.testing.assert_allclose(found, [*to_come, *to_come[:2]], atol=1e-6)
    with pytest.raises(InputError, match="game 1: one number cannot stand for every player"):
        RecordedGames(env, [Game(start, tuple(moves), 1)], "x")

    dice = Solitaire()
    state = dice.init(jax.random.key(0))
    start, move = dice.dump(state), dice.moves(state)[0]
    assert everything(RecordedGames(dice, [Game(start, (move,), (7,))], "x")).value.tolist() == [7]
    with pytest.raises(InputError, match="cannot repeat this game's rolls"):
        RecordedGames(dice, [Game(start, (move, move), (7,))], "x")


def test_a_result_for_each_player_is_stored_as_version_2(tmp_path):
    for version, result in (1, 1), (2, (5.0, -2.0, 0.5)):
        datasets.save(file := tmp_path / f"{version}", Dataset("Pile", [pile(4, "0", result)]))
        assert json.loads(gzip.decompress(file.read_bytes()).splitlines()[0])["version"] == version
        assert datasets.load(file).train[0].result == result


def test_each_epoch_holds_every_position_once_in_a_new_order():
    games = RecordedGames(PILE, [pile(11, "0 " * n) for n in range(1, 11)], "x")
    drawn = np.concatenate([games.shuffled((3,), first, 11) for first in range(0, 110, 11)])
    assert sorted(drawn[:55]) == sorted(drawn[55:]) == list(range(55))
    assert set(drawn[:11]) != set(drawn[55:66])


@pytest.mark.slow
def test_xiangqi_records_replay_to_the_positions_of_play_and_stop_at_a_repetition():
    env, rng, games, expected = envs_jax.make("xiangqi"), np.random.default_rng(0), [], []
    for start in "startpos", "2bak4/4a4/4b4/p1n3c1p/9/6R2/P7P/2C1B1N2/4A4/4KA3 b":
        state, moves = env.load(start), []
        while len(moves) < 40 and not state.terminated:
            moves.append(str(rng.choice(env.moves(state))))
            expected.append((env.dump(state), env.whole_moves(state)[moves[-1]][0]))
            state = env.play(state, moves[-1])
        games.append(Game(start, (moves[0].upper(), *moves[1:]), 0))
    recorded = RecordedGames(env, games, "x")
    order = rng.permutation(len(recorded))
    seen = recorded.positions(order)
    states = (jax.tree.map(lambda x, n=n: x[n], seen.state) for n in range(len(order)))
    assert list(zip(map(env.dump, states), seen.action, strict=True)) == [
        expected[n] for n in order
    ]
    shuffling = Game("startpos", ("b0c2", "b9c7", "c2b0", "c7b9") * 5, 0)
    assert 4 <= len(RecordedGames(env, [shuffling], "x")) <= 12


@pytest.mark.slow
@pytest.mark.parametrize(
    ("moves", "message"),
    [("h2e2 h2e2", "move 2, 'h2e2', is not legal"), ("h2e2 a9a5", "decision 2 is not legal")],
)
def test_an_illegal_move_is_refused_with_its_place(moves, message):
    games = [Game("startpos", ("h2e2",), 1), Game("startpos", tuple(moves.split()), 1)]
    with pytest.raises(InputError, match=f"x.gz, game 2: {message}"):
        RecordedGames(envs_jax.make("xiangqi"), games, "x.gz")


@pytest.mark.slow
def test_a_run_learns_the_records_and_resumes_without_the_file(tmp_path, quick):
    good = [pile(stones, str(stones % 3), 1) for stones in range(4, 12)]
    ignored = [pile(stones, str((stones + 1) % 3), 1, weights=(0,)) for stones in range(4, 12)]
    datasets.save(file := tmp_path / "games.gz", Dataset("Pile", good + 2 * ignored, good))
    options = {"config": CONFIG, "dataset": file, "progress": False}
    straight = plyzero.train(GAME, steps=6, out=tmp_path / "a", **options)
    stopped = plyzero.train(GAME, steps=2, out=tmp_path / "b", **options)
    file.unlink()
    plyzero.train(GAME, resume=stopped, steps=4, progress=False)
    one, other = (load_file(run.path / "agent.safetensors") for run in (straight, stopped))
    assert all(np.array_equal(one[name], other[name]) for name in one)
    last = straight.metrics()[-1]
    assert (last["validation_accuracy"], last["epochs"]) == (1, 6 * 20 * 16 / 24)
    assert last["validation_value_error"] < 0.1
    larger = Resumption(RunFolder(stopped), GAME, {"learner.batch": 32}, Parts()).trainer
    state, _ = checkpoints.load(larger, RunFolder(stopped))
    assert state.written * 32 == 6 * 20 * 16  # It goes on from the same place in its epoch.


@pytest.mark.parametrize("label", [{"values": [0]}, {"values": [0, 2]}, {"weights": [1, -1]}])
def test_labels_are_stored_and_checked(label, tmp_path):
    game = pile(4, "0 2", -1, values=(0.5, -1), weights=(0, 1))
    datasets.save(file := tmp_path / "games.gz", Dataset("Pile", [game]))
    assert datasets.load(file).train == (game,)
    header, line = gzip.decompress(file.read_bytes()).decode().splitlines()
    file.write_text(f"{header}\n{json.dumps(json.loads(line) | label)}\n")
    with pytest.raises(InputError, match=f"line 2: not a game: .*{next(iter(label))}"):
        datasets.load(file)


def test_a_dataset_of_another_game_leaves_no_run_behind(tmp_path):
    datasets.save(file := tmp_path / "games.gz", Dataset("Pile", [pile(4, "0")]))
    with pytest.raises(InputError, match="holds games of Pile, not of xiangqi"):
        plyzero.train("xiangqi", dataset=file, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
