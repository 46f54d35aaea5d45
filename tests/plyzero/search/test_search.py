import functools

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pytest

import envs_jax
from envs_jax import backend
from plyzero.agents.batching import in_batches, take
from plyzero.agents.simple import legal_masks
from plyzero.arena.openings import Openings
from plyzero.search import Gumbel, Puct, SearchConfig, tree
from plyzero.search.core import search
from plyzero.search.decisive import Decisive
from plyzero.search.dynamics import advance, reward_and_discount
from plyzero.search.selection import Ucb1
from plyzero.search.slots import ILLEGAL, masked, pack
from tests.toy import Pile


def knows_nothing(states, actions, keys):
    return jnp.zeros(actions.shape), jnp.zeros(len(actions))


def arbitrary(states, actions, keys):
    """A fixed, meaningless network."""
    mixed = sum(
        x.reshape(len(actions), -1).astype(jnp.uint32).sum(1) for x in jax.tree.leaves(states)
    )
    return jnp.sin(1.0 * ((mixed[:, None] + 7 * actions.astype(jnp.uint32)) % 1009)), jnp.sin(
        mixed % 997 * 1.0
    ) / 2


def run(env, evaluate, states, config, **options):
    keys = jax.random.split(jax.random.key(0), len(states.terminated))
    return jax.device_get(
        jax.jit(lambda s: search(env, evaluate, s, keys, config, **options))(states)
    )


def stack(states):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *states)


@pytest.fixture(scope="module")
def puzzles():
    """Piles with each action's exact value. A player may move twice in a row."""

    def negamax(env, states):
        """[B, num_actions]: every action's value, by expanding the whole tree a level at a time."""
        mask = legal_masks(env, states)
        game, action = np.nonzero(mask)
        children = in_batches(functools.partial(step, env), 512, take(states, game), action)
        mover, going_on = states.current_player[game], ~children.terminated
        worth = children.rewards[np.arange(len(game)), mover]
        if going_on.any():
            sign = np.where(children.current_player == mover, 1, -1)[going_on]
            worth[going_on] = sign * negamax(env, take(children, going_on)).max(axis=1)
        values = np.full(mask.shape, -np.inf)
        values[game, action] = worth
        return values

    step, env = jax.jit(jax.vmap(Pile.step, (None, 0, 0))), Pile()
    states = jax.device_get(stack([env.position(n, p) for n in range(2, 11) for p in (0, 1)]))
    values = negamax(env, states)
    assert (values == -1).any(axis=1).sum() >= 14
    return env, states, values


def mistakes(puzzles, rule):
    env, states, values = puzzles
    # The evaluator knows nothing, and at its usual scale Gumbel stops trying new actions below the
    # root once one looks good.
    rules = {"gumbel": Gumbel(value_scale=0.02), "puct": Puct(), "uct": Ucb1(1.0)}
    selection = rules.get(rule, Decisive())
    result = run(env, knows_nothing, states, SearchConfig(sims=1500), selection=selection)
    chosen = values[np.arange(len(values)), result.action]
    return np.sum(chosen < values.max(axis=1))


@pytest.mark.parametrize("rule", ["gumbel", "puct", "uct", "decisive"])
def test_search_agrees_with_negamax(puzzles, rule):
    assert mistakes(puzzles, rule) == 0


@pytest.mark.slow
def test_that_agreement_fails_if_the_sign_flips_at_every_step(puzzles, monkeypatch):
    def always_flip(before, after):
        reward, discount = reward_and_discount(before, after)
        return reward, -jnp.abs(discount)

    monkeypatch.setattr(tree, "reward_and_discount", always_flip)
    assert mistakes(puzzles, "gumbel") > 3


