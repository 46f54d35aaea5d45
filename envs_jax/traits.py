"""What a game need not declare, because its trace and some random games show it."""

from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.breaches import blaming
from envs_jax.core import Env, State, is_shipped, random_action
from envs_jax.dependence import Chance, traced_chance
from envs_jax.pytrees import static_key, untraced

_GAMES, _MAX_DECISIONS, _ROLLS = 256, 2000, 1024
_MEASURED: dict[Hashable, object] = {}
T = TypeVar("T")


class Traits(NamedTuple):
    """What learners and searches must know about a game."""

    #: "none": `step` ignores its key, and None will do. "ending": only the last step's rewards are
    #: drawn, and `step` pays their mean when its key is None. "any": `step` must be given a key.
    chance: Chance = "none"
    #: Whether there are several players, and every step's rewards sum to zero.
    zero_sum: bool = True
    #: The size of a large return. Dividing by it brings most returns within -1 to 1.
    reward_scale: float = 1.0


def traits(env: Env) -> Traits:
    """Returns the game's traits. Games that share compiled code share them. It works in `jit`."""
    return _stated(env) or Traits(chance(env), *_once(measure_rewards, env))


def chance(env: Env) -> Chance:
    """Returns `traits(env).chance`, and plays random games only if it must."""
    return stated.chance if (stated := _stated(env)) else _once(_find_chance, env)


def needs_key(env: Env) -> bool:
    """Whether `step` must always be given a key."""
    return chance(env) == "any"


def measure_rewards(env: Env) -> tuple[bool, float]:
    """Returns `zero_sum` and `reward_scale`, as random games show them."""
    returns, balanced = jax.device_get(_random_returns(env, jax.random.key(0)))
    sizes = np.abs(returns)
    if not sizes.any() or 0.5 <= sizes.max() <= 1 + 1e-5:
        scale = 1.0
    else:
        scale = float(f"{np.percentile(sizes, 99, method='higher') or sizes.max():.2g}")
    return env.num_players > 1 and env.zero_sum is not False and bool(balanced.all()), scale


def sums_to_zero(rewards: Array) -> Array:
    """Whether rewards [..., players] cancel out, but for rounding."""
    return jnp.abs(rewards.sum(-1)) <= 1e-5 * jnp.abs(rewards).sum(-1)


def _stated(env: Env) -> Traits | None:
    """This package's games state their traits, which spares compiling them. Tests check them."""
    return getattr(env, "_traits", Traits()) if is_shipped(env.step) else None


def _once(measure: Callable[[Env], T], env: Env) -> T:
    """Remembers a measurement. It runs in a thread of its own, outside any trace of the caller."""
    if (entry := (measure, static_key(env))) not in _MEASURED:
        with blaming(env), ThreadPoolExecutor(1) as thread:
            _MEASURED[entry] = thread.submit(measure, untraced(env)).result()
    return cast(T, _MEASURED[entry])


def _find_chance(env: Env) -> Chance:
    traced = traced_chance(env)
    return "any" if traced == "ending" and not _ends_on_the_mean(env) else traced


@jax.jit
def _random_returns(env: Env, key: Array) -> tuple[Array, Array]:
    """Returns float32[games, players], and whether each game's rewards always summed to zero."""

    def play(key: Array) -> tuple[Array, Array]:
        def decide(carry: tuple[int, State, Array, Array]) -> tuple[int, State, Array, Array]:
            number, state, returns, balanced = carry
            choice, roll = jax.random.split(jax.random.fold_in(play_key, number))
            state = env.step(state, random_action(env.legal_action_mask(state), choice), roll)
            balanced &= sums_to_zero(state.rewards)
            return number + 1, state, returns + state.rewards, balanced

        start_key, play_key = jax.random.split(key)
        start = 0, env.init(start_key), jnp.zeros(env.num_players), jnp.bool_(True)
        return jax.lax.while_loop(_goes_on, decide, start)[2:]

    return jax.vmap(play)(jax.random.split(key, _GAMES))


def _goes_on(carry: tuple) -> Array:
    number, state, *_ = carry
    return (number < _MAX_DECISIONS) & ~state.terminated


def _ends_on_the_mean(env: Env) -> bool:
    """Whether only last steps draw their rewards, and pay the mean when there is no key."""
    early, keyless, mean, deviation = jax.device_get(_last_rolls(env, jax.random.key(0)))
    # Six standard errors, and some slack for a result too rare to have been drawn.
    tolerance = 6 * deviation / np.sqrt(_ROLLS) + 0.02 * np.abs([keyless, mean]).max()
    return not early.any() and bool(np.all(np.abs(keyless - mean) <= tolerance))


@jax.jit
def _last_rolls(env: Env, key: Array) -> tuple[Array, Array, Array, Array]:
    """For each random game: whether a reward was drawn before its end, what its last step pays
    without a key, and the mean and standard deviation of what it pays with one.
    """

    def play(key: Array) -> tuple[Array, Array, Array, Array]:
        def decide(carry: tuple) -> tuple:
            number, state, early, _ = carry
            choice, roll = jax.random.split(jax.random.fold_in(play_key, number))
            action = random_action(env.legal_action_mask(state), choice)
            after, keyless = env.step(state, action, roll), env.step(state, action, None)
            early |= ~after.terminated & jnp.any(after.rewards != keyless.rewards)
            return number + 1, after, early, (state, action)

        start_key, play_key, rolls_key = jax.random.split(key, 3)
        start = env.init(start_key)
        carry = 0, start, jnp.bool_(False), (start, jnp.int32(0))
        _, _, early, last = jax.lax.while_loop(_goes_on, decide, carry)
        keys = jax.random.split(rolls_key, _ROLLS)
        paid = jax.vmap(lambda key: env.step(*last, key).rewards)(keys)
        return early, env.step(*last, None).rewards, paid.mean(axis=0), paid.std(axis=0)

    return jax.lax.map(play, jax.random.split(key, _GAMES))  # One at a time, to bound the memory.
