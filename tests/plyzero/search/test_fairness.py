"""No fair agent may be swayed by what its player cannot know."""

import jax
import numpy as np
import pytest

import envs_jax
from envs_jax.yuxi.tables import NO_CARD
from plyzero import NetworkConfig, ResNet, make_agent
from plyzero.agents.searching import NetworkAgent
from plyzero.arena.openings import Openings
from plyzero.networks.interface import initialize
from plyzero.search import SearchConfig
from tests.envs_jax.chancy import FairGuess
from tests.plyzero.search.test_search import stack

GAMES = ["digits", pytest.param("twins", marks=pytest.mark.exhaustive)]


@pytest.fixture(scope="module")
def twins():
    env = envs_jax.make("yuxi-3x3", exchange=True)
    states = Openings(env, 7).draw(32, jax.random.key(0))
    # Made by hand and not by `resample_hidden`, which is under test too.
    others, rng = jax.tree.map(np.copy, states), np.random.default_rng(0)
    for hands, decks, mover in zip(others.hands, others.decks, others.current_player, strict=True):
        own_unseen = decks[mover, 2 : np.sum(decks[mover] != NO_CARD)]
        own_unseen[:] = rng.permutation(own_unseen)
        enemy_hand, enemy_deck = hands[1 - mover], decks[1 - mover]
        for cards in enemy_hand, enemy_deck:
            cards[cards != NO_CARD] = np.sort(rng.integers(100, size=np.sum(cards != NO_CARD)))
    others.deck_numbers[np.arange(32), 1 - others.current_player] = 3
    return env, states, others


@pytest.fixture(scope="module")
def digits():
    env = FairGuess()
    return env, *(stack([env.position((n + shift) % 10) for n in range(8)]) for shift in (0, 3))


def agent_for(env, name, privileged):
    if name not in ("gumbel", "puct"):
        return make_agent(name + ",privileged=true" * privileged, env)
    network = ResNet.for_game(env, NetworkConfig(blocks=1, channels=8))
    # Large weights give it opinions for a leak to sway.
    shapes = jax.eval_shape(lambda: initialize(network, env, jax.random.key(0)))
    rng = np.random.default_rng(0)
    variables = jax.tree.map(lambda x: rng.normal(0, 0.2, x.shape).astype(x.dtype), shapes)
    return NetworkAgent(network, variables, SearchConfig(sims=32, rule=name, privileged=privileged))


def same_actions(twins, name, privileged=False):
    env, states, others = twins
    agent, key = agent_for(env, name, privileged), jax.random.key(2)
    return np.array_equal(agent.act(env, states, key), agent.act(env, others, key))


@pytest.mark.slow
def test_twins_look_the_same_and_give_the_same_worlds(twins):
    env, states, others = twins

    @jax.jit
    @jax.vmap
    def look(state):
        world = env.resample_hidden(state, jax.random.key(1))
        return env.observe(state), env.legal_action_mask(state), world

    jax.tree.map(np.testing.assert_array_equal, look(states), look(others))


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize(
    "name", ["greedy", "uct:sims=32", "gumbel", pytest.param("puct", marks=pytest.mark.slow)]
)
def test_fair_agents_choose_alike(request, game, name):
    assert same_actions(request.getfixturevalue(game), name)


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("name", [pytest.param("gumbel", marks=pytest.mark.slow), "uct:sims=32"])
def test_privileged_agents_do_not(request, game, name):
    assert not same_actions(request.getfixturevalue(game), name, privileged=True)


def test_simulations_count_over_all_worlds(digits):
    env, states, _ = digits
    agent = make_agent("uct:sims=32", env)
    assert agent.config.num_worlds(env) == 4
    assert (agent.analyse(env, states, jax.random.key(0)).visit_counts.sum(axis=1) == 32).all()


def test_gumbel_tries_four_actions_in_four_worlds(digits):
    env, states, _ = digits
    visits = agent_for(env, "gumbel", False).analyse(env, states, jax.random.key(0)).visit_counts
    assert ((visits > 0).sum(axis=1) == 4).all()
