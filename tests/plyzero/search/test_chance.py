"""Search in games whose steps roll dice."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from envs_jax import Env, InputError, Observation, absorb
from examples.pig import HOLD, Pig, PigState
from plyzero import make_agent
from plyzero.search import SearchConfig
from tests.envs_jax.chancy import NumberState, pay
from tests.plyzero.search.test_search import knows_nothing, run, stack
from tests.toy import Pile, Solitaire

GOAL, PIG = 20, Pig()
FACES = np.arange(2, 7)


def pig_values(holds=None):
    """The mover's chance to win by [score, other's score, total], which is 1 past the goal.

    With `holds`, the chance of holding in each position, the other player always rolls.
    """
    score, other, total = np.indices((GOAL, GOAL, GOAL + 7))
    won, last = score + total >= GOAL, GOAL + 6

    def rolling(own, others):
        lucky = own[score[..., None], other[..., None], np.minimum(total[..., None] + FACES, last)]
        return (lucky.sum(axis=-1) + 1 - others[other, score, 0]) / 6

    def holding(others):
        return 1 - others[other, np.minimum(score + total, GOAL - 1), 0]

    own = others = np.where(won, 1, 0.5)
    for _ in range(150):
        if holds is None:
            own = others = np.where(won, 1, np.maximum(rolling(own, own), holding(own)))
        else:
            mixed = (1 - holds) * rolling(own, others) + holds * holding(others)
            own, others = np.where(won, 1, mixed), np.where(won, 1, rolling(others, own))
    return own, others


@functools.cache
def best_values():
    return jnp.asarray(2 * pig_values()[0] - 1, jnp.float32)


def exact(states, actions, keys):
    """The value under best play, with a prior that knows nothing."""
    mover = states.current_player[:, None]
    own, other = (jnp.take_along_axis(states.scores, p, 1)[:, 0] for p in (mover, 1 - mover))
    return jnp.zeros(actions.shape), best_values()[own, other, states.total]


def pig_positions(copies):
    """Every position that can arise against a player who never holds, and so never scores."""
    score, total = np.nonzero(np.add.outer(np.arange(GOAL), np.arange(GOAL)) < GOAL)
    score, total = (np.repeat(x, copies).astype(np.int32) for x in (score, total))
    zeros = np.zeros_like(score)
    rewards = np.zeros((len(score), 2), np.float32)
    return PigState(zeros, zeros > 0, rewards, np.stack([score, zeros], axis=1), total)


def score_against_always_rolling(states, actions):
    """Exactly, over both seats, for a player who holds as often as these actions do."""
    holds, counts = np.zeros((2, GOAL, GOAL, GOAL + 7))
    places = states.scores[:, 0], 0, states.total
    np.add.at(holds, places, actions == HOLD)
    np.add.at(counts, places, 1)
    own, others = pig_values(holds / np.maximum(counts, 1))
    return (own[0, 0, 0] + 1 - others[0, 0, 0]) / 2


def test_search_with_exact_values_is_level_with_best_play_in_pig():
    never_holding = pig_values(np.zeros(1))[0][0, 0, 0]
    assert 2 * never_holding - 1 == pytest.approx(float(best_values()[0, 0, 0]), abs=1e-5)
    states = pig_positions(32)
    found = run(PIG, exact, states, SearchConfig(sims=32))
    assert score_against_always_rolling(states, found.action) > 0.48


@pytest.mark.exhaustive
def test_uct_plays_pig_far_better_than_chance():
    """It falls short of best play, since playouts are too noisy to rule out every early hold."""
    states = pig_positions(2)
    actions = make_agent("uct", PIG).act(PIG, states, jax.random.key(0))
    assert score_against_always_rolling(states, np.arange(len(actions)) % 2) < 0.1
    assert score_against_always_rolling(states, actions) > 0.3


class Fork(Env):
    """Action 0 takes 0.1. Action 1 tosses a coin, for who moves next and what they may do.

    On heads player 0 has one action, which wins 1. On tails player 1 chooses between winning 0.2
    and losing 1. So the toss is worth 0.4.
    """

    num_actions = 3

    def init(self, key):
        return NumberState(jnp.int32(0), jnp.bool_(False), jnp.zeros(2), jnp.int32(0))

    def step(self, state, action, key):
        tails = jax.random.randint(key, (), 0, 2)
        reward = jnp.array([[0.1, 0, -1], [-1, -1, 1], [1, -0.2, -1]])[state.number, action]
        over = (state.number > 0) | (action == 0)
        return absorb(state, NumberState(tails, over, pay(reward), 1 + tails))

    def legal_action_mask(self, state):
        return (jnp.arange(3) == 2) == (state.number == 1)

    def observe(self, state, player=None):
        return Observation(vector=jax.nn.one_hot(state.number, 3))


@pytest.mark.parametrize("rule", ["gumbel", pytest.param("decisive", marks=pytest.mark.exhaustive)])
def test_each_outcome_has_its_own_mover_and_actions(rule):
    env = Fork()
    found = run(env, knows_nothing, stack([env.init(None)] * 16), SearchConfig(400, rule))
    assert (found.action == 1).mean() > 0.9
    np.testing.assert_allclose(found.q[:, 0], 0.1, atol=1e-5)
    assert found.q[:, 1].mean() == pytest.approx(0.4, abs=0.05)


class DealtPile(Pile):
    """A pile of 12 is rolled for afresh. No smaller one grows, so those roll nothing."""

    def step(self, state, action, key):
        stones = jnp.where(state.stones == 12, jax.random.randint(key, (), 5, 12), state.stones)
        return super().step(state.replace(stones=stones), action)


@pytest.mark.slow
def test_steps_that_roll_nothing_grow_the_same_tree_as_in_a_game_without_dice():
    states = stack([Pile().position(n, n % 2) for n in range(2, 12)])
    config = SearchConfig(sims=60, rule="puct")
    dealt, plain = (run(env, knows_nothing, states, config) for env in (DealtPile(), Pile()))
    np.testing.assert_array_equal(dealt.visit_counts, plain.visit_counts)
    np.testing.assert_allclose(dealt.q, plain.q, atol=1e-5)
    assert np.abs(dealt.q[4:]).max() > 0.3  # Only a deep tree sees the end from so far.


@pytest.mark.parametrize(
    "name", ["greedy", pytest.param("uct:sims=2000", marks=pytest.mark.exhaustive)]
)
def test_a_lone_player_keeps_a_high_die_and_rolls_a_low_one_again(name):
    env = Solitaire()
    last_turn = env.init(jax.random.key(0)).replace(turn=jnp.int32(2))
    states = stack([last_turn.replace(die=jnp.int32(die)) for die in (1, 2, 5, 6)])
    assert make_agent(name, env).act(env, states, jax.random.key(0)).tolist() == [1, 1, 0, 0]


def test_the_loop_of_mctx_is_refused():
    with pytest.raises(InputError, match="leave out loop=mctx"):
        SearchConfig(loop="mctx").check_game(PIG)
