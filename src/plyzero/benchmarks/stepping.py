"""Steps of random play, each with its legal mask and its observation: ours and the peers'."""

import operator
from collections.abc import Callable
from typing import TypeVar

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax import Env, State
from envs_jax.core import random_action
from plyzero.benchmarks.timing import Case, repeating

#: Each game is played for this many decisions from its start.
LENGTH = 20

S = TypeVar("S")


def ours(env: Env, batch: int, seed: int = 0) -> Case:
    """Steps one of our games."""

    def play(env: Env, states: State, keys: Array) -> tuple[State, Array]:
        return random_play(env.legal_action_mask, env.step, env.observe, states, keys)

    starts, keys = jax.random.split(jax.random.key(seed), (2, batch))
    states = jax.jit(jax.vmap(type(env).init, (None, 0)))(env, starts)
    return repeating(play, env, states, keys, batch * LENGTH)


def pgx(name: str, batch: int, seed: int = 0) -> Case:
    """Steps a game through Pgx's own interface, whose state holds the mask and the observation."""
    import pgx

    game = pgx.make(name)
    mask, observe = operator.attrgetter("legal_action_mask"), operator.attrgetter("observation")

    def play(_: None, states: S, keys: Array) -> tuple[S, Array]:
        return random_play(mask, game.step, observe, states, keys)

    starts, keys = jax.random.split(jax.random.key(seed), (2, batch))
    return repeating(play, None, jax.jit(jax.vmap(game.init))(starts), keys, batch * LENGTH)


def open_spiel(name: str, batch: int, seed: int = 0) -> Case:
    """Steps an OpenSpiel game from Python, by its quickest route: into a buffer that is reused."""
    import pyspiel
    from open_spiel.python.observation import make_observation

    game = pyspiel.load_game(name)
    seen, draws = make_observation(game), np.random.default_rng(seed).random((batch, LENGTH))

    def run() -> float:
        steps = 0
        for row in draws.tolist():
            state = game.new_initial_state()
            for draw in row:
                if not (legal := state.legal_actions()):
                    break
                state.apply_action(legal[int(draw * len(legal))])
                seen.set_from(state, max(state.current_player(), 0))  # It is negative at the end.
                steps += 1
        return steps

    return Case(run)


def random_play(
    mask: Callable[[S], Array],
    step: Callable[[S, Array, Array], S],
    observe: Callable[[S], chex.ArrayTree],
    states: S,
    keys: Array,
) -> tuple[S, Array]:
    """Returns the games after `LENGTH` random steps, and each observation's sum, [B, LENGTH]."""

    def decide(state: S, keys: Array) -> tuple[S, Array]:
        after = step(state, random_action(mask(state), keys[0]), keys[1])
        return after, jnp.asarray(sum(part.sum() for part in jax.tree.leaves(observe(after))))

    def play(state: S, key: Array) -> tuple[S, Array]:
        return jax.lax.scan(decide, state, jax.random.split(key, (LENGTH, 2)))

    return jax.vmap(play)(states, keys)
