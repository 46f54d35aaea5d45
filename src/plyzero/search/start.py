"""Where every search starts: worlds that the mover cannot tell apart, and the root's prior."""

from typing import NamedTuple, TypeVar

import chex
import jax
import jax.numpy as jnp
from jax import Array

from envs_jax import Env, State
from plyzero.search.evaluators import Evaluate
from plyzero.search.options import SearchConfig
from plyzero.search.slots import Slots, masked, pack, slot_count

T = TypeVar("T")


class Start(NamedTuple):
    """B positions with K slots, in W worlds each. A fair search holds no true state."""

    worlds: State  # [B * W], a game's worlds side by side
    world_keys: Array  # [B * W]
    slots: Slots  # [B, K]
    prior_logits: Array  # [B, K]: ILLEGAL where illegal
    value: Array  # [B], in the game's units
    noise_keys: Array  # [B]
    choice_keys: Array  # [B]

    def roll_keys(self) -> Array:
        """[B * W] keys for the dice in each world, apart from those that drew its cards."""
        return jax.vmap(jax.random.fold_in, (0, None))(self.world_keys, 2**31 - 1)


def start_search(
    env: Env,
    evaluate: Evaluate,
    states: State,
    keys: Array,
    config: SearchConfig,
    allowed: Array | None = None,
) -> Start:
    """Samples the worlds and evaluates the roots."""
    count, worlds = slot_count(env, config.slots), config.num_worlds(env)
    root_keys, noise_keys, world_keys, choice_keys = jax.vmap(
        lambda key: jax.random.split(key, 4), out_axes=1
    )(keys)

    world_keys = jax.vmap(lambda key: jax.random.split(key, worlds))(world_keys).reshape(-1)
    sampled = repeat(states, worlds)
    if env.has_hidden_state and not config.privileged:
        sampled = jax.vmap(env.resample_hidden)(sampled, world_keys)
        # From here on nothing reads the true state, not even an evaluator that plays it out.
        states = jax.tree.map(lambda x: x[::worlds], sampled)

    mask = jax.vmap(env.legal_action_mask)(states)
    if allowed is not None:
        chex.assert_equal_shape([mask, allowed])
        mask &= allowed | ~jnp.any(mask & allowed, axis=1, keepdims=True)
    slots = jax.vmap(lambda m: pack(m, count))(mask)
    logits, value = evaluate(states, slots.actions, root_keys)
    chex.assert_shape(logits, (len(keys), count))
    chex.assert_shape(value, (len(keys),))
    prior_logits = masked(logits, slots.legal)
    return Start(sampled, world_keys, slots, prior_logits, value, noise_keys, choice_keys)


def repeat(batch: T, times: int) -> T:
    """Repeats each game of a batch in place."""
    return batch if times == 1 else jax.tree.map(lambda x: jnp.repeat(x, times, axis=0), batch)
