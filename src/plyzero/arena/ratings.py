"""Round robins, and the Elo ratings that fit them."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from scipy.special import expit

from plyzero.agents import Agent
from plyzero.agents.batching import take
from plyzero.arena import statistics
from plyzero.arena.games import PlayedGame, play_games
from plyzero.arena.openings import Openings
from plyzero.common.terminal import progress_bar

_ELO = 400 / math.log(10)
#: Each player is credited with this many drawn games, spread over all the others, so that a clean
#: sweep has a finite rating.
_PRIOR_GAMES = 1.0
_RESAMPLES = 1000


class Crosstable(NamedTuple):
    """A round robin's results. Each array is [starts, agents, agents, the first one's seat]."""

    scores: np.ndarray
    rewards: np.ndarray
    unfinished: int

    @property
    def points(self) -> np.ndarray:
        """[starts, agents, agents]: the points, out of 2, that one took from the other."""
        return self.scores.sum(axis=-1)

    def against_the_rest(self, agent: int) -> tuple[float, float, float, float]:
        """An agent's mean score, and its mean return with the ends of the 95% interval."""
        scores, rewards = (
            np.delete(x[:, agent], agent, axis=1) for x in (self.scores, self.rewards)
        )
        stake = np.abs(rewards).max() or 1
        return float(scores.mean()), *statistics.mean_return(rewards, (-stake, stake))


def round_robin(
    openings: Openings, agents: Sequence[Agent], count: int, seed: int, progress: bool = False
) -> Crosstable:
    """Each two agents play the same `count` starts from both seats. All games go on at once."""
    meetings = np.array(list(itertools.combinations(range(len(agents)), 2)))
    start_key, key = jax.random.split(openings.key(seed))
    opening, meeting = np.divmod(np.arange(count * len(meetings)), len(meetings))
    starts = take(openings.draw(count, start_key), opening)
    scores, rewards = np.zeros((2, count, len(agents), len(agents), 2))
    unfinished = 0

    def enter(game: PlayedGame) -> None:
        nonlocal unfinished
        start, (first, second) = opening[game.deal], meetings[meeting[game.deal]]
        own, other = (start, first, second, game.seat), (start, second, first, 1 - game.seat)
        scores[own], scores[other] = game.score, 1 - game.score
        rewards[own], rewards[other] = game.reward, -game.reward
        unfinished += not game.finished
        bar.advance(task)

    pairs, seats = np.divmod(np.arange(2 * len(opening)), 2)
    try:
        with progress_bar(progress) as bar:
            task = bar.add_task("Playing", total=len(pairs))
            play_games(openings.env, agents, starts, pairs, seats, key, enter, meetings[meeting])
    finally:
        for agent in agents:
            agent.close()
    return Crosstable(scores, rewards, unfinished)


def ratings(points: np.ndarray, anchor: int) -> np.ndarray:
    """[agents, 3]: each Elo above the anchor's, and the ends of its 95% interval.

    The interval comes from drawing new games at the fitted odds. Resampling the games that were
    played would make a clean sweep look certain. It counts no draws, and so errs on the wide side.
    """
    total = points.sum(axis=0)
    games, fitted = np.rint(total + total.T).astype(int), _fit(total)
    rng, odds = np.random.default_rng(0), expit(fitted[:, None] - fitted)
    wins = np.triu(rng.binomial(games, odds, (_RESAMPLES, *games.shape)), 1)
    again = _fit(wins + (np.triu(games, 1) - wins).mT)
    error = (again - again[:, anchor, None]).std(axis=0)
    return _ELO * ((fitted - fitted[anchor])[:, None] + 1.96 * error[:, None] * [0, -1, 1])


def _fit(points: np.ndarray) -> np.ndarray:
    """Bradley and Terry's strengths for points [..., agents, agents], by Newton's method.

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