@pytest.mark.parametrize(
    ("game", "rule"),
    [
        ("tests.plyzero.arena.toys:Noughts", "gumbel"),
        pytest.param("tests.plyzero.arena.toys:Noughts", "puct", marks=pytest.mark.slow),
        pytest.param("tactics-6x6", "gumbel", marks=pytest.mark.exhaustive),
    ],
)
def test_the_lean_loop_gives_what_mctx_gives(game, rule):
    env = envs_jax.make(game)
    states = Openings(env, env.opening_moves // 2).draw(16, jax.random.key(0))
    ours, stock = (
        run(env, arbitrary, states, SearchConfig(sims=100, rule=rule, loop=loop), explore=True)
        for loop in ("lean", "mctx")
    )
    np.testing.assert_array_equal(ours.visit_counts, stock.visit_counts)
    np.testing.assert_array_equal(ours.action, stock.action)
    np.testing.assert_allclose(ours.q, stock.q, atol=1e-5)
    legal = np.take_along_axis(legal_masks(env, states), ours.actions, 1)
    assert not ours.visit_counts[~legal].any() and not ours.weights[~legal].any()


def test_the_tiny_loops_of_a_single_game_compile():
    states = jax.vmap(Pile().position)(np.array([3], np.int32))
    assert run(Pile(), knows_nothing, states, SearchConfig(sims=2)).visit_counts.sum() == 2


@pytest.mark.slow
def test_a_batch_in_blocks_gives_what_it_gives_whole(monkeypatch):
    env, config = Pile(), SearchConfig(sims=12)
    states = jax.vmap(env.init)(jax.random.split(jax.random.key(0), 150))
    assert backend.block_size(150, backend.SEARCH_BLOCK) == 50
    blocks = run(env, arbitrary, states, config, explore=True)
    monkeypatch.setattr(backend, "block_size", lambda games, most: games)
    whole = run(env, arbitrary, states, config, explore=True)
    np.testing.assert_array_equal(blocks.visit_counts, whole.visit_counts)
    np.testing.assert_array_equal(blocks.action, whole.action)


def test_gumbel_gives_what_the_stock_policy_gives():
    env = Pile()
    states = stack([env.position(n, n % 2) for n in range(1, 12)])

    def judge(states):
        logits, value = arbitrary(states, jnp.tile(jnp.arange(3), (11, 1)), None)
        return masked(logits, jax.vmap(env.legal_action_mask)(states)), value * ~states.terminated

    def recurrent(params, key, action, before):
        after = jax.vmap(env.step)(before, action)
        (reward, discount), (logits, value) = reward_and_discount(before, after), judge(after)
        return mctx.RecurrentFnOutput(
            reward=reward, discount=discount, prior_logits=logits, value=value
        ), after

    logits, value = judge(states)
    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=states)
    options = {"invalid_actions": logits == ILLEGAL, "gumbel_scale": 0.0}
    stock = mctx.gumbel_muzero_policy(None, jax.random.key(0), root, recurrent, 32, **options)
    ours = run(env, arbitrary, states, SearchConfig(sims=32))
    np.testing.assert_array_equal(ours.action, stock.action)
    np.testing.assert_array_equal(ours.visit_counts, stock.search_tree.summary().visit_counts)
    np.testing.assert_allclose(ours.weights, stock.action_weights, atol=1e-5)


def test_puct_spends_all_its_noise_on_legal_actions():
    logits = masked(jnp.array([20.0, 0, 0, *[0] * 97]), jnp.arange(100) < 3)
    keys = jax.random.split(jax.random.key(0), 2000)
    priors = jnp.exp(jax.vmap(lambda key: Puct().start(logits, key, True)[0])(keys))
    np.testing.assert_allclose(
        priors.mean(axis=0)[:3], [0.75 + 0.25 / 3, 0.25 / 3, 0.25 / 3], atol=0.005
    )
    assert not priors[:, 3:].any()


@pytest.mark.parametrize("size", [40, 2000])
def test_slots_hold_the_legal_actions_and_report_overflow(size):
    masks = np.random.default_rng(0).random((200, size)) < 10 / size
    masks[:, 7] = True
    slots = jax.device_get(jax.vmap(functools.partial(pack, count=12))(masks))
    assert 0 < slots.overflow.sum() < 200
    for mask, actions, legal, overflow in zip(masks, *slots, strict=True):
        assert actions[legal].tolist() == np.flatnonzero(mask)[:12].tolist()
        assert mask[actions].all() and overflow == (mask.sum() > 12)


def test_a_narrow_tree_reports_overflow_and_the_root_can_be_narrowed():
    env = Pile()
    states = stack([env.position(2), env.position(9), env.position(1)])
    assert run(env, knows_nothing, states, SearchConfig(slots=2)).overflow.tolist() == [0, 1, 0]
    allowed = np.array([[True, False, False], [True] * 3, [False] * 3])
    found = run(env, knows_nothing, stack([env.position(2)] * 3), SearchConfig(), allowed=allowed)
    assert found.action.tolist() == [0, 1, 1]


def test_forced_decisions_are_skipped_and_their_reward_kept():
    env = Pile()
    env.forced_steps = 1
    lost = advance(env, env.position(2), jnp.int32(0))
    assert lost.terminated and lost.rewards.tolist() == [-1, 1]
    assert advance(env, env.position(2), jnp.int32(1)).rewards.tolist() == [1, -1]
    assert advance(env, env.position(6), jnp.int32(0)).stones == 5
