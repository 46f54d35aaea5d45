"""Scores, returns, their intervals and Elo."""

import math

import numpy as np
from scipy.special import stdtrit


def score_interval(scores: np.ndarray, pairs: np.ndarray) -> tuple[float, float]:
    """The 95% interval of the mean of games' scores, where games of one pair are not independent.

    It is Wilson's interval at the sample size that the variance between pairs implies. One lost and
    one won pair are added to that variance, so that a clean sweep does not look certain.
    """
    index = np.unique(pairs, return_inverse=True)[1]
    totals = np.append(np.bincount(index, scores), [0, 2])
    sizes = np.append(np.bincount(index), [2, 2])
    centre = totals.sum() / sizes.sum()
    variance = np.sum((totals - centre * sizes) ** 2) / sizes.sum()
    effective = len(scores) * centre * (1 - centre) / variance
    mean, z = scores.mean(), stdtrit(len(sizes) - 1, 0.975)
    middle = mean + z**2 / (2 * effective)
    half = z * math.sqrt(mean * (1 - mean) / effective + z**2 / (4 * effective**2))
    low, high = ((middle + sign * half) / (1 + z**2 / effective) for sign in (-1, 1))
    return float(np.clip(low, 0, mean)), float(np.clip(high, mean, 1))


def reward_interval(rewards: np.ndarray, pairs: np.ndarray) -> tuple[float, float]:
    """The same for the mean of returns, with the largest of them in the place of a win."""
    stake = float(np.abs(rewards).max()) or 1.0
    low, high = score_interval((1 + rewards / stake) / 2, pairs)
    mean = float(rewards.mean())
    return min(stake * (2 * low - 1), mean), max(stake * (2 * high - 1), mean)


def has_stakes(rewards: np.ndarray) -> bool:
    """Whether these returns say more than who won, so that a score would misjudge them."""
    return not np.isin(rewards, (-1, 0, 1)).all()


def elo(score: float, games: int) -> float:
    """The rating difference that a score implies. A clean sweep counts one more game, a draw."""
    margin = 0.5 / (games + 1)
    score = min(max(score, margin), 1 - margin)
    return 400 * math.log10(score / (1 - score))
