"""Compact slots of legal actions. A tree's time and memory grow with its width."""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax import Env, State

#: The logit of an illegal slot. It is finite, so that a softmax of it has no NaN.
ILLEGAL = -1e9
# Up to this many actions, counting them by products of matrices is quickest, and always exact.
_MOST_BY_PRODUCT = 256


class Slots(NamedTuple):
    """The legal actions of a position, in K slots."""

    actions: Array  # int32[K]
    legal: Array  # bool[K]
    overflow: Array  # bool[]: some legal actions found no slot


def slot_count(env: Env, limit: int | None = None) -> int:
    """The width of this game's trees."""
    needed = min(env.max_legal_actions or env.num_actions, env.num_actions)
    if limit is not None and limit < needed:
        return limit
    # Packing costs more than it saves when few slots would go.
    return env.num_actions if needed > 0.8 * env.num_actions else needed


def pack(mask: Array, count: int) -> Slots:
    """Puts the actions of bool[A] in `count` slots. If they do not fit, the last ones are lost."""
    chex.assert_rank(mask, 1)
    if count == mask.size:
        return Slots(jnp.arange(count), mask, jnp.zeros((), bool))
    slot = jnp.arange(count)
    if mask.size <= _MOST_BY_PRODUCT:
        running = mask.astype(jnp.float32) @ np.tri(mask.size, dtype=np.float32).T
        passed = (running <= slot[:, None]).astype(jnp.float32)
        actions = (passed @ np.ones(mask.size, np.float32)).astype(jnp.int32)
    else:
        running = jnp.cumsum(mask, dtype=jnp.int32)
        actions = jnp.searchsorted(running, slot + 1, method="scan_unrolled")
    legal = slot < running[-1]
    return Slots(jnp.where(legal, actions, actions[0]), legal, running[-1] > count)


def legal_slots(env: Env, states: State, count: int) -> Slots:
    """Packs the legal actions of a batch of states."""
    return jax.vmap(lambda state: pack(env.legal_action_mask(state), count))(states)


def pick(values: chex.Array, index: chex.Array) -> Array:
    """Takes one entry of the last axis everywhere: a slot's of [..., K], a player's of [..., P]."""
    return jnp.take_along_axis(values, jnp.expand_dims(index, -1), axis=-1)[..., 0]


def masked(logits: Array, legal: Array) -> Array:
    """Logits with a maximum of 0, and ILLEGAL in illegal slots."""
    best = jnp.max(jnp.where(legal, logits, -jnp.inf), axis=-1, keepdims=True)
    return jnp.where(legal, logits - best, ILLEGAL)
