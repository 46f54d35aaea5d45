from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from envs_jax import absorb
from plyzero.search import Root, SearchConfig
from plyzero.search.decisive import Decisive
from tests.envs_jax.chancy import Gamble, NumberState, pay
from tests.plyzero.search.test_search import run, stack

MATE = 17


class WonGame(Gamble):
    """Player 0 can mate at once, and loses nothing by putting it off."""

    num_actions = 30

    def step(self, state, action, key=None):
        mates = (action == MATE) & (state.current_player == 0)
        return absorb(state, NumberState(1 - state.current_player, mates, pay(mates), state.number))


@pytest.mark.parametrize(("rule", "finds_it"), [("decisive", True), ("puct", False)])
def test_a_mate_that_the_prior_ignores_is_found_in_a_won_game(rule, finds_it):
    def evaluate(states, actions, keys):
        return -12.0 * (actions == MATE), 0.9 * (1 - 2 * states.current_player)

    env = WonGame()
    found = run(env, evaluate, stack([env.position(0)]), SearchConfig(sims=200, rule=rule))
    assert (found.action[0] == MATE) == finds_it


@pytest.mark.parametrize("overflow", [False, True])
def test_a_win_is_not_proved_against_replies_that_found_no_slot(overflow):
    # One move, and one reply, which loses.
    tree = SimpleNamespace(
        children_prior_logits=np.zeros((3, 1)),
        children_index=jnp.array([[1], [2], [-1]]),
        children_discounts=np.array([[-1.0], [0], [0]]),
        children_rewards=np.array([[0.0], [-1], [0]]),
        embeddings=SimpleNamespace(overflow=np.array([False, overflow, False])),
    )
    assert (Decisive().findings(tree)[0] > 0) != overflow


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
