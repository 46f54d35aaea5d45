"""Mahjong's `greedy`."""

import functools
from typing import cast

import jax
import numpy as np
from jax import Array
from jax.tree_util import Partial

from envs_jax import Env, State
from envs_jax.mahjong.rules import rule_based_action
from envs_jax.mahjong.state import MahjongState
from plyzero.agents import Agent
from plyzero.agents.batching import batch_size, in_batches, size_of, split_keys


class RuleBased(Agent):
    """mahjax's rule-based player. It discards for the least shanten, and always declares riichi."""

    name = "greedy"

    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        count = size_of(states)
        choose = functools.partial(_actions_from_key_data, env)
        return np.asarray(in_batches(choose, batch_size(32, count), states, split_keys(key, count)))

    def compiled(self, env: Env) -> Partial:
        return Partial(_actions)


def _actions(env: Env, states: State, keys: Array) -> Array:
    return jax.vmap(rule_based_action)(cast(MahjongState, states), keys)


@jax.jit
def _actions_from_key_data(env: Env, states: State, keys: Array) -> Array:
    return _actions(env, states, jax.random.wrap_key_data(keys))
