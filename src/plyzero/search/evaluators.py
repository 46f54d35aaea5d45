"""Ways to judge a node: by a network, or by playing on."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from envs_jax import Env, State
from plyzero.networks.interface import Variables, encode, predict

#: (B states, int32[B, K] actions, B keys) -> (prior logits [B, K], the mover's value [B]).
Evaluate = Callable[[State, Array, Array], tuple[Array, Array]]


def network_evaluator(env: Env, network: nn.Module, variables: Variables) -> Evaluate:
    """Judges each node from its own mover's observation, the opponent's nodes included."""

    @jax.jit  # Traced once for the root and the nodes below it.
    def evaluate(states: State, actions: Array, keys: Array) -> tuple[Array, Array]:
        prediction = predict(network, variables, *encode(env, states, actions))
        return prediction.logits, prediction.value

    return evaluate


def playout_evaluator(env: Env, steps: int) -> Evaluate:
    """Plays on for at most `steps` decisions, then trusts the heuristic. Its logits are random."""

    def evaluate(states: State, actions: Array, keys: Array) -> tuple[Array, Array]:
        def play(carry: tuple[Array, State, Array]) -> tuple[Array, State, Array]:
            number, states, reward = carry
            step_keys = jax.vmap(jax.random.fold_in, (0, None))(keys, number)
            states = jax.vmap(lambda s, k: env.step(s, env.playout_action(s, k), None))(
                states, step_keys
            )
            return number + 1, states, reward + states.rewards[:, 0]

        _, ends, reward = jax.lax.while_loop(
            lambda carry: (carry[0] < steps) & ~carry[1].terminated.all(),
            play,
            (jnp.int32(0), states, jnp.zeros(keys.shape)),
        )
        lead = reward + jnp.where(ends.terminated, 0, jnp.tanh(jax.vmap(env.heuristic)(ends)))
        return _shuffled(actions, keys), jnp.where(states.current_player == 0, lead, -lead)

    return evaluate


def _shuffled(actions: Array, keys: Array) -> Array:
    """A random order of each game's actions, by hashing: far cheaper than a draw for each."""
    salt = jax.vmap(jax.random.bits)(keys)[:, None]
    mixed = (actions.astype(jnp.uint32) + salt) * jnp.uint32(0x9E3779B1)
    mixed = (mixed ^ (mixed >> 15)) * jnp.uint32(0x85EBCA6B)
    return (mixed >> 16) / 2.0**16
