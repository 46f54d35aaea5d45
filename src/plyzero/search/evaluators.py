"""Ways to judge a node: by a network, or by playing on."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from envs_jax import Env, State
from envs_jax.core import leads
from envs_jax.traits import needs_key
from plyzero.networks.interface import Variables, encode, predict
from plyzero.search.dynamics import reward_scale

#: (B states, int32[B, K] actions, B keys) -> (prior logits [B, K], the mover's value [B]).
#: The value is in the game's own units.
Evaluate = Callable[[State, Array, Array], tuple[Array, Array]]


def network_evaluator(env: Env, network: nn.Module, variables: Variables) -> Evaluate:
    """Judges each node from its own mover's observation, the opponent's nodes included."""

    @jax.jit  # Traced once for the root and the nodes below it.
    def evaluate(states: State, actions: Array, keys: Array) -> tuple[Array, Array]:
        prediction = predict(network, variables, *encode(env, states, actions))
        return prediction.logits, prediction.value

    return evaluate


def playout_evaluator(env: Env, steps: int) -> Evaluate:
    """Plays on for at most `steps` decisions, then trusts the heuristic. Its logits are random.

    It is for the games that the tree search takes, in which player 0's return tells all.
    """

    def playout_step(state: State, key: Array) -> State:
        choice, roll = jax.random.split(key) if needs_key(env) else (key, None)
        return env.step(state, env.playout_action(state, choice), roll)

    def evaluate(states: State, actions: Array, keys: Array) -> tuple[Array, Array]:
        def play(carry: tuple[Array, State, Array]) -> tuple[Array, State, Array]:
            number, states, reward = carry
            step_keys = jax.vmap(jax.random.fold_in, (0, None))(keys, number)
            states = jax.vmap(playout_step)(states, step_keys)
            return number + 1, states, reward + states.rewards[:, 0]

        _, ends, reward = jax.lax.while_loop(
            lambda carry: (carry[0] < steps) & ~carry[1].terminated.all(),
            play,
            (jnp.int32(0), states, jnp.zeros(keys.shape)),
        )
        to_come = reward_scale(env) * jnp.tanh(jax.vmap(lambda end: leads(env, end)[0])(ends))
        value = reward + jnp.where(ends.terminated, 0, to_come)
        return _shuffled(actions, keys), jnp.where(states.current_player == 0, value, -value)

    return evaluate


def _shuffled(actions: Array, keys: Array) -> Array:
    """A random order of each game's actions, by hashing: far cheaper than a draw for each."""
    salt = jax.vmap(jax.random.bits)(keys)[:, None]
    mixed = (actions.astype(jnp.uint32) + salt) * jnp.uint32(0x9E3779B1)
    mixed = (mixed ^ (mixed >> 15)) * jnp.uint32(0x85EBCA6B)
    return (mixed >> 16) / 2.0**16
