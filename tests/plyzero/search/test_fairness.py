"""No fair agent may be swayed by what its player cannot know."""

import jax
import numpy as np
import pytest

import envs_jax
from plyzero import NetworkConfig, ResNet, make_agent
from plyzero.agents.batching import take
from plyzero.agents.searching import NetworkAgent
from plyzero.arena.games import draw_starts
from plyzero.networks.interface import initialize
from plyzero.search import SearchConfig


@pytest.fixture(scope="module")
def twins():
    env = envs_jax.make("yuxi-3x3", exchange=True)
    states = take(draw_starts(env, 32, jax.random.key(0), 7), slice(None))
    others = jax.jit(jax.vmap(env.resample_hidden))(states, jax.random.split(jax.random.key(1), 32))
    assert all(env.dump(take(states, n)) != env.dump(take(others, n)) for n in range(4))
    return env, states, others


def agent_for(env, name, privileged):
    if name not in ("gumbel", "puct"):
        return make_agent(name + ",privileged=true" * privileged, env)
    network = ResNet.for_game(env, NetworkConfig(blocks=1, channels=8))
    # An untrained network is nearly flat. Larger weights give it opinions for a leak to sway.
    variables = jax.tree.map(lambda x: 3 * x, initialize(network, env, jax.random.key(0)))
    return NetworkAgent(network, variables, SearchConfig(sims=32, rule=name, privileged=privileged))


def same_actions(twins, name, privileged=False):
    env, states, others = twins
    agent, key = agent_for(env, name, privileged), jax.random.key(2)
    return np.array_equal(agent.act(env, states, key), agent.act(env, others, key))


def test_twins_look_the_same(twins):
    env, states, others = twins
    look = jax.jit(jax.vmap(lambda state: (env.observe(state), env.legal_action_mask(state))))
    jax.tree.map(np.testing.assert_array_equal, look(states), look(others))


@pytest.mark.parametrize(
    "name",
    ["random", "greedy", "uct:sims=32", "gumbel", pytest.param("puct", marks=pytest.mark.slow)],
)
def test_fair_agents_choose_alike(twins, name):
    assert same_actions(twins, name)


@pytest.mark.parametrize("name", ["gumbel", pytest.param("uct:sims=32", marks=pytest.mark.slow)])
def test_privileged_agents_do_not(twins, name):
    assert not same_actions(twins, name, privileged=True)


def test_simulations_count_over_all_worlds(twins):
    env, states, _ = twins
    agent = make_agent("uct:sims=32", env)
    assert agent.config.num_worlds(env) == 4
    assert (agent.analyse(env, states, jax.random.key(0)).visits.sum(axis=1) == 32).all()
