"""Recorded games as numbered positions.

Only the moves are kept. States are far larger, so they are replayed whenever they are wanted.
Arrays over all the games' decisions lie end to end, and a *place* is an index into them.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax import Env, InputError, State
from envs_jax.core import leads
from envs_jax.moves import decisions_of
from envs_jax.traits import needs_key, traits
from plyzero.agents.batching import take
from plyzero.algorithms import Recorded
from plyzero.store.datasets import Game

# The games and the decisions of one compiled call.
_GAMES, _DECISIONS = 128, 16
#: An epoch passes through the games this many times, and each pass takes that share of every game's
#: positions. So a batch holds few positions of one game, and replaying costs little.
_PASSES = 8


class _Steps(NamedTuple):
    """What the rules say of some decisions."""

    player: np.ndarray
    live: np.ndarray  # whether the game was still going
    legal: np.ndarray
    rewards: np.ndarray  # [..., P]
    prospects: np.ndarray  # [..., P]: the heuristic's guess at the rewards after these
    auxiliary: np.ndarray  # [..., P, N], after the decision


class _Stretch(NamedTuple):
    """Some decisions in each of some games, as [decisions, games]."""

    games: np.ndarray
    first: int  # the number of the first decision
    states: State
    steps: _Steps


class RecordedGames:
    """Checks games against the rules. Moves after the end, as the rules judge it, are left out.

    Args:
      env: The game.
      games: The records.
      source: What to call them in messages.
      decay: Auxiliary targets are means over the future, whose weights fall by this a decision.
    """

    def __init__(self, env: Env, games: Sequence[Game], source: str, decay: float = 0.8) -> None:
        self._env, self._source, self._traits = env, source, traits(env)
        results, values = self._read(games)
        steps = self._check_against_the_rules()
        game = np.repeat(np.arange(len(games)), self._lengths)
        played = np.bincount(game[steps.live], minlength=len(games))
        outcome = self._outcomes(steps, played, game, results)
        self._outcome = np.where(np.isnan(values), outcome, values).astype(np.float32)
        self._auxiliary = self._auxiliary_targets(steps, played, decay)
        self._place = np.flatnonzero(steps.live)
        #: For each position, the number of its game and of the decisions made before it.
        self.game = game[self._place]
        self.decision = self._place - self._first_place[self.game]

    def __len__(self) -> int:
        return len(self._place)

    def positions(self, numbers: np.ndarray) -> Recorded:
        """Replays the games of these positions."""
        game, decision, place = self.game[numbers], self.decision[numbers], self._place[numbers]
        needed = np.zeros_like(self._lengths)
        np.maximum.at(needed, game, decision + 1)
        states = jax.tree.map(lambda x: np.empty((len(game), *x.shape[1:]), x.dtype), self._starts)
        for stretch in self._replay(needed):
            column = np.full_like(needed, -1)
            column[stretch.games] = np.arange(_GAMES)
            row = decision - stretch.first
            wanted = np.flatnonzero((column[game] >= 0) & (row >= 0) & (row < _DECISIONS))
            for whole, part in zip(*map(jax.tree.leaves, (states, stretch.states)), strict=True):
                whole[wanted] = part[row[wanted], column[game[wanted]]]
        labels = self._action, self._weight, self._outcome, self._auxiliary
        return Recorded(states, *take(labels, place))

    def shuffled(self, seed: tuple[int, ...], first: int, count: int) -> np.ndarray:
        """A stretch of an endless order, in each epoch of which every position comes once."""
        epochs, ranks = np.divmod(np.arange(first, first + count), len(self))
        parts = [_epoch(self, (*seed, e))[ranks[epochs == e]] for e in np.unique(epochs).tolist()]
        return np.random.default_rng([*seed, first, 1]).permutation(np.concatenate(parts))

    def _read(self, games: Sequence[Game]) -> tuple[np.ndarray, np.ndarray]:
        """Turns the moves into decisions. Returns the results and the values, NaN where absent."""
        starts: dict[str, State] = {}
        scripts, results = [], []
        for number, game in enumerate(games):
            try:
                if game.start not in starts:
                    starts[game.start] = jax.device_get(self._env.load(game.start))
                scripts.append(self._script(starts[game.start], game))
                results.append(self._result(game))
            except ValueError as error:
                raise InputError(f"{self._source}, game {number + 1}: {error}") from None
        self._lengths = np.array([len(script[0]) for script in scripts], int)
        if not self._lengths.any():
            raise InputError(f"{self._source}: no game with moves")
        self._first_place = np.cumsum(self._lengths) - self._lengths
        order = {text: number for number, text in enumerate(starts)}
        self._start_of = np.array([order[game.start] for game in games])
        self._starts = jax.tree.map(lambda *parts: np.stack(parts), *starts.values())
        self._action, self._weight, values = map(np.concatenate, zip(*scripts, strict=True))
        return np.array(results), values

    def _script(self, start: State, game: Game) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each decision of a game, with its weight and its values by player."""
        if self._traits.chance != "any":
            moves = self._env.read_moves(start, game.moves)
        elif len(game.moves) == 1 and game.result is not None:
            moves = [decisions_of(self._env, start, game.moves[0])]
        else:
            raise InputError(
                "moves alone cannot repeat this game's rolls; store each position as a game of "
                "one move, with the returns from there on as its result"
            )
        counts = np.array([len(move) for move in moves], int)
        weights = np.array(game.weights or [1] * len(moves), np.float32)[: len(moves)]
        values = np.full((len(moves), self._env.num_players), np.nan, np.float32)
        if game.values:
            values = self._by_player(game.values[: len(moves)])
        actions = np.array([action for move in moves for action in move], np.int32)
        return actions, np.repeat(weights, counts), np.repeat(values, counts, axis=0)

    def _result(self, game: Game) -> np.ndarray:
        players = self._env.num_players
        if game.result is None:
            return np.full(players, np.nan)
        if not isinstance(game.result, Sequence):
            return self._by_player([game.result])[0]
        if len(game.result) != players:
            raise InputError(f"its result has {len(game.result)} numbers, for {players} players")
        return np.array(game.result)

    def _by_player(self, of_player_0: Sequence[float]) -> np.ndarray:
        players = self._env.num_players
        if players > 2 or (players == 2 and not self._traits.zero_sum):
            raise InputError("one number cannot stand for every player; give a result for each")
        return np.outer(of_player_0, [1, -1][:players]).astype(np.float32)

    def _check_against_the_rules(self) -> _Steps:
        """Replays every game, and returns what the rules say at each place."""
        found = None
        for games, first, _, steps in self._replay(self._lengths):
            places, exists = self._places(games, first)
            for decision, column in np.argwhere(exists & steps.live & ~steps.legal)[:1]:
                where = f"game {games[column] + 1}: decision {first + decision + 1}"
                raise InputError(f"{self._source}, {where} is not legal")
            size = len(self._action)
            found = found or _Steps._make(np.zeros((size, *x.shape[2:]), x.dtype) for x in steps)
            for whole, part in zip(found, steps, strict=True):
                whole[places[exists]] = part[exists]
        if found is None or not found.live.any():
            raise InputError(f"{self._source}: every game is over at its start")
        return found

    def _outcomes(
        self, steps: _Steps, played: np.ndarray, game: np.ndarray, results: np.ndarray
    ) -> np.ndarray:
        """What is still to be paid at each place: the result, less what was paid before it.

        A game with no result is worth what it paid, and the heuristic of its last position.
        """
        paid = np.cumsum(steps.rewards, axis=0, dtype=float)
        before = paid - steps.rewards
        first, last = self._first_place[game], (self._first_place + played - 1)[game]
        estimated = paid[last] - before + self._traits.reward_scale * steps.prospects[last]
        recorded = results[game] - (before - before[first])
        return np.where(np.isnan(recorded), estimated, recorded)

    def _auxiliary_targets(self, steps: _Steps, played: np.ndarray, decay: float) -> np.ndarray:
        """The mover's mean over the rest of each game, worked out from the end backwards."""
        means = steps.auxiliary
        for decision in reversed(range(played.max() - 1)):
            places = self._first_place[played > decision + 1] + decision
            means[places] += decay * (means[places + 1] - means[places])
        return means[np.arange(len(means)), steps.player]

    def _replay(self, lengths: np.ndarray) -> Iterator[_Stretch]:
        """Plays each game for at least its length. Games of like length share a call."""
        longest_first = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
        padded = np.pad(longest_first, (0, -len(longest_first) % _GAMES), "edge")
        for games in padded.reshape(-1, _GAMES):
            states = take(self._starts, self._start_of[games])
            for first in range(0, lengths[games[0]], _DECISIONS):
                states, seen = _play(self._env, states, self._action[self._places(games, first)[0]])
                yield _Stretch(games, first, *jax.device_get(seen))

    def _places(self, games: np.ndarray, first: int) -> tuple[np.ndarray, np.ndarray]:
        """[decisions, games]: the places of a stretch, and whether each game is that long."""
        decisions = np.arange(first, first + _DECISIONS)[:, None]
        exists = decisions < self._lengths[games]
        return np.where(exists, self._first_place[games] + decisions, 0), exists


@functools.lru_cache(maxsize=1)
def _epoch(games: RecordedGames, seed: tuple[int, ...]) -> np.ndarray:
    """Orders the positions by pass, and within a pass by game, at random."""
    rng, count = np.random.default_rng(seed), games.game[-1] + 1
    in_pass = (games.decision + rng.integers(_PASSES, size=count)[games.game]) % _PASSES
    return np.argsort(in_pass + rng.random((_PASSES, count))[in_pass, games.game], kind="stable")


@jax.jit
def _play(env: Env, states: State, actions: Array) -> tuple[State, tuple[State, _Steps]]:
    # A record with rolls has one move and its result, so any key will do.
    key = jax.random.key(0) if needs_key(env) else None

    def decide(state: State, action: Array) -> tuple[State, tuple[State, _Steps]]:
        after = env.step(state, action, key)
        legal = env.legal_action_mask(state)[action]
        prospects = jnp.where(after.terminated, 0, jnp.tanh(leads(env, after)))
        facts = state.current_player, ~state.terminated, legal, after.rewards, prospects
        return after, (state, _Steps._make([*facts, env.auxiliary_targets(after)]))

    return jax.lax.scan(jax.vmap(decide), states, actions)
