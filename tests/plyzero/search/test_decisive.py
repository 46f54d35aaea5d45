import jax
import jax.numpy as jnp
import numpy as np
import pytest

import envs_jax
from plyzero.search import Root, SearchConfig
from plyzero.search.decisive import Decisive
from tests.plyzero.search.test_search import run, stack

ENV = envs_jax.make("xiangqi")
# Two rooks against a king and a soldier. Only i0i9 mates at once, and nearly every move wins.
MATE_IN_ONE = ENV.load("4k4/7R1/9/p8/9/9/9/9/9/3K4R w")


@pytest.mark.parametrize(("rule", "finds_it"), [("decisive", True), ("puct", False)])
def test_a_mate_that_the_prior_ignores_is_found_in_a_won_game(rule, finds_it):
    (mate,) = ENV.whole_moves(MATE_IN_ONE)["i0i9"]

    def evaluate(states, actions, keys):
        return -12.0 * (actions == mate), 0.9 * (1 - 2 * states.current_player)

    found = run(ENV, evaluate, stack([MATE_IN_ONE]), SearchConfig(sims=200, rule=rule))
    assert (found.action[0] == mate) == finds_it


@pytest.mark.parametrize(
    ("findings", "slot"),
    [
        ([[0, 0, 0]], 0),
        ([[0, 3, 5]], 2),  # the sooner win
        ([[-4, 0, 0]], 1),
        ([[0, 3, 5], [0, 3, 0]], 1),  # the win that holds in both worlds
        ([[-6, -4, -2]], 2),  # the latest loss
    ],
)
def test_proofs_overrule_values(findings, slot):
    visits, q = jnp.array([100, 20, 5]), jnp.array([0.9, 0.5, 0.1])
    root = Root(jnp.zeros(3), 0.0, visits, q, None, None, np.array(findings))
    assert Decisive().decide(root, jax.random.key(0), False)[0] == slot
