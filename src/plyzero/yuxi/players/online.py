"""The talk's online agent, which searches no tree."""

import copy
import functools
from typing import cast

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax import Env, State
from envs_jax.inputs import PathLike
from envs_jax.yuxi import Yuxi
from envs_jax.yuxi.state import FIRST_CELL, FIRST_SWAP, YuxiState
from plyzero.agents import pretrained
from plyzero.agents.base import Agent
from plyzero.agents.batching import batch_size, in_batches, size_of, take
from plyzero.agents.searching import NetworkAgent, load_agent
from plyzero.common.options import checked
from plyzero.networks.interface import Variables, encode, predict
from plyzero.search.dynamics import choose

_NO_SWAP = -1
# Declining comes first, and so wins a tie.
_OPTIONS = np.array([_NO_SWAP, *range(FIRST_SWAP, FIRST_CELL)], np.int32)


class Online(Agent):
    """Takes the exchange of highest value, or none, and then plays as the policy alone does.

    As in the talk, the network has trained without the exchange, and is shown the game without it.

    Args:
      agent: A run, an agent file or `pretrained`.
      exchange: Whether to use the exchange where the game has it.
    """

    name = "online"

    def __init__(self, agent: PathLike = pretrained.NAME, exchange: bool = True) -> None:
        self._source, self._exchange = str(agent), checked(exchange, bool, "online: exchange")
        self._policies: dict[str, NetworkAgent] = {}

    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        assert isinstance(env, Yuxi)
        plain, states = _without_exchange(env), cast(YuxiState, jax.device_get(states))
        if env.board.name not in self._policies:
            self._policies[env.board.name] = load_agent(self._source, plain, sims=0)
        policy = self._policies[env.board.name]
        actions = np.full(size_of(states), _NO_SWAP, np.int32)
        if (may_swap := states.may_swap & self._exchange).any():
            best = functools.partial(_best_swaps, policy.network, env, policy.variables)
            size = 1 if len(actions) == 1 else batch_size(8)
            actions[may_swap] = in_batches(best, size, take(states, may_swap))
        if (rest := actions == _NO_SWAP).any():
            declined = states.replace(may_swap=np.zeros_like(states.may_swap))
            actions[rest] = policy.act(plain, take(declined, rest), key)
        return actions


def _without_exchange(env: Yuxi) -> Yuxi:
    plain = copy.copy(env)
    plain.rules = env.rules._replace(exchange=False)
    return plain


@functools.partial(jax.jit, static_argnums=0)
def _best_swaps(network: nn.Module, env: Yuxi, variables: Variables, states: YuxiState) -> Array:
    def options(state: YuxiState) -> tuple[YuxiState, Array]:
        swapped = jax.vmap(env.step, (None, 0))(state, _OPTIONS.clip(FIRST_SWAP))
        kept = state.replace(may_swap=jnp.zeros((), bool))
        declines = _OPTIONS == _NO_SWAP
        legal = declines | env.legal_action_mask(state)[_OPTIONS]
        return jax.vmap(choose, (0, None, 0))(declines, kept, swapped), legal

    after, legal = jax.vmap(options)(states)
    after = jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), after)
    inputs = encode(_without_exchange(env), after, jnp.zeros((legal.size, 1), jnp.int32))
    values = predict(network, variables, *inputs).value.reshape(legal.shape)
    return jnp.asarray(_OPTIONS)[jnp.argmax(jnp.where(legal, values, -jnp.inf), axis=1)]
