import json
import types

import jax
import numpy as np
import pytest

import plyzero
from plyzero.cli import main
from tests.envs_jax.mahjong import hands
from tests.envs_jax.mahjong.test_views import scrambled
from tests.plyzero.training.quick import arrays


def finished(deal, seat, winner, loser=None):
    """A hand that player 0 opened, and that ended by ron, or with no loser by tsumo."""
    won = np.arange(4) == winner
    end = types.SimpleNamespace(
        terminated=True,
        has_won=won,
        hand_with_red=(13 + won * (loser is None))[:, None],
        last_player=3 if loser is None else loser,
        riichi=won,
        riichi_declared=np.zeros(4, bool),
        is_hand_concealed=np.arange(4) > 0,
    )
    return types.SimpleNamespace(deal=deal, seat=seat, end=end)


def test_rates_are_counted_for_the_agent_and_for_each_other_seat():
    games = [finished(0, 0, 0, 1), finished(0, 1, 1), finished(0, 2, 1, 2), finished(0, 3, None)]
    found = plyzero.mahjong.RatesResult.of(types.SimpleNamespace(games=games))
    assert [rate.mean for rate in found.agent] == [2 / 4, 1 / 4, 2 / 4, 1 / 4]
    assert [rate.mean for rate in found.opponent] == pytest.approx([1 / 12, 1 / 12, 1 / 12, 3 / 12])
    assert all(rate.low < rate.mean < rate.high for rate in (*found.agent, *found.opponent))


def test_the_preset_imitates_first():
    for platform in "cpu", "gpu":
        assert plyzero.preset("mahjong", platform).algorithm.imitation_steps > 0


@pytest.mark.slow
def test_the_shipped_agent_takes_its_wins_and_sees_nothing_hidden():
    states, key = hands.sample(), jax.random.key(0)
    agent = plyzero.make_agent("pretrained", hands.ENV)
    chosen = agent.act(hands.ENV, states, key)
    assert (chosen == agent.act(hands.ENV, scrambled(states, states.current_player), key)).all()
    may_win = states.legal_action_mask[np.arange(len(chosen)), states.current_player, 73:75]
    assert may_win.sum() > 4 and np.isin(chosen[may_win.any(axis=1)], (73, 74)).all()


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_shipped_agent_wins_more_hands_than_random_players(capsys):
    assert (
        main(["mahjong", "rates", "pretrained", "--opponent=random", "--games=32", "--json"]) == 0
    )
    found = json.loads(capsys.readouterr().out)
    assert found["agent"]["win"]["low"] > found["opponent"]["win"]["high"] and found["reward"] > 0


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_run_resumes_exactly_between_imitation_and_self_play(tmp_path):
    config = {"selfplay": {"games": 4, "chunk": 16}, "learner.batch": 32, "evaluation.games": 0}
    options = {"config": config | {"algorithm.imitation_steps": 2}, "progress": False}
    straight = plyzero.train("mahjong", steps=3, out=tmp_path / "straight", **options)
    stopped = plyzero.train("mahjong", steps=1, out=tmp_path / "stopped", **options)
    plyzero.train(resume=stopped, steps=2, progress=False)
    assert [entry["loss_correction"] != 0 for entry in stopped.metrics()] == [False, False, True]
    assert hands.same(arrays(straight), arrays(stopped))
