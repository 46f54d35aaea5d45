import dataclasses

import jax
import numpy as np
import pytest

import plyzero
from envs_jax import InputError
from plyzero.analysis.review import chart
from tests.plyzero.analysis.review.games import CARD, DIE, OTHER_DIE, SAFE, Opinionated, Wager, save
from tests.toy import Pile, Trio

KEY = jax.random.key(0)
# It has hardly heard of taking two stones.
NARROW = {"logits": [0, -200, 0], "sims": 128, "rule": "puct"}


def wager_judge(logits=(0, 0, 0, 0), **options):
    return Opinionated(logits, sims=64, rule="rollout", considered=4, **options)


def test_the_blunder_of_a_game_comes_first(tmp_path):
    env = Pile()
    file = save(tmp_path / "a.jsonl", env, {"start": env.position(4), "moves": ["1", "0", "0"]})
    found = plyzero.analyse(file, Opinionated(**NARROW | {"logits": [0, 0, 0]}), game=env)
    assert found.worst == (2,)
    assert [at.verdict for at in found.positions.values()] == [None, "blunder", None]
    at = found.positions[2]
    assert (at.best.move, at.played.move, at.loss) == ("1", "0", pytest.approx(2, abs=0.02))
    assert [ply[:2] for ply in at.played.line] == [(0, "0"), (1, "0")]
    assert [(reply.ply.move, reply.value) for reply in at.played.replies] == [("0", -1)]
    assert found.paid[-1].tolist() == [-1, 1] and "Move 2, Player 0: 0 loses" in repr(found)


def test_a_move_that_the_policy_ignores_gets_a_search_of_its_own():
    env, judge = Pile(), Opinionated(**NARROW)
    assert "1" not in [
        move.move for move in plyzero.analyse_position(env, env.position(2), judge, moves=1).moves
    ]
    found = plyzero.analyse_position(env, env.position(2), judge, played="1")
    assert found.best is found.played and (found.played.visits, found.played.value) == (0, 1)
    assert (found.loss, found.verdict) == (0, None)


def test_a_line_holds_the_decisions_that_a_search_takes_unasked():
    class Hurried(Pile):
        forced_steps = 1

    env = Hurried()
    found = plyzero.analyse_position(env, env.position(5), Opinionated(**NARROW), played="0")
    state = env.position(5)
    for player, move, _ in found.played.line:
        assert state.current_player == player
        state = env.play(state, move)
    assert len(found.played.line) > 1


def test_what_the_mover_could_not_see_changes_nothing(tmp_path):
    env, found = Wager(), []
    for card, seed in (1, 0), (-1, 0), (1, 1), (-1, 2):
        game = {
            "start": env.init(KEY).replace(card=np.int32(card)),
            "moves": [0, CARD, 0, DIE],
            "keys": jax.random.key(seed),
        }
        file = save(tmp_path / f"{card}-{seed}.jsonl", env, game)
        found.append(plyzero.analyse(file, wager_judge(), game=env))
    assert len({tuple(each.paid[1]) for each in found}) == 2  # The card paid, or did not.
    assert len({tuple(each.paid[2] - each.paid[1]) for each in found}) == 2  # So did the die.
    assert all(each.positions == found[0].positions for each in found)
    # Taking the card is a mistake even when it pays, and rolling is none even when it does not.
    assert found[0].worst == (1,) and found[0].positions[2].verdict is None
    assert found[0].positions[1].loss == pytest.approx(0.25, abs=0.12)
    # The judge's own value is always 0, so the second player's curve is free of the dice.
    assert len(set(chart._curves(found[0])[1].points.values())) == 1
    assert "As Player 1 saw it" in found[0].html()


def test_a_move_of_several_decisions_is_judged_whole():
    env = Wager()
    last = env.init(KEY).replace(turn=np.int32(1))
    found = plyzero.analyse_position(env, last, wager_judge(), played=f"1 {SAFE}", moves=8)
    values = {move.move: move.value for move in found.moves}
    assert len(values) == 8 and found.verdict is not None
    assert (values[f"0 {SAFE}"], values[f"1 {SAFE}"]) == pytest.approx((0.25, 0.05))


def test_noise_is_no_mistake():
    env = Wager()
    last, played = env.init(KEY).replace(turn=np.int32(1)), f"0 {OTHER_DIE}"
    found = [
        plyzero.analyse_position(env, last, wager_judge(), played=played, seed=seed)
        for seed in range(30)
    ]
    assert not any(each.verdict for each in found)
    assert any(dataclasses.replace(each, margin=0).verdict for each in found)


def test_a_move_that_a_bluffing_agent_mixes_is_no_mistake():
    env, played = Wager(), f"0 {CARD}"
    last = env.init(KEY).replace(turn=np.int32(1))
    often, seldom = (wager_judge(logits, sample=True) for logits in ([3, 2, 0, 0], [3, -3, 0, 0]))
    assert plyzero.analyse_position(env, last, often, played=played).verdict is None
    assert plyzero.analyse_position(env, last, seldom, played=played).verdict


def test_three_players_need_no_agent(tmp_path):
    env = Trio()
    start = env.init(KEY).replace(shift=np.int32(0))
    moves = [(box - turn) % 3 for turn, box in enumerate([1, 1, 1, 0, 1, 1])]
    game = {"start": start, "moves": moves, "players": "ABC"}
    found = plyzero.analyse(
        save(tmp_path / "a.jsonl", env, game), game=env, out=tmp_path / "a.html"
    )
    assert found.agent == "random rollouts" and found.worst == (4,)
    assert found.positions[4].loss == pytest.approx(3)
    assert [ply.player for ply in found.positions[4].best.line] == [0, 1, 2]
    assert (tmp_path / "a.html").read_text("utf-8").count("<polyline") == 3


def test_an_agent_that_does_not_look_ahead_gives_its_policy():
    env = Pile()
    found = plyzero.analyse_position(
        env, env.position(7), Opinionated([0, 2, 1], sims=0), played="0"
    )
    assert [(move.move, move.value) for move in found.moves] == [(m, None) for m in "120"]
    assert found.best.share == pytest.approx(0.665, abs=1e-3) and found.verdict is None
    assert "Played" in found._repr_html_()


@pytest.mark.parametrize(
    ("agent", "complaint"),
    [("greedy", "gives moves no values"), ("uct:privileged=true", "sees hidden cards")],
)
def test_a_judge_must_search_fairly(agent, complaint):
    with pytest.raises(InputError, match=complaint):
        plyzero.analyse_position(Wager(), Wager().init(KEY), agent)
