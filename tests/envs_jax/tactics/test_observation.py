import jax
import numpy as np

import envs_jax
from envs_jax.tactics import rules
from tests.envs_jax.tactics import boards

SIGNED_TRADE, WORST_OPEN_BLOW, KINDS = 6, 12, slice(21, None)


def test_planes_and_items_agree_with_the_rules_in_random_games():
    env = envs_jax.make("tactics-8x8")

    @jax.jit
    @jax.vmap
    def look(state, key):
        army, foes = state.army(state.current_player), state.army(1 - state.current_player)
        damage, counter = rules.attack_outcomes(state, army, foes)
        possible = rules.possible_attacks(state.grid, army, foes)
        trade = ((damage - counter) * possible).max(axis=(1, 2))
        after = env.step(state, env.playout_action(state, key))
        return after, env.observe(state), army, trade.clip(0), (damage * possible).max(axis=(0, 2))

    keys = jax.random.split(jax.random.key(0), (30, 16))
    states, trades = boards.rows(boards.generated("tactics-8x8"), slice(16)), 0
    for step_keys in keys:
        states, seen, army, trade, blow = jax.device_get(look(states, step_keys))
        ours, theirs = np.split(seen.items, 2, axis=1)
        np.testing.assert_allclose(3 * ours[..., SIGNED_TRADE], trade, atol=1e-5)
        np.testing.assert_allclose(5 * theirs[..., WORST_OPEN_BLOW], blow, atol=1e-5)
        alive = army.hp > 0
        assert not ours[~alive].any()
        np.testing.assert_array_equal(ours[alive][:, KINDS].argmax(axis=1), army.kind[alive])
        hp = np.take_along_axis(seen.planes[..., 13].reshape(16, -1), army.cell, axis=1)
        np.testing.assert_allclose(10 * hp[alive], army.hp[alive], atol=1e-5)
        trades += np.count_nonzero(trade)
    assert trades > 100
