"""How a game moves on, as search and self-play see it."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from envs_jax import Env
from envs_jax.core import random_action


def choose(condition: Array, chosen: Any, other: Any) -> Any:
    """Picks between two pytrees, game by game. `condition` has their leading axes."""

    def pick(a: Array, b: Array) -> Array:
        return jnp.where(
            condition.reshape(condition.shape + (1,) * (a.ndim - condition.ndim)), a, b
        )

    return jax.tree.map(pick, chosen, other)


def advance(env: Env[Any], state: Any, action: Array, key: Array | None = None) -> Any:
    """Takes a decision, and the forced ones after it. The result's rewards cover them all."""
    if env.forced_steps == 0:
        return env.step(state, action, key)

    def take(number: Array, state: Any) -> Any:
        mask = env.legal_action_mask(state)
        first = number == 0
        step_key = None if key is None else jax.random.fold_in(key, number)
        after = env.step(state, jnp.where(first, action, jnp.argmax(mask)), step_key)
        after = after.replace(rewards=after.rewards + jnp.where(first, 0, state.rewards))
        return choose(first | (mask.sum() == 1), after, state)

    return jax.lax.fori_loop(0, 1 + env.forced_steps, take, state)


def reward_and_discount(before: Any, after: Any) -> tuple[Array, Array]:
    """For the mover of `before`: +1 if they move again, -1 if the other does, and 0 at the end."""
    reward = jnp.where(before.current_player == 0, after.rewards[..., 0], after.rewards[..., 1])
    sign = jnp.where(after.current_player == before.current_player, 1.0, -1.0)
    return reward, jnp.where(after.terminated, 0.0, sign)


def opening(env: Env[Any], key: Array, moves: Array | int) -> Any:
    """Starts a game and makes random whole moves in it, stopping short of any that would end it."""
    start_key, moves_key = jax.random.split(key)
    start = env.init(start_key)
    if isinstance(moves, int) and moves == 0:
        return start

    def decide(carry: tuple[Any, Any, Array, Array]) -> tuple[Any, Any, Array, Array]:
        settled, state, made, key = carry
        key, choice, chance = jax.random.split(key, 3)
        state = env.step(state, random_action(env.legal_action_mask(state), choice), chance)
        whole = ~env.mid_move(state) & ~state.terminated
        return choose(whole, state, settled), state, made + whole, key

    return jax.lax.while_loop(
        lambda carry: (carry[2] < moves) & ~carry[1].terminated,
        decide,
        (start, start, jnp.int32(0), moves_key),
    )[0]
