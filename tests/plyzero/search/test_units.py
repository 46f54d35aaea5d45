"""A game's rewards may be in any unit."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from plyzero import make_agent
from plyzero.search import SearchConfig
from tests.plyzero.search.test_search import arbitrary, run, stack
from tests.toy import Pile

STATES = stack([Pile().position(n, n % 2) for n in range(1, 12)])


class Judged(Pile):
    """Its heuristic misleads, so a player must tell a sure win from a lead."""

    stake = 1

    def step(self, state, action, key=None):
        after = super().step(state, action, key)
        return after.replace(rewards=self.stake * after.rewards)

    def heuristic(self, state):
        return 2 * jnp.sin(1.0 * state.stones)

    def compile_key(self):
        return ()


class LowStakes(Judged):
    stake = 4


class HighStakes(Judged):
    stake = 100


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"rule": "decisive"}, marks=pytest.mark.slow),
        pytest.param({"rule": "puct"}, marks=pytest.mark.exhaustive),
        pytest.param({"value_scale": 0.05, "rescale_values": False}, marks=pytest.mark.slow),
        pytest.param({"rule": "rollout", "depth": 1}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_a_search_is_the_same_in_any_unit(options):
    def search(env):
        def evaluate(states, actions, keys):
            logits, value = arbitrary(states.stones, actions, keys)
            return logits, env.stake * value

        return run(env, evaluate, STATES, SearchConfig(sims=24, **options))

    # A game that pays 1 is won or lost, and `decisive` knows that nothing beats a win there.
    cheap = LowStakes() if options == {"rule": "decisive"} else Judged()
    low, high, ratio = search(cheap), search(HighStakes()), HighStakes.stake / cheap.stake
    np.testing.assert_array_equal(high.action, low.action)
    np.testing.assert_array_equal(high.visit_counts, low.visit_counts)
    np.testing.assert_allclose(high.weights, low.weights, atol=1e-4)
    np.testing.assert_allclose(high.q, ratio * low.q, atol=1e-3)
    np.testing.assert_allclose(high.raw_value, ratio * low.raw_value, atol=1e-3)


@pytest.mark.parametrize(
    "name", ["greedy", pytest.param("uct:sims=12,playout=1", marks=pytest.mark.slow)]
)
def test_a_baseline_is_the_same_in_any_unit(name):
    games, key = (Judged(), HighStakes()), jax.random.key(0)
    low, high = (make_agent(name, env).act(env, STATES, key) for env in games)
    np.testing.assert_array_equal(high, low)
    assert low[:2].tolist() == [0, 1]  # It takes a win.
