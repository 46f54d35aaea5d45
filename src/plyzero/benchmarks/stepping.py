"""Steps of random play, each with its legal mask and its observation: ours and the peers'."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax import Env
from envs_jax.core import random_action
from plyzero.benchmarks.timing import Case, compiled
from plyzero.search.dynamics import choose

#: Games are timed at ages from 0 to this many decisions, or at as many as they live to see.
AGES = 64


def ours(env: Env[Any], batch: int, seed: int = 0) -> Case:
    """Steps one of our games."""

    def step(env: Env[Any], state: Any, action: Array, key: Array) -> tuple[Any, ...]:
        after = env.step(state, action, key)
        return after, env.legal_action_mask(after), env.observe(after)

    def init(env: Env[Any], key: Array) -> tuple[Any, Array]:
        state = env.init(key)
        return state, env.legal_action_mask(state)

    return _stepping(init, step, jax.device_put(env), batch, seed)


def pgx(name: str, batch: int, seed: int = 0) -> Case:
    """Steps a game through Pgx's own interface, whose state holds the mask and the observation."""
    import pgx

    game = pgx.make(name)

    def step(_: None, state: Any, action: Array, key: Array) -> tuple[Any, ...]:
        after = game.step(state, action)
        return after, after.legal_action_mask

    def init(_: None, key: Array) -> tuple[Any, Array]:
        state = game.init(key)
        return state, state.legal_action_mask

    return _stepping(init, step, None, batch, seed)


def open_spiel(name: str, batch: int, seed: int = 0) -> Case:
    """Steps an OpenSpiel game from Python, by its quickest route: into a buffer that is reused."""
    import pyspiel
    from open_spiel.python.observation import make_observation

    game, generator = pyspiel.load_game(name), np.random.default_rng(seed)
    seen = make_observation(game)
    states = [game.new_initial_state() for _ in range(batch)]
    legal = [state.legal_actions() for state in states]

    def advance(games: int) -> float:
        for n, draw in enumerate(generator.random(games).tolist()):
            states[n].apply_action(legal[n][int(draw * len(legal[n]))])
            if states[n].is_terminal():
                states[n] = game.new_initial_state()
            legal[n] = states[n].legal_actions()
            seen.set_from(states[n], states[n].current_player())
        return games

    for age in range(AGES):
        advance(batch * age // AGES)
    return Case(functools.partial(advance, batch))


def _stepping(
    init: Callable[..., Any], step: Callable[..., Any], env: Any, batch: int, seed: int
) -> Case:
    """Times one step of a fixed batch of games in progress, so that choosing is left out."""
    keys = jax.random.split(jax.random.key(seed), batch)
    states, masks = jax.jit(jax.vmap(init, (None, 0)))(env, keys)
    actions, _ = _draw(masks, keys)
    program, seconds, peak = compiled(
        jax.jit(jax.vmap(step, (None, 0, 0, 0))), env, states, actions, keys
    )
    for age in range(AGES):
        actions, keys = _draw(masks, keys)
        after = program(env, states, actions, keys)[:2]
        states, masks = _older(age, (states, masks), after)
    actions, keys = _draw(masks, keys)

    def run() -> float:
        jax.block_until_ready(program(env, states, actions, keys))
        return batch

    return Case(run, seconds, peak)


@jax.jit
def _draw(masks: Array, keys: Array) -> tuple[Array, Array]:
    choices, keys = jax.vmap(jax.random.split, out_axes=1)(keys)
    return jax.vmap(random_action)(masks, choices), keys


@jax.jit
def _older(age: Array, before: tuple[Any, Array], after: tuple[Any, Array]) -> Any:
    batch = len(after[1])
    return choose(~after[0].terminated & (jnp.arange(batch) * AGES > age * batch), after, before)
