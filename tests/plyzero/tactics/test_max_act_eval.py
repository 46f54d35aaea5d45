import jax
import numpy as np
import pytest

import envs_jax
import plyzero
from plyzero.agents.batching import split_keys
from tests.envs_jax.tactics import boards


@pytest.mark.slow
@pytest.mark.parametrize("stride", [3, pytest.param(1, marks=pytest.mark.exhaustive)])
def test_the_recorded_decisions(reference, tmp_path, stride):
    env = boards.roomy_game(tmp_path)
    agent, step_env, checked = plyzero.make_agent("greedy", env), jax.jit(env.step), 0

    def decide(state):
        return agent.act(
            env, jax.tree.map(lambda x: np.asarray(x)[None], state), jax.random.key(0)
        )[0]

    for game in boards.oracle_games(reference, "maxacteval")[::stride]:
        state = env.load(boards.oracle_map(game))
        for step in game["steps"]:
            move = boards.oracle_move(step, step["action"])
            *choice, order = env.whole_moves(state)[move]
            for unit in choice:
                assert "x" not in move or decide(state) == unit  # Otherwise the unit is random.
                state = step_env(state, unit)
            assert decide(state) == order
            state, checked = step_env(state, order), checked + 1
    assert checked == 651 if stride == 1 else checked > 100


@pytest.mark.slow
def test_its_compiled_form_makes_the_same_choices():
    env, key = envs_jax.make("tactics-6x6"), jax.random.key(0)
    agent, keys = plyzero.make_agent("greedy", env), jax.random.wrap_key_data(split_keys(key, 8))
    states = jax.jit(jax.vmap(env.init))(keys)
    compiled = jax.jit(lambda act, *given: act(*given))(agent.compiled(env), env, states, keys)
    assert compiled.tolist() == agent.act(env, states, key).tolist()
