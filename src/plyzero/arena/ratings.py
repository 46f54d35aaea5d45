"""Round robins, and the Elo ratings that fit them."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from scipy.special import expit

from plyzero.agents import Agent
from plyzero.arena import statistics
from plyzero.arena.games import play_lineups
from plyzero.arena.openings import Openings
from plyzero.arena.returns import bounds_of, score_of
from plyzero.common.terminal import progress_bar

_ELO = 400 / math.log(10)
#: Each player is credited with this many drawn games, spread over all the others, so that a clean
#: sweep has a finite rating.
_PRIOR_GAMES = 1.0
_RESAMPLES = 1000


class Crosstable(NamedTuple):
    """A round robin's results, by [deal, agent, opponent, the agent's seat]."""

    #: With one more axis: the agent's return, and then those that it is measured against.
    returns: np.ndarray
    finished: np.ndarray
    #: How many games the limit on decisions stopped.
    unfinished: int

    @property
    def points(self) -> np.ndarray:
        """[deals, agents, agents]: the points, out of one a seat, that one took from the other."""
        scores = np.where(self.finished, score_of(self.returns), 0.5)
        points: np.ndarray = (scores + 1 - scores.swapaxes(1, 2)).sum(axis=-1) / 2
        return points * (1 - np.eye(points.shape[1]))

    @property
    def scores(self) -> np.ndarray:
        """Each agent's mean score against all the others."""
        deals, agents, _, seats = self.finished.shape
        return np.asarray(self.points.sum(axis=(0, 2)) / (deals * (agents - 1) * seats))

    def mean_return(self, agent: int) -> statistics.Estimate:
        """An agent's mean return against all the others."""
        returns = np.delete(self.returns[:, agent], agent, axis=1)
        return statistics.mean_return(returns[..., 0], bounds_of(returns), seats=returns.shape[2])


def games_per_deal(num_players: int) -> int:
    """How many games two agents play on one deal of a round robin."""
    return num_players if num_players <= 2 else 2 * num_players


def round_robin(
    openings: Openings, agents: Sequence[Agent], count: int, seed: int, progress: bool = False
) -> Crosstable:
    """Each two agents meet on the same `count` deals. All games go on at once.

    Each takes every seat in turn, among copies of the other. In a game for one player, each agent
    plays a deal once, and that game is measured against every other agent's.
    """
    env, size, seats = openings.env, len(agents), openings.env.num_players
    # With one or two players, a lineup serves several entries of the table, but is played once.
    numbers: dict[tuple[int, ...], int] = {}
    entries = np.zeros((size, size, seats), int)
    for pair in itertools.combinations(range(size), 2):
        for (agent, opponent), seat in itertools.product((pair, pair[::-1]), range(seats)):
            lineup = tuple(agent if player == seat else opponent for player in range(seats))
            entries[agent, opponent, seat] = numbers.setdefault(lineup, len(numbers))

    start_key, key = jax.random.split(openings.key(seed))
    starts, deals = openings.draw(count, start_key), np.repeat(np.arange(count), len(numbers))
    lineups = np.tile(list(numbers), (count, 1))
    by_player, ended = np.zeros(lineups.shape), np.zeros(len(lineups), bool)
    try:
        with progress_bar(progress) as bar:
            task = bar.add_task("Playing", total=len(lineups))
            for n, game in play_lineups(env, agents, lineups, starts, deals, key):
                by_player[n], ended[n] = game.returns, game.finished
                bar.advance(task)
    finally:
        for player in agents:
            player.close()

    games = len(numbers) * np.arange(count)[:, None, None, None] + entries
    if seats == 1:
        rivals = games.swapaxes(1, 2)
        returns = np.concatenate([by_player[games], by_player[rivals]], axis=-1)
        return Crosstable(returns, ended[games] & ended[rivals], int(np.sum(~ended)))
    own_first = np.add.outer(np.arange(seats), np.arange(seats)) % seats
    return Crosstable(by_player[games[..., None], own_first], ended[games], int(np.sum(~ended)))


def ratings(points: np.ndarray, anchor: int) -> np.ndarray:
    """[agents, 3]: each Elo above the anchor's, and the ends of its 95% interval.

    `points` is [deals, agents, agents]. The interval is the wider of two bootstraps (Efron, 1979).
    One resamples whole deals, whose games are not independent. The other draws new games at the
    fitted odds, so that a clean sweep does not look certain.
    """
    total, deals = points.sum(axis=0), len(points)
    games, fitted = np.rint(total + total.T).astype(int), _fit(total)
    rng, odds = np.random.default_rng(0), expit(fitted[:, None] - fitted)
    wins = np.triu(rng.binomial(games, odds, (_RESAMPLES, *games.shape)), 1)
    redrawn = wins + (np.triu(games, 1) - wins).mT
    resampled = [points[rng.integers(deals, size=deals)].sum(axis=0) for _ in range(_RESAMPLES)]
    again = _fit(np.array([redrawn, resampled]))
    error = (again - again[..., anchor, None]).std(axis=1).max(axis=0)
    return _ELO * ((fitted - fitted[anchor])[:, None] + 1.96 * error[:, None] * [0, -1, 1])


def _fit(points: np.ndarray) -> np.ndarray:
    """Bradley and Terry's (1952) strengths for points [..., agents, agents], by Newton's method.

    They are in natural logarithms of the odds.
    """
    eye = np.eye(count := points.shape[-1])
    points = points + _PRIOR_GAMES / 2 / (count - 1) * (1 - eye)
    games, strength = points + points.mT, np.zeros((*points.shape[:-1], 1))
    for _ in range(100):
        odds = expit(strength - strength.mT)
        weight = games * odds * odds.mT
        gradient = (points - games * odds).sum(-1, keepdims=True)
        # Adding 1 to the curvature keeps the mean strength, which the games leave open, at 0.
        change = np.linalg.solve(eye * weight.sum(-1, keepdims=True) - weight + 1, gradient)
        strength += change / np.maximum(np.abs(change).max(-2, keepdims=True), 1)
        if np.abs(change).max() < 1e-9:
            break
    return strength[..., 0]
