"""Players that need no search tree."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax import Env, State
from envs_jax.lookahead import check_look_ahead
from plyzero.agents.base import Agent
from plyzero.agents.batching import batch_size, in_batches, size_of, split_keys, take
from plyzero.runtime import traces

# Worth more than any heuristic lead, which is on the scale of a tanh's argument.
_WIN = 1000.0
# Bounds the memory for the positions that greedy looks at.
_GAMES_AT_ONCE = 256


def legal_masks(env: Env, states: State) -> np.ndarray:
    """bool[B, num_actions] for any number of games."""
    size = batch_size(128, size_of(states))
    masks: np.ndarray = in_batches(functools.partial(_masks, env), size, states)
    return masks


class RandomAgent(Agent):
    """Takes each decision uniformly among the legal ones."""

    name = "random"

    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        return _any_of(legal_masks(env, states), key)


class GreedyAgent(Agent):
    """Takes the whole move that leaves the best heuristic lead, and breaks ties at random.

    Where the game hides something, it looks ahead in one sampled world.
    """

    name = "greedy"

    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        check_look_ahead(env)
        world_key, tie_key = jax.random.split(key)
        count = size_of(states)
        if env.has_hidden_state:
            resample, keys = functools.partial(_resample, env), split_keys(world_key, count)
            states = in_batches(resample, batch_size(128, count), states, keys)
        states = jax.device_get(states)
        parts = (
            take(states, slice(n, n + _GAMES_AT_ONCE)) for n in range(0, count, _GAMES_AT_ONCE)
        )
        leads = np.concatenate([_leads(env, part) for part in parts])
        return _any_of(leads >= leads.max(axis=1, keepdims=True) - 1e-6, tie_key)


def _leads(env: Env, states: State) -> np.ndarray:
    """[B, num_actions]: the mover's best lead after a whole move that starts with each action."""
    mask = legal_masks(env, states)
    game, action = np.nonzero(mask)
    step, size = functools.partial(_try, env), batch_size(128, len(game))
    after, lead, unfinished = in_batches(step, size, take(states, game), action)
    if unfinished.any():
        lead[unfinished] = _leads(env, take(after, unfinished)).max(axis=1)
    leads = np.full(mask.shape, -np.inf)
    leads[game, action] = lead
    return leads


def _any_of(choices: np.ndarray, key: Array) -> np.ndarray:
    draw = split_keys(key, len(choices))[:, 0] % choices.sum(axis=1)
    chosen: np.ndarray = np.argmax(choices.cumsum(axis=1) > draw[:, None], axis=1)
    return chosen.astype(np.int32)


@jax.jit
@traces.kept
def _masks(env: Env, states: State) -> Array:
    return jax.vmap(env.legal_action_mask)(states)


@jax.jit
@traces.kept
def _resample(env: Env, states: State, keys: Array) -> State:
    return jax.vmap(env.resample_hidden)(states, jax.random.wrap_key_data(keys))


@jax.jit
@traces.kept
def _try(env: Env, states: State, actions: Array) -> tuple[State, Array, Array]:
    after = jax.vmap(lambda state, action: env.step(state, action, None))(states, actions)
    # Only a sure result outweighs the lead. An ending left to chance is judged like any position.
    decided = after.terminated & (jnp.abs(after.rewards[:, 0]) == 1)
    lead = jax.vmap(env.heuristic)(after) + decided * _WIN * after.rewards[:, 0]
    if type(env).heuristic is Env.heuristic:  # Then rewards are all that there is to judge by.
        lead += after.rewards[:, 0]
    unfinished = jax.vmap(env.mid_move)(after) & ~after.terminated
    return after, jnp.where(states.current_player == 0, lead, -lead), unfinished
