"""The games in examples/, against OpenSpiel's."""

import jax
import numpy as np
import pyspiel
import pytest

import envs_jax
from examples.kuhn import Kuhn
from examples.leduc import Leduc
from examples.pig import HOLD, ROLL, Pig

KEY = jax.random.key(0)


@pytest.mark.parametrize(("game", "name", "views"), [(Kuhn, "kuhn", 12), (Leduc, "leduc", 288)])
def test_poker_is_openspiels_at_every_node(game, name, views):
    env = game()
    step = jax.jit(lambda state, action: env.step(state, action, KEY))
    look = jax.jit(lambda state: (env.legal_action_mask(state), env.observe(state).vector))
    meanings = {}

    def walk(ours, theirs, public):
        if theirs.is_chance_node():
            for card in theirs.legal_actions():
                walk(ours.replace(public=np.int32(card)), theirs.child(card), card // 2)
            return
        assert ours.terminated == theirs.is_terminal()
        assert ours.rewards.tolist() == theirs.returns()
        if ours.terminated:
            return
        mask, seen = jax.device_get(look(ours))
        assert ours.current_player == theirs.current_player()
        assert np.flatnonzero(mask).tolist() == theirs.legal_actions()
        rank = ours.cards[ours.current_player] // (2 if game is Leduc else 1)
        known = rank, public, [a.action for a in theirs.full_history() if a.player >= 0]
        assert meanings.setdefault(seen.tobytes(), known) == known
        for action in theirs.legal_actions():
            walk(jax.device_get(step(ours, action)), theirs.child(action), public)

    start = jax.device_get(jax.jit(env.init)(KEY))
    root = pyspiel.load_game(f"{name}_poker").new_initial_state()
    for first in root.legal_actions():
        for second in root.child(first).legal_actions():
            dealt = start.replace(cards=np.int32([first, second]))
            walk(dealt, root.child(first).child(second), None)
    assert len(meanings) == views  # So a view tells all that its player knows, and no more.


def test_leducs_public_card_is_any_of_the_four_that_are_left():
    env = Leduc()

    def check_twice(key):
        start = env.init(KEY).replace(cards=np.int32([1, 4]))
        return env.step(env.step(start, 1, KEY), 1, key).public

    cards = jax.jit(jax.vmap(check_twice))(jax.random.split(KEY, 4000))
    assert np.bincount(cards) / 1000 == pytest.approx([1, 0, 1, 1, 0, 1], abs=0.1)


def test_pig_banks_loses_or_wins_the_total():
    env = Pig(goal=10)
    state = env.init(KEY).replace(scores=np.int32([2, 0]), total=np.int32(3))
    step = jax.jit(jax.vmap(env.step, (None, None, 0)))
    rolled, held = (step(state, action, jax.random.split(KEY, 100)) for action in (ROLL, HOLD))
    results = np.column_stack([rolled.total, rolled.current_player, rolled.rewards[:, 0]])
    going_on = [[total, 0, total >= 8] for total in range(5, 10)]
    assert np.unique(results, axis=0).tolist() == [[0, 1, 0], *going_on]
    assert np.all(held.scores == np.array([5, 0])) and held.current_player.all()


@pytest.mark.slow
@pytest.mark.parametrize("game", [Kuhn, Leduc, Pig])
def test_each_keeps_the_contract(game):
    assert envs_jax.check(game()) is None
