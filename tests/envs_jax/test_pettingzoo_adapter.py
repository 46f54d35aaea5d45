import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

import envs_jax

GAMES = [
    "tests.toy:Trio",
    "tests.toy:Solitaire",
    *(
        pytest.param(game, marks=pytest.mark.exhaustive)
        for game in ("tactics-6x6", "xiangqi", "yuxi-3x3", "pgx:sparrow_mahjong")
    ),
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("game", GAMES)
def test_pettingzoo_accepts_the_game(game):
    api_test(envs_jax.to_pettingzoo(game), num_cycles=400)
    seed_test(lambda: envs_jax.to_pettingzoo(game), num_cycles=10)


def test_rewards_reach_players_off_their_turn():
    env = envs_jax.to_pettingzoo("tests.toy:Trio")
    env.reset(seed=0)
    returns = dict.fromkeys(env.agents, 0)
    for agent in env.agent_iter():
        _, reward, over, *_ = env.last()
        returns[agent] += reward
        box = 2 if agent == "player_2" else 0
        env.step(None if over else (box - env.position.shift) % 3)
    assert returns == {"player_0": 8, "player_1": 0, "player_2": 2}


@pytest.mark.slow
def test_a_game_pays_its_result_and_shows_nobody_the_other_hand():
    env = envs_jax.to_pettingzoo("yuxi-3x3", render_mode="svg", die="none")
    env.reset(seed=1)
    waiting = next(agent for agent in env.agents if agent != env.agent_selection)
    assert not env.observe(waiting)["action_mask"].any()
    with pytest.raises(ValueError, match="not a legal action"):
        env.step(env.observe(env.agent_selection)["action_mask"].argmin())
    assert env.render().startswith("<svg")
    paid = {}
    for agent in env.agent_iter():
        seen, paid[agent], over, *_ = env.last()
        env.step(None if over else seen["action_mask"].argmax())
    first, second = np.asarray(env.game.scores(env.position))
    assert first != second
    assert paid == {"player_0": np.sign(first - second), "player_1": np.sign(second - first)}
