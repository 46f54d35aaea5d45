import jax
import numpy as np
from scipy.sparse.csgraph import shortest_path

from envs_jax.tactics import routes, units
from tests.envs_jax.tactics import boards


def test_the_steps_are_those_of_a_plain_search():
    states = boards.rows(boards.generated("tactics-8x8"), slice(16))
    steps = np.asarray(jax.jit(jax.vmap(lambda s: routes.steps_to(s, s.army(1))))(states))
    y, x = np.divmod(np.arange(64), 8)
    beside = np.abs(y[:, None] - y) + np.abs(x[:, None] - x) == 1
    detours = 0
    for n, gait in np.ndindex(steps.shape[:2]):
        passable = units.ENTRY_COST[gait][states.terrain[n].ravel()] > 0
        sources = states.armies.cell[n, 1][states.armies.hp[n, 1] > 0]
        plain = shortest_path(beside & passable, indices=sources, unweighted=True).min(axis=0)
        np.testing.assert_array_equal(steps[n, gait], np.minimum(plain, routes.FAR))
        straight = shortest_path(beside, indices=sources, unweighted=True).min(axis=0)
        detours += np.sum(np.isfinite(plain) & (plain > straight))
    assert detours > 0
