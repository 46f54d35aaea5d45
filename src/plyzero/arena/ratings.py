"""Round robins, and the Elo ratings that fit them."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from scipy.special import expit

from envs_jax import Env
from plyzero.agents import Agent
from plyzero.agents.batching import take
from plyzero.arena.games import Game, draw_starts, play_games
from plyzero.terminal import progress_bar

_ELO = 400 / math.log(10)
#: Each player is credited with this many drawn games, spread over all the others, so that a clean
#: sweep has a finite rating.
_PRIOR_GAMES = 1.0
_RESAMPLES = 1000


def round_robin(
    env: Env[Any],
    agents: Sequence[Agent],
    openings: int,
    seed: int,
    opening_moves: int,
    progress: bool = False,
) -> np.ndarray:
    """Each two agents play the same openings from both seats, and all games go on at once.

    Returns:
      [openings, agents, agents]: the points, out of 2, that one took from the other.
    """
    meetings = np.array(list(itertools.combinations(range(len(agents)), 2)))
    start_key, key = jax.random.split(jax.random.key(seed))
    opening, meeting = np.divmod(np.arange(openings * len(meetings)), len(meetings))
    starts = take(draw_starts(env, openings, start_key, opening_moves), opening)
    points = np.zeros((openings, len(agents), len(agents)))

    def count(game: Game) -> None:
        first, second = meetings[meeting[game.pair]]
        points[opening[game.pair], first, second] += game.score
        points[opening[game.pair], second, first] += 1 - game.score
        bar.advance(task)

    pairs, seats = np.divmod(np.arange(2 * len(opening)), 2)
    try:
        with progress_bar(progress) as bar:
            task = bar.add_task("Playing", total=len(pairs))
            play_games(env, agents, starts, pairs, seats, key, count, meetings[meeting])
    finally:
        for agent in agents:
            agent.close()
    return points


def ratings(points: np.ndarray, anchor: int) -> np.ndarray:
    """[agents, 3]: each Elo above the anchor's, and the ends of its 95% interval.

    The interval comes from drawing new games at the fitted odds. Resampling the games that were
    played would make a clean sweep look certain. It counts no draws, and so errs on the wide side.
    """
    total = points.sum(axis=0)
    games, fitted = np.rint(total + total.T).astype(int), _fit(total)
    luck, odds = np.random.default_rng(0), expit(fitted[:, None] - fitted)
    wins = np.triu(luck.binomial(games, odds, (_RESAMPLES, *games.shape)), 1)
    again = np.array([_fit(won + (np.triu(games, 1) - won).T) for won in wins])
    error = (again - again[:, anchor, None]).std(axis=0)
    return _ELO * ((fitted - fitted[anchor])[:, None] + 1.96 * error[:, None] * [0, -1, 1])


def _fit(points: np.ndarray) -> np.ndarray:
    """Bradley and Terry's strengths, in natural logarithms of the odds, by Newton's method."""
    count = len(points)
    points = points + _PRIOR_GAMES / 2 / (count - 1) * (1 - np.eye(count))
    games, strength = points + points.T, np.zeros(count)
    for _ in range(100):
        odds = expit(strength[:, None] - strength)
        weight = games * odds * odds.T
        # Adding 1 to the curvature keeps the mean strength, which the games leave open, at 0.
        change = np.linalg.solve(
            np.diag(weight.sum(1)) - weight + 1, (points - games * odds).sum(1)
        )
        strength += change / max(np.abs(change).max(), 1)
        if np.abs(change).max() < 1e-9:
            break
    return strength
