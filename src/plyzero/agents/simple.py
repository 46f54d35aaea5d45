"""Players that need no search tree."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from envs_jax import Env, State
from envs_jax.core import leads, random_action
from envs_jax.lookahead import check_look_ahead
from envs_jax.traits import needs_key
from plyzero.agents.base import Agent
from plyzero.agents.batching import batch_size, in_batches, size_of, split_keys, take
from plyzero.runtime import traces
from plyzero.search.dynamics import reward_scale, sure_result

# Worth more than any heuristic lead, which is on the scale of a tanh's argument.
_WIN = 1000.0
# The outcomes over which greedy averages a step that may roll dice.
_ROLLS = 64
# Greedy judges a whole move that takes more decisions than this where it has got to.
_LONGEST_MOVE = 8


def legal_masks(env: Env, states: State) -> np.ndarray:
    """bool[B, num_actions] for any number of games."""
    size = batch_size(128, size_of(states))
    return np.asarray(in_batches(functools.partial(_masks, env), size, states))


class RandomAgent(Agent):
    """Takes each decision uniformly among the legal ones."""

    name = "random"

    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        return _any_of(legal_masks(env, states), key)

    def compiled(self, env: Env) -> Partial:
        return Partial(_random_actions)


class GreedyAgent(Agent):
    """Takes the whole move that leaves the best heuristic lead, and breaks ties at random.

    Where the game hides something, it looks ahead in one sampled world. It judges a roll of dice
    by the mean of many outcomes, and looks no further.
    """

    name = "greedy"

    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        check_look_ahead(env)
        world_key, tie_key = jax.random.split(key)
        count = size_of(states)
        find, keys = functools.partial(_best_actions, env), split_keys(world_key, count)
        return _any_of(np.asarray(in_batches(find, batch_size(32, count), states, keys)), tie_key)

    def compiled(self, env: Env) -> Partial:
        check_look_ahead(env)
        return Partial(_greedy_actions)


def _any_of(choices: np.ndarray, key: Array) -> np.ndarray:
    draw = split_keys(key, len(choices))[:, 0] % choices.sum(axis=1)
    chosen: np.ndarray = np.argmax(choices.cumsum(axis=1) > draw[:, None], axis=1)
    return chosen.astype(np.int32)


def _random_actions(env: Env, states: State, keys: Array) -> Array:
    return jax.vmap(random_action)(jax.vmap(env.legal_action_mask)(states), keys)


def _greedy_actions(env: Env, states: State, keys: Array) -> Array:
    def choose(state: State, key: Array) -> Array:
        world_key, tie_key = jax.random.split(key)
        return random_action(_are_best(env, state, world_key), tie_key)

    return jax.vmap(choose)(states, keys)


@jax.jit
@traces.kept
def _masks(env: Env, states: State) -> Array:
    return jax.vmap(env.legal_action_mask)(states)


@jax.jit
@traces.kept
def _best_actions(env: Env, states: State, keys: Array) -> Array:
    return jax.vmap(functools.partial(_are_best, env))(states, jax.random.wrap_key_data(keys))


class _Branch(NamedTuple):
    """A position within a whole move."""

    state: State
    untried: Array  # bool[num_actions]
    first: Array  # the action that began the move
    gain: Array  # what the move has gained so far


def _are_best(env: Env, state: State, key: Array) -> Array:
    """bool[num_actions]: those that begin a best whole move, by a depth-first search of all."""
    if env.has_hidden_state:
        state = env.resample_hidden(state, key)
    roll_key = jax.random.fold_in(key, 2**31 - 1)
    levels = 1 if type(env).mid_move is Env.mid_move else _LONGEST_MOVE

    def try_next(carry: tuple[_Branch, Array]) -> tuple[_Branch, Array]:
        stack, worth = carry
        depth = jnp.max(jnp.arange(levels) * stack.untried.any(axis=1))
        here = take(stack, depth)
        action = jnp.argmax(here.untried)
        stack = stack._replace(untried=stack.untried.at[depth, action].set(False))
        after, gain, lead, unfinished = _try(env, here.state, action, roll_key, depth)
        first, gain = jnp.where(depth == 0, action, here.first), here.gain + gain
        if levels > 1:
            unfinished &= depth + 1 < levels
            below = _Branch(after, env.legal_action_mask(after) & unfinished, first, gain)
            stack = jax.tree.map(lambda x, new: x.at[depth + 1].set(new, mode="drop"), stack, below)
        return stack, worth.at[first].max(jnp.where(unfinished, -jnp.inf, gain + lead))

    root = _Branch(state, env.legal_action_mask(state), jnp.int32(0), jnp.float32(0))
    stack = jax.tree.map(lambda x: jnp.zeros_like(x, shape=(levels, *x.shape)).at[0].set(x), root)
    start = stack, jnp.full(env.num_actions, -jnp.inf)
    _, worth = jax.lax.while_loop(lambda carry: carry[0].untried.any(), try_next, start)
    return worth >= worth.max() - 1e-6


def _try(
    env: Env, state: State, action: Array, key: Array, depth: Array
) -> tuple[State, Array, Array, Array]:
    """Returns the next state, the mover's gain and lead, and whether the whole move goes on."""
    mover = state.current_player

    def judge(key: Array | None) -> tuple[State, Array, Array, Array]:
        after = env.step(state, action, key)
        reward = after.rewards[mover] / reward_scale(env)
        # Only a sure result outweighs the lead. An ending by chance is judged like any position.
        lead = leads(env, after)[mover] + after.terminated * _WIN * sure_result(reward)
        # In a game with no heuristic, rewards are all that there is to judge by.
        gain = reward * (type(env).heuristic is Env.heuristic)
        return after, gain, lead, env.mid_move(after) & ~after.terminated

    if not needs_key(env):
        return judge(None)
    keys = jax.random.split(jax.random.fold_in(key, depth), _ROLLS)
    outcomes, gains, outcome_leads, unfinished = jax.vmap(judge)(keys)
    certain = jnp.all(jnp.array([jnp.all(x == x[0]) for x in jax.tree.leaves(outcomes)]))
    return take(outcomes, 0), gains.mean(), outcome_leads.mean(), certain & unfinished[0]
