"""Steps of random play, each with its legal mask and its observation: ours and the peers'."""

import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax import Env
from envs_jax.core import random_action
from plyzero.benchmarks.timing import Case, repeating

#: Each game is played for this many decisions from its start.
LENGTH = 20
_ROW = 64


def ours(env: Env, batch: int, seed: int = 0) -> Case:
    """Steps one of our games."""

    def play(env: Env, states: Any, keys: Array) -> tuple[Any, Array]:
        return random_play(env.legal_action_mask, env.step, env.observe, states, keys)

    starts, keys = jax.random.split(jax.random.key(seed), (2, batch))
    states = jax.jit(jax.vmap(type(env).init, (None, 0)))(env, starts)
    return repeating(play, env, states, keys, batch * LENGTH)


def pgx(name: str, batch: int, seed: int = 0) -> Case:
    """Steps a game through Pgx's own interface, whose state holds the mask and the observation."""
    import pgx

    game = pgx.make(name)
    mask, observe = operator.attrgetter("legal_action_mask"), operator.attrgetter("observation")

    def play(_: None, states: Any, keys: Array) -> tuple[Any, Array]:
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
    mask: Callable[[Any], Array],
    step: Callable[[Any, Array, Array], Any],
    observe: Callable[[Any], Any],
    states: Any,
    keys: Array,
) -> tuple[Any, Array]:
    """Returns the games after `LENGTH` random steps, and each observation's sum, [B, LENGTH]."""

    def decide(state: Any, keys: Array) -> tuple[Any, Array]:
        after = step(state, draw(mask(state), keys[0]), keys[1])
        return after, jnp.asarray(sum(part.sum() for part in jax.tree.leaves(observe(after))))

    def play(state: Any, key: Array) -> tuple[Any, Array]:
        return jax.lax.scan(decide, state, jax.random.split(key, (LENGTH, 2)))

    return jax.vmap(play)(states, keys)


def draw(mask: Array, key: Array) -> Array:
    """A uniform legal action. A long mask is cut into rows, or drawing would slow Pgx's chess."""
    if len(mask) <= 4 * _ROW:
        return random_action(mask, key)
    rows = jnp.pad(mask, (0, -len(mask) % _ROW)).reshape(-1, _ROW)
    row_key, column_key = jax.random.split(key)
    row = random_action(rows.sum(axis=1, dtype=jnp.int32), row_key)
    return row * _ROW + random_action(rows[row], column_key)
