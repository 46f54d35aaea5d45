import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from envs_jax.backend import barrier
from envs_jax.core import random_action
from envs_jax.lanes import batch_last


def rules(turns, table, board, place):
    """One of each kind of operation that `batch_last` rewrites, and two that it leaves to JAX."""
    looked_up = table[board % 5]
    own = board.ravel().at[board[0] - 2].get(mode="clip")
    filled = board.ravel().at[board[1] + 6].get(mode="fill", fill_value=-1)
    dear = barrier((board * 3 + place) % 7 * 2 - board // 2 ^ place)[:, :, None] * table[0]
    halvings = lax.while_loop(lambda c: c[0] > 1, lambda c: (c[0] // 2, c[1] + 1), (place, 0))[1]
    return {
        "moved": jnp.pad(jnp.concatenate([board.T[::2], board[:, :3]])[::-1], 1),
        "looked_up": (looked_up, own, filled, board[place % 3]),
        "reduced": (dear.sum(axis=(0, 2)), board.max(), (board > 4).all(axis=0), board.argmin(1)),
        "bits": lax.bitcast_convert_type(board.astype(jnp.float32), jnp.int32) >> 23,
        "looped": (halvings, lax.fori_loop(0, turns, lambda n, x: x * 2 + n + place, own)),
        "scanned": lax.scan(lambda total, row: (total + row, total), own, board)[1],
        "left_to_jax": jnp.sort(jnp.cumsum(board, axis=1), axis=0),
        "shared": table.sum(),
    }


@pytest.mark.parametrize("games", [3, 40, 128])
def test_the_batch_gives_what_plain_vmap_gives(games):
    draw = np.random.default_rng(games).integers
    arrays = draw(9, size=(5, 2)), draw(9, size=(games, 3, 4)), draw(40, size=games)

    def mapped(function):
        return jax.jit(jax.vmap(lambda *x: function(3, *x), (None, 0, 0)))(*arrays)

    expected, found = mapped(rules), mapped(batch_last(rules, static=1))
    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a, b, strict=True), found, expected)


def test_the_games_lie_along_the_last_axis():
    text = str(jax.make_jaxpr(jax.vmap(batch_last(jnp.tanh)))(jnp.ones((40, 3))))
    assert "f32[3,40] = tanh" in text


def test_a_value_behind_a_barrier_is_not_fused_into_its_reader_without_any_option():
    def kernels(keep):
        read = jax.jit(lambda x, places: keep(x * 2 + 1)[places] + 1)
        text = read.lower(jnp.ones(100), jnp.zeros(50, int)).compile().as_text()
        return text[text.index("ENTRY") :].count(" fusion(")

    assert kernels(barrier) > kernels(lambda x: x)


@pytest.mark.parametrize("count", [1, 2, 16, 17, 119])
def test_a_random_action_is_the_one_that_a_running_sum_finds(count):
    weights = np.random.default_rng(count).integers(4, size=(200, count)) // 2 * 3
    weights[:, -1] += 1
    keys = jax.random.split(jax.random.key(0), 200)
    picks = jax.vmap(jax.random.uniform)(keys) * weights.sum(axis=1)
    expected = np.sum(weights.cumsum(axis=1) <= np.asarray(picks, int)[:, None], axis=1)
    np.testing.assert_array_equal(jax.jit(jax.vmap(random_action))(weights, keys), expected)
