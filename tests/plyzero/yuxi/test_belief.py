import chex
import jax
import numpy as np
import pytest

import envs_jax
import plyzero
from envs_jax.yuxi import editions
from envs_jax.yuxi.cards import COPY_LIMITS, Title
from plyzero.agents.batching import take
from plyzero.yuxi.players import belief
from tests.envs_jax.yuxi.games import game, live_positions, position

predict = jax.jit(lambda env, state: env.predict(state))
SEEN = {"graves": [[], ["Plump Cap", "Plump Cap", "Shelf Fungus", "Button Sprout"]]}


@pytest.fixture(scope="module")
def env():
    return belief.believing(game())


@pytest.mark.exhaustive
def test_it_keeps_the_contract_and_so_leaks_nothing(env):
    envs_jax.check(env)


def test_worlds_keep_sizes_and_copy_limits_and_follow_the_prediction(env):
    states, _ = live_positions(game())
    resample = jax.jit(jax.vmap(type(env).resample_hidden, (None, 0, 0)))
    keys = jax.random.split(jax.random.key(0), len(states.turn))
    worlds = jax.device_get(resample(env, states, keys))
    for pile in "hands", "decks":
        assert ((getattr(worlds, pile) < 0) == (getattr(states, pile) < 0)).all()
    again = resample(env, worlds, keys)  # Worlds that the mover cannot tell apart give the same.
    chex.assert_trees_all_equal(again, worlds)
    limits = np.array([COPY_LIMITS[card.rarity] for card in env.cards])
    for owned in np.concatenate([worlds.hands, worlds.decks, worlds.played], 2).reshape(-1, 51):
        assert (np.bincount(owned[owned >= 0], minlength=len(limits)) <= limits).all()

    state = position(**SEEN, hands=[[], ["Watchdog"]])
    copies = jax.tree.map(lambda x: np.repeat(x[None], len(keys), axis=0), state)
    drawn = np.asarray(resample(env, copies, keys).hands[:, 1, 0])
    chances = np.exp(predict(env, state)[:, 0])
    likeliest = np.argsort(-chances)[:10]
    assert np.isin(drawn, likeliest).mean() == pytest.approx(chances[likeliest].sum(), abs=0.1)


def test_played_cards_point_to_their_kin_whatever_the_order_of_the_file(env):
    cards = env.cards[::-1]
    turned = belief.believing(game().with_decks(editions.refit(env.decks, env.cards, cards), cards))
    blind, told = (np.exp(predict(env, position(**seen))[: len(cards), 1]) for seen in ({}, SEEN))
    mushrooms = [Title.MUSHROOM in card.titles for card in env.cards]
    assert told[mushrooms].sum() > 2 * blind[mushrooms].sum()
    again = np.exp(predict(turned, position(turned, **SEEN))[: len(cards), 1])
    np.testing.assert_allclose(again[::-1], told, atol=1e-5)


@pytest.mark.exhaustive
def test_the_believer_beats_random():
    assert plyzero.match("yuxi-3x3", "believer:sims=4", "random", games=32).score_low > 0.5


@pytest.mark.slow
def test_the_believer_rolls_out_in_worlds_of_its_belief(monkeypatch):
    resampled, resample = [], belief.BelievingYuxi.resample_hidden
    monkeypatch.setattr(
        belief.BelievingYuxi,
        "resample_hidden",
        lambda *given: resampled.append(1) or resample(*given),
    )
    states = take(live_positions(game())[0], slice(4))
    act = plyzero.make_agent("believer:rule=rollout,sims=4,depth=1", game()).compiled(game())
    keys = jax.random.split(jax.random.key(0), 4)
    actions = jax.jit(lambda act, *given: act(*given))(act, game(), states, keys)
    assert resampled and jax.vmap(game().legal_action_mask)(states)[np.arange(4), actions].all()
