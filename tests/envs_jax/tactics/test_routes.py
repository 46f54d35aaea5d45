import jax
import numpy as np
from scipy.sparse.csgraph import shortest_path

import envs_jax
from envs_jax.tactics import routes, units


def test_the_steps_are_those_of_a_plain_search():
    env = envs_jax.make("tactics-8x8")
    states = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), 16))
    steps = np.asarray(jax.jit(jax.vmap(lambda s: routes.steps_to(s, s.army(1))))(states))
    y, x = np.divmod(np.arange(64), 8)
    beside = np.abs(y[:, None] - y) + np.abs(x[:, None] - x) == 1
    states, detours = jax.device_get(states), 0
    for n, gait in np.ndindex(steps.shape[:2]):
        passable = units.ENTRY_COST[gait][states.terrain[n].ravel()] > 0
        sources = states.armies.cell[n, 1][states.armies.hp[n, 1] > 0]
        plain = shortest_path(beside & passable, indices=sources, unweighted=True).min(axis=0)
        np.testing.assert_array_equal(steps[n, gait], np.minimum(plain, routes.FAR))
        straight = shortest_path(beside, indices=sources, unweighted=True).min(axis=0)
        detours += np.sum(np.isfinite(plain) & (plain > straight))
    assert detours > 0
