"""The maps as a game for Red alone: Blue's fixed play, and what the network sees and may emit."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import envs_jax
from envs_jax.tactics import units
from envs_jax.tactics.state import NO_UNIT, TacticsState
from experiments.kimura.recurrent.maps import PROBLEMS, SIZE

ENV = envs_jax.make(f"tactics-{SIZE}x{SIZE}")
CELLS = SIZE * SIZE
#: An emission is a cell, or this for "no target".
NONE = CELLS
TOKENS = CELLS + 1
HORIZON = max(problem.longest_episode for problem in PROBLEMS)
_MOST_TURNS = max(problem.red_turns for problem in PROBLEMS)
FEATURES = 4 * CELLS + _MOST_TURNS


@functools.cache
def starts() -> TacticsState:
    """The first position of every map, as one batch."""
    states = [ENV.load(problem.text()) for problem in PROBLEMS]
    return jax.tree.map(lambda *fields: jnp.asarray(np.stack(fields)), *states)


def board(state: TacticsState) -> Array:
    """bool[FEATURES]: planes of walls, Red, ready Red and Blue, and Red's turns left."""
    armies = state.armies
    stands = (armies.cell[..., None] == np.arange(CELLS)) & (armies.hp > 0)[..., None]
    red, blue = stands.any(axis=1)
    ready = (stands[0] & armies.ready[0, :, None]).any(axis=0)
    turns_left = (state.turn_limit - state.turn) // 2 == np.arange(_MOST_TURNS)
    return jnp.concatenate([state.terrain.ravel() == units.WALL, red, ready, blue, turns_left])


def action_tokens(state: TacticsState) -> Array:
    """int32[3, actions]: each action's origin, destination and target, or -1s if it is illegal."""
    actions: Any = ENV.describe_actions(state, jnp.arange(ENV.num_actions))
    target = jnp.where(actions.target < 0, NONE, actions.target)
    cells = jnp.stack([actions.origin, actions.destination, target])
    return jnp.where(ENV.legal_action_mask(state), cells, -1)


def as_mask(tokens: Array) -> Array:
    """bool[TOKENS]: which tokens are among these."""
    return (tokens[:, None] == np.arange(TOKENS)).any(axis=0)


def select(state: TacticsState, origin: Array) -> TacticsState:
    """Chooses the unit on a cell, unless the rules have chosen it already."""
    chosen = ENV.step(state, jnp.argmax(action_tokens(state)[0] == origin))
    return _either(state.selected == NO_UNIT, chosen, state)


def flee(state: TacticsState) -> Array:
    """Blue's action: to the cell that is the longest walk from the nearest Red unit.

    Among those it takes the one with the most open neighbours, and then the first.
    """
    grid, armies = state.grid, state.armies
    is_open = state.terrain.ravel() != units.WALL
    floor = grid.pack(is_open)

    def spread(_: Array, cells: tuple[Array, Array]) -> tuple[Array, Array]:
        near_red, farthest = cells
        beyond = farthest & ~near_red
        wider = near_red | (grid.adjacent(near_red) & floor)
        return wider, jnp.where(beyond.any(), beyond, farthest)

    red = grid.single(jnp.where(armies.hp[0] > 0, armies.cell[0], -1)).sum(0, dtype=jnp.uint32)
    _, farthest = jax.lax.fori_loop(0, CELLS, spread, (red, armies.reach[1, 0]))
    exits = (is_open[grid.neighbour] & (grid.neighbour >= 0)).sum(axis=1)
    return state.slots + jnp.argmax(jnp.where(grid.unpack(farthest), exits, -1))


def advance(state: TacticsState, action: Array) -> TacticsState:
    """Takes Red's action, and Blue's reply if that ends Red's turn."""
    state = ENV.step(state, action)
    blue_moves = (state.current_player == 1) & ~state.terminated
    return _either(blue_moves, ENV.step(state, flee(state)), state)


def _either(condition: Array, first: TacticsState, second: TacticsState) -> TacticsState:
    return jax.tree.map(functools.partial(jnp.where, condition), first, second)
