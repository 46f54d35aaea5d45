"""Recorded games as numbered positions with their targets.

Only the moves are kept. States are far larger, so they are replayed whenever they are wanted.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from envs_jax import Env, InputError
from plyzero.store.datasets import Game

# The games and the decisions of one compiled call.
_GAMES, _DECISIONS = 128, 16
#: An epoch goes through the games this many times, and takes every so-manyth position of each. So a
#: batch holds few positions of one game, and replaying costs a small part of learning.
_STRIDE = 8


class Positions(NamedTuple):
    """N positions. The targets are for the mover."""

    state: Any
    action: np.ndarray  # int32[N]: the decision that was taken
    weight: np.ndarray  # [N]: how much to imitate it
    value: np.ndarray  # [N]
    auxiliary: np.ndarray  # [N, A]


class RecordedGames:
    """Checks games against the rules. Moves after the end, as the rules judge it, are left out.

    Args:
      env: The game.
      games: The records.
      source: What to call them in messages.
      horizon: Auxiliary targets are means over the future, whose weights fall by this a decision.
    """

    def __init__(self, env: Env, games: Sequence[Game], source: str, horizon: float = 0.8) -> None:
        self._env, self._source = env, source
        starts: dict[str, Any] = {}
        scripts = []
        for number, game in enumerate(games):
            try:
                if game.start not in starts:
                    starts[game.start] = jax.device_get(env.load(game.start))
                scripts.append(_script(env, starts[game.start], game))
            except ValueError as error:
                raise InputError(f"{source}, game {number + 1}: {error}") from None
        self._length = np.array([len(script[0]) for script in scripts], int)
        if not self._length.any():
            raise InputError(f"{source}: no game with moves")
        self._first = np.cumsum(self._length) - self._length
        order = {text: number for number, text in enumerate(starts)}
        self._start_of = np.array([order[game.start] for game in games])
        self._starts = jax.tree.map(lambda *parts: np.stack(parts), *starts.values())
        self._action, self._weight, self._value = map(np.concatenate, zip(*scripts, strict=True))
        self._place = self._judge(games, horizon)
        #: For each position, the number of its game and of the decisions made before it.
        self.game = np.repeat(np.arange(len(games)), self._length)[self._place]
        self.decision = self._place - self._first[self.game]

    def __len__(self) -> int:
        return len(self._place)

    def positions(self, numbers: np.ndarray) -> Positions:
        """Replays the games of these positions."""
        game, decision, place = self.game[numbers], self.decision[numbers], self._place[numbers]
        needed = np.zeros_like(self._length)
        np.maximum.at(needed, game, decision + 1)
        states = jax.tree.map(lambda x: np.empty((len(game), *x.shape[1:]), x.dtype), self._starts)
        column = np.zeros_like(needed)
        for block, first, seen in self._replay(needed):
            if first == 0:
                column[block] = np.arange(_GAMES)
                in_block = np.flatnonzero(np.isin(game, block))
            rows = in_block[decision[in_block] // _DECISIONS == first // _DECISIONS]
            for whole, part in zip(*map(jax.tree.leaves, (states, seen.state)), strict=True):
                whole[rows] = part[decision[rows] - first, column[game[rows]]]
        targets = self._action, self._weight, self._value, self._auxiliary
        return Positions(states, *(target[place] for target in targets))

    def shuffled(self, seed: tuple[int, ...], first: int, count: int) -> np.ndarray:
        """A stretch of an endless order, in each epoch of which every position comes once."""
        epochs, places = np.divmod(np.arange(first, first + count), len(self))
        parts = [_epoch(self, (*seed, e))[places[epochs == e]] for e in np.unique(epochs).tolist()]
        return np.random.default_rng([*seed, first, 1]).permutation(np.concatenate(parts))

    def _replay(self, lengths: np.ndarray) -> Iterator[tuple[np.ndarray, int, "_Seen"]]:
        """Yields games, the number of a decision, and what they go through from there."""
        games = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
        for block in np.pad(games, (0, -len(games) % _GAMES), "edge").reshape(-1, _GAMES):
            states = jax.tree.map(lambda x, rows=self._start_of[block]: x[rows], self._starts)
            for first in range(0, lengths[block[0]], _DECISIONS):
                actions = self._action[self._places(block, first)[0]]
                states, seen = _play(self._env, states, actions)
                yield block, first, jax.device_get(seen)

    def _places(self, block: np.ndarray, first: int) -> tuple[np.ndarray, np.ndarray]:
        """[decisions, games]: where each lies in the flat arrays, and whether its game has it."""
        decisions = np.arange(first, first + _DECISIONS)[:, None]
        exists = decisions < self._length[block]
        return np.where(exists, self._first[block] + decisions, 0), exists

    def _judge(self, games: Sequence[Game], horizon: float) -> np.ndarray:
        """Fills in the targets, and returns the places of the positions in unfinished games."""
        size = len(self._action)
        live, player, lead = np.zeros(size, bool), np.zeros(size, int), np.zeros(size)
        auxiliary = None
        for block, first, seen in self._replay(self._length):
            places, exists = self._places(block, first)
            exists &= ~seen.state.terminated
            for decision, column in np.argwhere(exists & ~seen.legal)[:1]:
                where = f"game {block[column] + 1}: decision {first + decision + 1}"
                raise InputError(f"{self._source}, {where} is not legal")
            if auxiliary is None:
                auxiliary = np.zeros((size, *seen.auxiliary.shape[2:]), np.float32)
            places = places[exists]
            live[places], player[places] = True, seen.state.current_player[exists]
            lead[places], auxiliary[places] = seen.lead[exists], seen.auxiliary[exists]
        if auxiliary is None or not live.any():
            raise InputError(f"{self._source}: every game is over at its start")

        game = np.repeat(np.arange(len(games)), self._length)
        played = np.bincount(game[live], minlength=len(games))
        for decision in range(played.max() - 2, -1, -1):
            places = self._first[played > decision + 1] + decision
            auxiliary[places] += horizon * (auxiliary[places + 1] - auxiliary[places])
        self._auxiliary = auxiliary[np.arange(size), player]
        results = np.array([record.result for record in games], float)
        results = np.where(np.isnan(results), lead[self._first + played - 1], results)
        values = np.where(np.isnan(self._value), results[game], self._value)
        self._value = (values * (1 - 2 * player)).astype(np.float32)
        return np.flatnonzero(live)


@functools.lru_cache(maxsize=1)
def _epoch(games: RecordedGames, seed: tuple[int, ...]) -> np.ndarray:
    luck, count = np.random.default_rng(seed), games.game[-1] + 1
    sweep = (games.decision + luck.integers(_STRIDE, size=count)[games.game]) % _STRIDE
    return np.argsort(sweep + luck.random((_STRIDE, count))[sweep, games.game], kind="stable")


def _script(env: Env, start: Any, game: Game) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each decision, its weight, and player 0's value or NaN."""
    moves = env.read_moves(start, game.moves)
    counts = np.array([len(move) for move in moves], int)
    weights, values = (
        np.repeat(np.array(given or [default] * len(moves), np.float32)[: len(moves)], counts)
        for given, default in ((game.weights, 1), (game.values, np.nan))
    )
    return np.array([action for move in moves for action in move], np.int32), weights, values


class _Seen(NamedTuple):
    state: Any
    legal: np.ndarray  # whether the decision is
    auxiliary: np.ndarray  # [2, A], after it
    lead: np.ndarray  # player 0's reward after it, or the heuristic's guess at that


@jax.jit
def _play(env: Env, states: Any, actions: Array) -> tuple[Any, _Seen]:
    def decide(state: Any, action: Array) -> tuple[Any, _Seen]:
        after = env.step(state, action)
        guess = jax.numpy.tanh(env.heuristic(after))
        lead = jax.numpy.where(after.terminated, after.rewards[0], guess)
        legal = env.legal_action_mask(state)[action]
        return after, _Seen._make([state, legal, env.auxiliary_targets(after), lead])

    return jax.lax.scan(jax.vmap(decide), states, actions)
