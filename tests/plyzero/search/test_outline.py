"""What a search shows of itself, and how it varies its play."""

import jax
import numpy as np

from plyzero import make_agent
from plyzero.agents.batching import take
from plyzero.search import SearchConfig
from plyzero.search.outline import outline
from tests.envs_jax.chancy import FairGuess
from tests.plyzero.search.test_search import knows_nothing, run, stack
from tests.toy import Pile

KEYS = np.zeros((1, 2), np.uint32)


def test_the_expected_line_follows_a_turn_of_two_moves_to_the_win():
    env = Pile()
    (found,) = make_agent("uct:sims=200", env).outline(env, stack([env.position(5, 1)]), KEYS)
    assert [branch.player for branch in found.line[:2]] == [1, 1]
    assert sum(branch.action + 1 for branch in found.line) == 5 and found.line[-1].value == 1
    assert sum(branch.visits for branch in found.branches) == 200
    assert sum(reply.visits for reply in found.line[0].replies) == found.line[0].visits - 1


def test_it_shows_nothing_that_happens_only_in_a_sampled_world():
    env = FairGuess()
    found = run(env, knows_nothing, stack([env.position(3)]), SearchConfig(32), edges=True)
    assert found.edges.visit_counts.shape[1] == 4 and (found.edges.child < 0).all()
    assert len(outline(take(found, 0), 0, 3).line) == 1


def test_variety_draws_among_equal_moves_and_keeps_a_win():
    env = Pile()
    states = jax.vmap(env.position)(np.repeat([100, 3], 16))
    found = run(env, knows_nothing, states, SearchConfig(12, "puct", variety=1.0))
    assert set(found.action[:16]) == {0, 1, 2}
    assert (found.q[np.arange(16, 32), found.action[16:]] > 0.5).all()
