import jax
import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from envs_jax.tactics import routes, units
from tests.envs_jax.tactics import boards


def steps_by_gait(state):
    kinds = np.unique(units.GAIT, return_index=True)[1]
    digits = routes.distances(state, state.army(1))
    cells = np.tile(np.arange(64), 3)
    return routes.steps_from(state.grid, digits, np.repeat(kinds, 64), cells).reshape(3, 64)


@pytest.mark.parametrize("platform", ["cpu", "gpu"])
def test_the_steps_are_those_of_a_plain_search(platform, monkeypatch):
    states = boards.rows(boards.generated("tactics-8x8"), slice(16))
    monkeypatch.setattr(jax, "default_backend", lambda: platform)
    steps = np.asarray(jax.jit(jax.vmap(steps_by_gait))(states))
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
