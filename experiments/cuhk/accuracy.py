"""How often a policy picks the master's move in games that it never saw."""

from collections.abc import Callable, Sequence

import numpy as np

import envs_jax
from envs_jax import State
from experiments.cuhk.teacher import boards
from experiments.recording import Results
from plyzero.arena import statistics
from plyzero.store.datasets import Dataset, Game
from plyzero.training.recorded import RecordedGames

_CHUNK = 16_384


class HeldOut:
    """Every position of the test games. `training` holds all the games that were learned from."""

    def __init__(self, masters: Dataset, training: Sequence[Game]) -> None:
        env = envs_jax.make("xiangqi", repetition=False)
        self._games = RecordedGames(env, masters.test, "the test split")
        keys = [key for game in masters.test for key in _keys(game)]
        # Training shows mirror images too, so they count as seen.
        known = set(keys).intersection(key for game in training for key in _keys(game))
        self._new = np.array([key not in known for key in keys])

    def accuracy(self, choose: Callable[[State], np.ndarray]) -> Results:
        """`choose` gives an action for each of a batch of states."""
        parts, games = [], self._games
        for first in range(0, len(games), _CHUNK):
            seen = games.positions(np.arange(first, min(first + _CHUNK, len(games))))
            parts.append(choose(seen.state) == seen.action)
        hits, new = np.concatenate(parts), self._new
        return {
            "all": statistics.clustered_mean(hits, games.game).to_dict() | {"positions": len(hits)},
            "new": statistics.clustered_mean(hits[new], games.game[new]).to_dict()
            | {"positions": int(new.sum())},
        }


def _keys(game: Game) -> list[bytes]:
    """The position before each move, written the same as its mirror image."""
    rows = [(*board.points, board.player) for board in boards(game)][:-1]
    plain = np.array(rows, np.int8)
    mirrored = plain[:, [*np.arange(90).reshape(10, 9)[:, ::-1].ravel(), 90]]
    return [min(a.tobytes(), b.tobytes()) for a, b in zip(plain, mirrored, strict=True)]
