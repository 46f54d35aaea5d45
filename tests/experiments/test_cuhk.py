import dataclasses
import functools
import random
from itertools import starmap

import jax
import numpy as np
import pytest

import envs_jax
import plyzero
from envs_jax.xiangqi import fen
from envs_jax.xiangqi.notation import iccs
from experiments.cuhk import PAPER, lessons, report, run
from experiments.cuhk.accuracy import HeldOut
from experiments.cuhk.player import run as player
from experiments.cuhk.strength import trials
from experiments.cuhk.strength.run import CONTROLLED
from experiments.cuhk.teacher import MATE, Analysis, Teacher, board_of, boards
from experiments.cuhk.versions import evaluation, imitation, reinforcement
from experiments.cuhk.versions import run as versions
from experiments.cuhk.versions.control import KnowsTheRules
from plyzero.store.datasets import Dataset, Game
from plyzero.training.offline import OfflineTrainer
from plyzero.xiangqi.players.cuhk import players
from plyzero.xiangqi.players.cuhk.boards import Board

# The rook on h8 holds the second rank, so the other mates on the first. Black's soldier can move.
MATE_IN_ONE = "4k4/7R1/9/p8/9/9/9/9/9/3K4R w"


def test_mates_are_proved_by_trying_every_move():
    assert [iccs(*move) for move in trials.mating_moves(board_of(MATE_IN_ONE), 1)] == ["i0i9"]
    in_two = board_of("4k4/9/9/p8/9/9/9/9/9/3K3RR w")
    assert not trials.mating_moves(in_two, 1)
    assert "h0h8" in starmap(iccs, trials.mating_moves(in_two, 2))
    assert "d0d1" not in starmap(iccs, trials.mating_moves(in_two, 2))


def test_scores_go_to_the_slides_scale():
    scores = np.array([200, -400, 1600, -2800, 5000, -MATE])
    assert evaluation.on_the_slides_scale(scores, 400).tolist() == [50, -100, 135, -170, 170, -200]


def test_a_value_is_reds_and_keeps_its_score():
    for score in 0, 35, -900, 1800:
        assert lessons.score_of(lessons.value_of(Analysis(score, None), 1)) == pytest.approx(
            -score, abs=1
        )
    soon, late, ahead = (lessons.value_of(Analysis(s, None), 0) for s in (MATE - 1, MATE - 5, 5000))
    assert 1 > soon > late > ahead


def test_the_engines_lessons_are_legal_and_mark_their_blunders(fairy_stockfish):
    with Teacher() as teacher:
        assert teacher.analyse(board_of(MATE_IN_ONE), "depth 2") == (MATE - 1, (8, 89))
        mate = lessons.play(teacher, random.Random(0), board_of(MATE_IN_ONE), "depth 2", 9)
        game = lessons.play(teacher, random.Random(0), board_of(fen.START), "depth 1", 40)
    assert (mate.moves, mate.result, mate.weights) == (("i0i9",), 1, (1,))
    assert all(
        move in starmap(iccs, board.legal_moves())
        for move, board in zip(game.moves, boards(game), strict=False)
    )
    assert 0 < game.weights.count(0) < 12


@pytest.mark.slow
def test_a_position_or_its_mirror_image_in_training_is_not_new():
    test = [Game("startpos", ("h2e2", "h9g7", "h0g2"), 1), Game("startpos", ("c3c4", "c6c5"), 0)]
    training = [Game("startpos", ("b2e2", "a6a5", "a3a4"), 1)]
    found = HeldOut(Dataset("xiangqi", training, test=test), training).accuracy(lambda s: s.ply)
    assert (found["all"]["positions"], found["new"]["positions"]) == (5, 2)


@pytest.mark.slow
def test_reinforcement_rewards_the_side_that_mated():
    selectors = players.Supervised().selectors
    moves, _ = reinforcement.play(np.random.default_rng(0), selectors, selectors, 12)
    mated = ~players.step(moves.board, moves.action).legal.any(axis=1)
    assert mated.any() and (moves.reward[mated] == 1).all()
    assert 0 <= moves.reward.sum() <= mated.sum() and -1 in moves.reward


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [(0.6, 0.8, "Reproduced"), (0.4, 0.8, "Not shown"), (0.2, 0.4, "Contradicted")],
)
def test_the_verdict_on_a_version_follows_from_its_match(low, high, verdict):
    results, mean = PAPER.read(), (low + high) / 2
    results["strength"][CONTROLLED] |= {
        "score": mean,
        "score_low": low,
        "score_high": high,
    }
    row = f"know the repetition rule) | {mean:.1%} ({low:.1%} to {high:.1%}) | {verdict}"
    assert row in report.verdicts(results)


@pytest.mark.slow
def test_the_control_plays_as_018_does_unless_that_loses_at_once(monkeypatch):
    env, key = envs_jax.make("xiangqi"), jax.random.key(0)
    states = jax.tree.map(lambda x: x[None], env.play(env.load("startpos"), "h2e2"))
    (usual,) = players.Reinforced().act(env, states, key)
    assert KnowsTheRules().act(env, states, key) == usual

    def stricter(env, states, actions, real=players._by_the_rules):
        return real(env, states, actions)[0], actions == usual, -np.ones(len(actions))

    monkeypatch.setattr(players, "_by_the_rules", stricter)
    assert KnowsTheRules().act(env, states, key) != usual


def gradient(loss, *first):
    return jax.jit(jax.grad(functools.partial(loss, *first)))


@pytest.mark.exhaustive
def test_the_full_size_lowers_for_cuda(backend):
    backend("gpu")
    env, size, key = envs_jax.make("xiangqi"), versions.SIZES["full"], jax.random.key(0)
    config = PAPER.pinned(player.SIZES["full"].options)
    config = dataclasses.replace(config, algorithm=plyzero.Imitation())
    trainer = OfflineTrainer(env, config, Dataset("xiangqi", [Game("startpos", ("h2e2",), 1)]), "")
    selector, evaluator = (
        jax.eval_shape(size.selector.fresh, key)[1],
        jax.eval_shape(size.evaluator.fresh, key),
    )
    board = jax.tree.map(lambda x: np.stack([x] * size.batch), Board.of(env.load("startpos")))
    moves = imitation.Moves(board, np.zeros(size.batch, int), np.ones(size.batch))
    examples = np.zeros((500, 213), np.int8), np.zeros(213), np.ones(213), np.zeros(500)
    for step, arguments in (
        (trainer.learn, (env, trainer.template)),
        (gradient(imitation.loss, size.selector, False), (selector, moves)),
        (gradient(evaluation.loss, size.evaluator), (evaluator, examples)),
    ):
        text = jax.export.export(step, platforms=["cuda"])(*arguments).mlir_module()
        assert "dot_general" in text and "callback" not in text


@pytest.mark.exhaustive
def test_the_smoke_size_makes_its_own_games_and_can_be_reported(
    fairy_stockfish, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    results = PAPER.results("smoke", run.main, None)
    assert results["versions"]["001"]["games"] == 16
    assert results["player"]["accuracy"]["stage"] == "masters"  # Four games cannot pass the gate.
    rated = results["strength"]["round robin"]["players"]
    assert max(rated, key=lambda name: rated[name]["elo"][0]) == "engine:nodes=256"
    match = results["strength"][CONTROLLED]
    assert match["score"] == pytest.approx(
        (match["wins"] + match["draws"] / 2) / match["games"], abs=1e-3
    )
    assert f"know the repetition rule) | {match['score']:.1%} (" in report.verdicts(results)
    assert "over 256" not in report.level_nodes(results)
