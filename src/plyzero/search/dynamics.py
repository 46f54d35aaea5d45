"""How a game moves on, as search and self-play see it."""

from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax import Env, State
from envs_jax.core import random_action
from envs_jax.traits import needs_key, traits
from plyzero.search.slots import pick

T = TypeVar("T")

#: Opening positions are shared out by their fingerprints, modulo 8.
OPENING_FAMILIES = {"train": (2, 3, 4, 5, 6, 7), "validation": (1,), "test": (0,)}


def choose(condition: Array, chosen: T, other: T) -> T:
    """Picks between two pytrees, game by game. `condition` has their leading axes."""

    def pick(a: Array, b: Array) -> Array:
        return jnp.where(
            condition.reshape(condition.shape + (1,) * (a.ndim - condition.ndim)), a, b
        )

    picked: T = jax.tree.map(pick, chosen, other)
    return picked


def advance(env: Env, state: State, action: Array, key: Array | None = None) -> State:
    """Takes a decision, and the forced ones after it. The result's rewards cover them all."""
    if env.forced_steps == 0:
        return env.step(state, action, key)

    def take(number: Array, state: State) -> State:
        mask = env.legal_action_mask(state)
        first = number == 0
        step_key = None if key is None else jax.random.fold_in(key, number)
        after = env.step(state, jnp.where(first, action, jnp.argmax(mask)), step_key)
        after = after.replace(rewards=after.rewards + jnp.where(first, 0, state.rewards))
        return choose(first | (mask.sum() == 1), after, state)

    return jax.lax.fori_loop(0, 1 + env.forced_steps, take, state)


def rolls(env: Env, keys: Array) -> Array | None:
    """The keys to look ahead with. Where it can, a game pays the mean of a roll in their place."""
    return keys if needs_key(env) else None


def reward_scale(env: Env) -> float:
    """The reward that counts as a whole win. Search divides rewards and values by it."""
    return traits(env).reward_scale


def sure_result(reward: Array) -> Array:
    """1 for a scaled final reward that is a whole win, -1 for a whole loss, and otherwise 0."""
    return jnp.sign(reward) * (jnp.abs(reward) >= 1 - 1e-6)  # Scaling may round down.


def reward_of(player: Array, state: State) -> Array:
    """What the step that led to each state paid to a player."""
    rewards = state.rewards
    if rewards.shape[-1] == 2:  # A select is quicker than a gather.
        return jnp.where(player == 0, rewards[..., 0], rewards[..., 1])
    return pick(rewards, player)


def reward_and_discount(before: State, after: State) -> tuple[Array, Array]:
    """The reward of the mover of `before`, and the factor that makes the next mover's value theirs.

    The factor is 1 if they move again, -1 if another player does, and 0 at the end. The -1 holds
    only between two players whose rewards sum to zero.
    """
    reward = reward_of(before.current_player, after)
    sign = jnp.where(after.current_player == before.current_player, 1.0, -1.0)
    return reward, jnp.where(after.terminated, 0.0, sign)


def fingerprint(state: State) -> Array:
    """A uint32 hash of one position, which is the same on every device."""
    parts = [jnp.ravel(leaf).astype(jnp.int32) for leaf in jax.tree.leaves(state)]
    words = jnp.concatenate(parts).astype(jnp.uint32)
    return _mix(_mix(jnp.arange(len(words), dtype=jnp.uint32) + 1) + words).sum()


def belongs_to(split: str, fingerprints: Array | np.ndarray) -> Array | np.ndarray:
    """Whether games of this split may start from the openings that have these fingerprints."""
    return (fingerprints[..., None] % 8 == np.array(OPENING_FAMILIES[split], np.uint32)).any(-1)


def _mix(word: Array) -> Array:
    """MurmurHash3's finaliser."""
    word = (word ^ word >> 16) * np.uint32(0x85EBCA6B)
    word = (word ^ word >> 13) * np.uint32(0xC2B2AE35)
    return word ^ word >> 16


def opening(env: Env, key: Array, moves: Array | int) -> State:
    """Starts a training game with random whole moves.

    It stops short of a move that would end the game, or leave it in a held-out opening.
    """
    start_key, moves_key = jax.random.split(key)
    start = env.init(start_key)
    if isinstance(moves, int) and moves == 0:
        return start

    def decide(carry: tuple[State, State, Array, Array]) -> tuple[State, State, Array, Array]:
        latest, state, made, key = carry
        key, choice, chance = jax.random.split(key, 3)
        state = env.step(state, random_action(env.legal_action_mask(state), choice), chance)
        whole = ~env.mid_move(state) & ~state.terminated
        usable = whole & belongs_to("train", fingerprint(state))
        return choose(usable, state, latest), state, made + whole, key

    return jax.lax.while_loop(
        lambda carry: (carry[2] < moves) & ~carry[1].terminated,
        decide,
        (start, start, jnp.int32(0), moves_key),
    )[0]
