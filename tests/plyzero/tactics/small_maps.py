"""Tiny random maps, and perfect play on them by plain minimax over the JAX rules."""

import functools

import jax
import numpy as np

from envs_jax.tactics import rules
from envs_jax.tactics.env import Tactics
from envs_jax.tactics.maps import Map, Unit, format_map
from plyzero.agents.batching import in_batches, take


class Blank(Tactics):
    """A game of one shape, for loading maps into."""

    def init(self, key):
        raise NotImplementedError


TINY = Blank(3, 3, 2)
step = jax.jit(TINY.step)
legal = jax.jit(rules.legal_actions)


def random_map(rng, height, width, armies, turn_limit, most_hp=10):
    """Any terrain under any unit, and some units that start acted."""
    inner = rng.choice(7, (height, width), p=[0.1, 0.4, 0.05, 0.15, 0.1, 0.1, 0.1])
    cells = rng.permutation(height * width)[: sum(armies)].tolist()
    kinds = rng.choice(6, len(cells), p=[0.1, 0.1, 0.2, 0.2, 0.15, 0.25]).tolist()
    units = [
        Unit(1 + c % width, 1 + c // width, kind, int(n >= armies[0]), hp, rng.random() < 0.15)
        for n, (c, kind) in enumerate(zip(cells, kinds, strict=True))
        for hp in [int(rng.integers(1, most_hp + 1))]
    ]
    terrain = tuple(map(tuple, np.pad(inner, 1).tolist()))
    return format_map(Map(terrain, tuple(units), turn_limit, int(rng.choice([0, 2, 5, 99]))))


def batch(*states):
    return jax.tree.map(lambda *parts: np.stack(parts), *states)


@jax.jit
def _successors(states):
    actions = np.arange(states.grid.cells + 5 * states.slots)
    step_all = jax.vmap(TINY.step, (None, 0))
    after = jax.vmap(lambda state: step_all(state, actions))(states)
    return after, jax.vmap(rules.legal_actions)(states)


def minimax(states):
    """For each state and action: Red's result, or NaN if illegal; and the game's last turn.

    The winner hurries and the loser delays. A game without a wipe-out ends on turn 99.
    """
    after, mask = in_batches(_successors, 64, states)
    after = take(after, mask)
    value = after.rewards[:, 0].copy()
    ends = np.where(after.armies.hp.sum(axis=2).min(axis=1) == 0, after.turn, 99)
    going = np.flatnonzero(~after.terminated)
    if going.size:
        rows = np.hstack([x[going].reshape(going.size, -1) for x in jax.tree.leaves(after)])
        _, first, same = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        distinct = take(after, going[first])
        values, turns = minimax(distinct)
        best = np.nanargmax(merit(distinct, values, turns), axis=1)[same]
        value[going], ends[going] = values[same, best], turns[same, best]
    values, turns = np.full(mask.shape, np.nan), np.zeros(mask.shape)
    values[mask], turns[mask] = value, ends
    return values, turns


def merit(states, values, turns):
    """Higher is better for the mover."""
    return (1 - 2 * states.current_player[:, None]) * values * (1000 - turns)


@functools.cache
def solved_positions(count=300, height=3, width=3, most_turns=(8, 4, 2)):
    """Positions from tiny games, some with a unit selected, with their `minimax`.

    `most_turns` is for two, three and four units.
    """
    env, rng, states = Blank(height, width, 2), np.random.default_rng(0), []
    while len(states) < count:
        armies = [(1, 1), (2, 1), (1, 2), (2, 2)][len(states) % 4]
        limit = int(rng.integers(1, most_turns[sum(armies) - 2] + 1))
        state = env.load(random_map(rng, height, width, armies, limit))
        for _ in range(rng.integers(3)):
            state = step(state, rng.choice(np.flatnonzero(legal(state))))
        if not state.terminated:
            states.append(jax.device_get(state))
    return states, *minimax(batch(*states))
