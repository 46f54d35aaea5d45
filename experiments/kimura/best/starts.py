"""Varied 8×8 starts, so that one agent meets battles, mazes, chases and one-turn kills.

All are drawn at random. None comes from a map file, ours or anyone's.
"""

import copy
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.tactics import generator, rules, units
from envs_jax.tactics.env import Tactics
from envs_jax.tactics.state import Army, TacticsState
from plyzero.agents.batching import in_batches, take
from plyzero.agents.searching import NetworkAgent

SIDE, SLOTS = 8, 6
_NO_WIN_ON_POINTS = 100
_KIND_PROBABILITIES = (0.08, 0.08, 0.17, 0.17, 0.08, 0.42)
_LIMITS = (5, 9, 9, 13, 19)
# A value within this of a win, a draw or a loss is a sure one.
_SURE = 0.15


class VariedTactics(Tactics):
    """Starts from a pool of maps. `shares` are of standard maps, battles and skirmishes."""

    opening_moves = 0
    compile_key = Tactics.compile_key

    def __init__(self, maps: int, shares: tuple[float, float, float], seed: int = 0) -> None:
        super().__init__(SIDE, SIDE, SLOTS)
        rng = np.random.default_rng(seed)
        standard, battles, skirmishes = (max(round(maps * share), 1) for share in shares)
        keys = jax.random.split(jax.random.key(seed), standard + battles)
        family = np.isin(np.arange(8), generator.FAMILIES["train"])
        drawn = jax.device_get(jax.vmap(lambda key: generator.generate(SIDE, family, key))(keys))
        parts = [
            (drawn.terrain[n], Army(*(x[n] for x in drawn.armies)), int(drawn.turn_limit[n]), 0)
            for n in range(standard + battles)
        ]
        parts[standard:] = [_battle(rng, *part[:2]) for part in parts[standard:]]
        parts += [_skirmish(rng) for _ in range(skirmishes)]
        self.tables = jax.tree.map(lambda *x: np.array(x), *parts)
        self._first_skirmish = standard + battles

    def in_doubt(self, agent: NetworkAgent) -> Self:
        """Without the skirmishes whose result the agent is sure of, which most are."""
        states = in_batches(jax.jit(jax.vmap(_state)), 1024, self.tables)
        value = agent.with_sims(0).analyse(self, states, jax.random.key(0)).raw_value
        kept = np.abs(value - np.rint(value)) > _SURE
        kept[: self._first_skirmish] = True
        fewer = copy.copy(self)
        fewer.tables = take(self.tables, kept)
        return fewer

    def init(self, key: Array) -> TacticsState:
        number = jax.random.randint(key, (), 0, len(self.tables[0]))
        return _state(jax.tree.map(lambda x: jnp.asarray(x)[number], self.tables))


Start = tuple[np.ndarray, Army, int, int]  # terrain, armies, turn limit, HP threshold


def _state(start: tuple[Array, Army, Array, Array]) -> TacticsState:
    terrain, armies, limit, threshold = start
    order = jnp.arange(2 * SLOTS, dtype=jnp.int8).reshape(2, -1)
    return rules.start(terrain, armies, order, jnp.int32(0), limit, threshold)


def _battle(rng: np.random.Generator, terrain: np.ndarray, armies: Any) -> Start:
    """A standard map under other terms: a margin to win by, more time, and often plainer ground."""
    if rng.random() < 0.5:
        cleared = rng.random(terrain.shape) < 0.7
        terrain = np.where(cleared | cleared[::-1, ::-1], np.int8(units.PLAIN), terrain)
    if rng.random() < 0.7:
        armies = armies._replace(hp=np.sign(armies.hp) * units.FULL_HP)
    if rng.random() < 0.7:
        armies = armies._replace(acted=np.zeros_like(armies.acted))
    return terrain, armies, int(rng.integers(12, 31)), int(rng.choice([0, 5, 10, 10, 10, 20]))


def _skirmish(rng: np.random.Generator) -> Start:
    """Unequal handfuls among walls, where mostly only wiping the enemy out wins."""
    one_turn = rng.random() < 0.3
    ground = _ground(rng)
    terrain = np.where(ground, units.PLAIN, units.WALL).astype(np.int8)
    sizes = rng.integers([3, 2], [7, 6]) if one_turn else 1 + rng.binomial([3, 2], [0.35, 0.15])
    present = np.arange(SLOTS) < sizes[:, None]
    cell = np.zeros((2, SLOTS), np.int32)
    cell[present] = rng.choice(np.flatnonzero(ground), sizes.sum(), replace=False)
    if rng.random() < 0.25:
        rough = ground.ravel() & (rng.random(SIDE**2) < 0.3)
        rough[cell[present]] = False
        terrain.ravel()[rough] = rng.choice([units.MOUNTAIN, units.FOREST])
    kind = rng.choice(6, (2, SLOTS), p=None if one_turn else _KIND_PROBABILITIES)
    hp = np.where(rng.random((2, SLOTS)) < 0.55, units.FULL_HP, rng.integers(1, 10, (2, SLOTS)))
    if one_turn:
        hp[1] = rng.integers(1, 8, SLOTS)
    acted, reach = np.zeros((2, SLOTS), bool), np.zeros((2, SLOTS, 2), np.uint32)
    fields: Any = kind.astype(np.int32), cell, (hp * present).astype(np.int32), acted, reach
    limit = 1 if one_turn else int(rng.choice(_LIMITS))
    threshold = int(rng.choice([10, _NO_WIN_ON_POINTS, _NO_WIN_ON_POINTS]))
    return terrain, Army(*fields), limit, threshold


def _ground(rng: np.random.Generator) -> np.ndarray:
    """bool[8, 8]: connected rooms and corridors, dug by a walk that likes straight lines."""
    size = rng.integers(4, SIDE + 1, 2)
    wanted = max(size.prod() * rng.uniform(0.45, 1), 12)
    dug, place = np.zeros((SIDE, SIDE), bool), rng.integers(size)
    while dug.sum() < wanted:
        axis = rng.integers(2)
        goal = place.copy()
        goal[axis] = rng.integers(size[axis])
        low, high = np.minimum(place, goal), np.maximum(place, goal) + 1
        dug[low[0] : high[0], low[1] : high[1]] = True
        place = goal
    return np.roll(dug, rng.integers(SIDE - size + 1), (0, 1))
