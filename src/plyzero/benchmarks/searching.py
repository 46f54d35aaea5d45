"""Search with no network: the cost of the tree and the game alone."""

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from envs_jax import Env, State
from plyzero.benchmarks import plain
from plyzero.benchmarks.timing import Case, repeating
from plyzero.search import SearchConfig, Selection
from plyzero.search.core import search
from plyzero.search.dynamics import opening
from plyzero.search.start import start_search
from plyzero.search.tree import add_noise, grow

# Random whole moves before the positions that are searched.
_OPENING = 6


def ours(env: Env, batch: int, config: SearchConfig, seed: int = 0) -> Case:
    """Counts the simulations of our search."""

    def run(env: Env, states: State, keys: Array) -> tuple[Array, Array]:
        found = search(env, no_network, states, keys, config, explore=True)
        return found.action, found.weights

    states, keys = _positions(env, batch, jax.random.key(seed))
    return repeating(run, env, states, keys, batch * config.sims)


def plain_recipe(env: Env, batch: int, config: SearchConfig, seed: int = 0) -> Case:
    """Counts the simulations of a stock mctx policy."""

    def run(env: Env, states: State, keys: Array) -> tuple[Array, Array]:
        found = plain.search(env, no_network, states, keys[0], config.rule, config.sims)
        return found.action, found.action_weights

    states, keys = _positions(env, batch, jax.random.key(seed))
    return repeating(run, env, states, keys, batch * config.sims)


def tree_bytes(env: Env, config: SearchConfig) -> tuple[int, int]:
    """The size of one game's trees in our search, and of its dense tree in the plain recipe."""
    key = jax.random.key(0)

    def trees(state: State) -> tuple[mctx.Tree, mctx.Tree]:
        dense = plain.search(env, no_network, state, key, config.rule, config.sims).search_tree
        start = start_search(env, no_network, state, key[None], config)
        rule = config.selection(env)
        assert isinstance(rule, Selection)
        return grow(env, no_network, rule, config, start, add_noise(rule, start, False)), dense

    shapes = jax.eval_shape(trees, jax.eval_shape(jax.vmap(env.init), key[None]))
    compact, dense = (sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(t)) for t in shapes)
    return compact, dense


def no_network(states: State, actions: Array, keys: Array) -> tuple[Array, Array]:
    """An even policy and a value of 0, which XLA is not allowed to see are constants."""
    zero = 0.0 * states.rewards[:, 0]
    return jnp.broadcast_to(zero[:, None], actions.shape), zero


@jax.jit(static_argnums=1)
def _positions(env: Env, batch: int, key: Array) -> tuple[State, Array]:
    starts, keys = jax.random.split(key, (2, batch))
    return jax.vmap(lambda key: opening(env, key, _OPENING))(starts), keys
