"""Agents that choose a whole unit action with one search, and give it out as two decisions."""

import abc
from collections.abc import Sequence
from typing import cast

import jax
import numpy as np
from jax import Array

from envs_jax import Env, State
from envs_jax.tactics.state import NO_UNIT, TacticsState
from envs_jax.tactics.units import CANNON
from plyzero.agents.base import Agent
from plyzero.agents.batching import size_of, split_keys, take
from plyzero.tactics.players.kernel import unpack_move

# An order that is forced is never asked for, so old ones must be dropped.
_MOST_PENDING = 16_384


class WholeMoveAgent(Agent):
    """Answers with the unit, and keeps its order for when it is shown the resulting position."""

    def __init__(self) -> None:
        self._pending: dict[bytes, list[int]] = {}

    @abc.abstractmethod
    def choose(self, games: Sequence[TacticsState], seeds: Sequence[int]) -> list[int]:
        """A kernel move for each game: of the selected unit, where there is one."""

    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        states = cast(TacticsState, jax.device_get(states))
        games = [take(states, n) for n in range(size_of(states))]
        seeds = [high << 32 | low for high, low, *_ in split_keys(key, len(games)).tolist()]
        actions = np.array([self._recall(game) for game in games], np.int32)
        asked = np.flatnonzero(actions < 0).tolist()
        moves = self.choose([games[n] for n in asked], [seeds[n] for n in asked]) if asked else []
        # A list for each position, since several games may reach it with different plans.
        planned: dict[bytes, list[int]] = {}
        for n, move in zip(asked, moves, strict=True):
            unit, order = decisions(games[n], move)
            actions[n] = unit if games[n].selected == NO_UNIT else order
            if games[n].selected == NO_UNIT:
                planned.setdefault(_identity(games[n], unit), []).append(order)
        for identity in planned:
            self._pending.pop(identity, None)
        self._pending |= planned
        for identity in list(self._pending)[: -max(_MOST_PENDING, len(planned))]:
            del self._pending[identity]
        return actions

    def close(self) -> None:
        self._pending.clear()

    def _recall(self, game: TacticsState) -> int:
        """The order planned for the selected unit, or -1."""
        identity = _identity(game, int(game.selected))
        orders = self._pending.get(identity, [-1])
        if len(orders) == 1:
            self._pending.pop(identity, None)
        return orders.pop(0)


def decisions(state: TacticsState, move: int) -> tuple[int, int]:
    """A kernel move as the game's two actions: the choice of a unit, and its order."""
    unit, destination, foe = unpack_move(int(move))
    if foe == NO_UNIT:
        return unit, state.slots + destination
    mover, firing_side = int(state.current_player), 0
    if state.armies.kind[mover, unit] != CANNON:
        around = state.grid.neighbour[state.armies.cell[1 - mover, foe]]
        firing_side = around.tolist().index(destination)
    return unit, state.slots + state.grid.cells + 4 * foe + firing_side


def _identity(state: TacticsState, unit: int) -> bytes:
    numbers = unit, *state.terrain.shape, state.turn, state.turn_limit, state.hp_threshold
    armies = state.armies
    parts = np.array(numbers), state.terrain, armies.kind, armies.cell, armies.hp, armies.acted
    return b"".join(part.tobytes() for part in parts)
