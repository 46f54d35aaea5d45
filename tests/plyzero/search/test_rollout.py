"""The rule `rollout`, measured exactly in Kuhn poker."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from examples.kuhn import BET, Kuhn, KuhnState
from plyzero.search import SearchConfig, rollout
from plyzero.search.core import search
from tests.plyzero.search.test_search import knows_nothing, run, stack
from tests.toy import Trio

HISTORIES = [(), (0,), (1,), (0, 1)]
DEALS = list(itertools.permutations(range(3), 2))
#: [history, card]: the chance of betting. It is an equilibrium, but for a hundredth of noise.
NEAR_EQUILIBRIUM = np.array([[0.2, 0, 0.6], [1 / 3, 0, 1], [0, 1 / 3, 1], [0, 0.2 + 1 / 3, 1]])
NEAR_EQUILIBRIUM = 0.01 + 0.98 * NEAR_EQUILIBRIUM


class ResampledKuhn(Kuhn):
    def resample_hidden(self, state, key):
        own = state.cards[state.current_player]
        other = (own + jax.random.randint(key, (), 1, 3)) % 3
        return state.replace(cards=jnp.where(jnp.arange(2) == state.current_player, own, other))

    def compile_key(self):
        return ()


def worth(bets, cards, history=()):
    """Player 0's expected chips."""
    if history not in HISTORIES:
        if history[-2:] == (1, 0):
            return 1 if len(history) == 2 else -1
        return (1 + history[-1]) * np.sign(cards[0] - cards[1])
    bet = bets[HISTORIES.index(history), cards[len(history) % 2]]
    return (1 - bet) * worth(bets, cards, (*history, 0)) + bet * worth(bets, cards, (*history, 1))


def exploitability(bets):
    """Half of NashConv, from every pure strategy of each player."""
    gains = []
    for sign, rows in (1, [0, 3]), (-1, [1, 2]):
        replies = np.tile(bets, (64, 1, 1))
        replies[:, rows] = np.reshape(list(itertools.product((0, 1), repeat=6)), (64, 2, 3))
        gains.append(max(sign * np.mean([worth(r, cards) for cards in DEALS]) for r in replies))
    return sum(gains) / 2


def values(bets):
    """[history, card]: what the policy is worth to the mover, given the other's play so far."""
    total, reach = np.zeros((2, 4, 3))
    for (row, history), cards in itertools.product(enumerate(HISTORIES), DEALS):
        mover, chance = len(history) % 2, 1.0
        if history:
            bet = bets[HISTORIES.index(history[:-1]), cards[1 - mover]]
            chance = bet if history[-1] == BET else 1 - bet
        total[row, cards[mover]] += chance * (1 - 2 * mover) * worth(bets, cards, history)
        reach[row, cards[mover]] += chance
    return total / reach


def position(history, cards):
    actions = np.array([*history, -1, -1, -1][:3], np.int32)
    mover, rewards = np.int32(len(history) % 2), np.zeros(2, np.float32)
    return KuhnState(mover, np.bool_(False), rewards, np.array(cards, np.int32), actions)


def improver(config, copies=256):
    """Returns (policy, values) -> how often search bets, over its own random numbers."""
    places = [(h, np.roll([card, (card + 1) % 3], len(h))) for h in HISTORIES for card in range(3)]
    states = jax.tree.map(lambda x: x.repeat(copies, 0), stack([position(*p) for p in places]))
    keys = jax.random.split(jax.random.key(0), 12 * copies)

    @jax.jit
    def improve(bets, table):
        def evaluate(states, actions, keys):
            turn = jnp.sum(states.history >= 0, axis=1)
            row = jnp.where(turn == 1, 1 + states.history[:, 0], jnp.minimum(2 * turn, 3))
            card = jnp.take_along_axis(states.cards, states.current_player[:, None], 1)[:, 0]
            bet = bets[row, card]
            return jnp.log(jnp.stack([1 - bet, bet], axis=1)), table[row, card]

        found = search(ResampledKuhn(), evaluate, states, keys, config)
        return found.weights[:, BET].reshape(4, 3, copies).mean(axis=2)

    return lambda bets, table: np.asarray(improve(bets, table))


@pytest.fixture(scope="module")
def improve():
    return improver(SearchConfig(sims=32, rule="rollout", sample=True))


def test_the_measure_of_exploitability():
    assert exploitability(np.full((4, 3), 0.5)) == pytest.approx(0.458, abs=1e-3)
    assert exploitability((NEAR_EQUILIBRIUM - 0.01) / 0.98) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("value_error", [0, 0.05])
def test_search_leaves_an_equilibrium_no_more_exploitable(improve, value_error):
    errors = np.random.default_rng(0).normal(0, value_error, (4, 3))
    searched = improve(NEAR_EQUILIBRIUM, values(NEAR_EQUILIBRIUM) + errors)
    assert exploitability(searched) <= exploitability(NEAR_EQUILIBRIUM) + value_error / 50


def test_search_mends_a_poor_policy(improve):
    poor = 0.2 + 0.6 * NEAR_EQUILIBRIUM
    assert exploitability(improve(poor, values(poor))) < 0.8 * exploitability(poor)


@pytest.mark.slow
def test_trusting_the_sampled_worlds_would_be_exploitable(monkeypatch):
    sure = rollout.sure_advantages
    monkeypatch.setattr(rollout, "sure_advantages", lambda *given: sure(*given[:2], None))
    improve = improver(SearchConfig(sims=32, rule="rollout"))
    searched = improve(NEAR_EQUILIBRIUM, values(NEAR_EQUILIBRIUM))
    assert exploitability(searched) > exploitability(NEAR_EQUILIBRIUM) + 0.003


@pytest.mark.slow
def test_three_players_are_valued_at_their_own_next_decision():
    def evaluate(states, actions, keys):
        """It opens the empty box, and its value tells whose turn it is, and which."""
        return -50.0 * ((actions + states.shift[:, None]) % 3), 100.0 * states.turn

    env = Trio()
    start = env.init(jax.random.key(0)).replace(shift=jnp.int32(0))
    turns = [start.replace(turn=jnp.int32(n), current_player=jnp.int32(n % 3)) for n in range(6)]
    config = SearchConfig(sims=6, rule="rollout", considered=3, depth=1)
    later = np.array([300, 400, 500, 0, 0, 0])[:, None]
    np.testing.assert_allclose(
        run(env, evaluate, stack(turns), config).q, later + np.array([0, 3, 1])
    )


@pytest.mark.slow
def test_a_sampled_move_is_drawn_from_the_weights():
    env = Trio()
    states = stack([env.init(jax.random.key(0)).replace(shift=jnp.int32(0))] * 2048)
    config = SearchConfig(sims=24, rule="rollout", sample=True, step_size=5)
    found = run(env, knows_nothing, states, config)
    weights = found.weights.mean(axis=0)
    assert weights[1] > weights[2] > weights[0] > 0.05
    np.testing.assert_allclose(np.bincount(found.action) / 2048, weights, atol=0.03)


def test_an_advantage_within_its_noise_moves_nothing():
    returns = jnp.array([[1.0, 0], [-1, 0], [1, 0], [-0.5, 0]])
    assert not rollout.sure_advantages(returns, jnp.array([0.5, 0.5]), None).any()
    sure = rollout.sure_advantages(returns + jnp.array([20, 0]), jnp.array([0.5, 0.5]), None)
    np.testing.assert_allclose(sure, [10, -10], atol=0.1)
