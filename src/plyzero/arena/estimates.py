"""Figures with their intervals, which are 95% and two-sided unless a `risk` says otherwise."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from plyzero.arena.statistics import score_interval


class Estimate(NamedTuple):
    """A figure and the ends of its interval."""

    mean: float
    low: float
    high: float

    def settles(self, mark: float) -> bool:
        """Whether the interval lies to one side of the mark."""
        return not self.low <= mark <= self.high


def mean(values: np.ndarray, risk: float = 0.025) -> Estimate:
    """The t interval of independent values. `risk` is the chance that each end is wrong."""
    error = np.std(values, ddof=1) / np.sqrt(len(values))
    centre, margin = float(np.mean(values)), float(stats.t.isf(risk, len(values) - 1) * error)
    return Estimate(centre, centre - margin, centre + margin)


def of_results(values: np.ndarray, risk: float = 0.025) -> Estimate:
    """Like `mean`, for the results of games or their differences, which lie within 1 of it.

    Two such extremes join the variance, so that a few equal results do not look certain.
    """
    centre = float(np.mean(values))
    spread = np.sqrt((np.sum(np.square(values - centre)) + 2) / len(values))
    margin = float(stats.t.isf(risk, len(values) - 1) * spread / np.sqrt(len(values)))
    return Estimate(centre, centre - margin, centre + margin)


def share(happened: np.ndarray, risk: float = 0.025) -> Estimate:
    """Clopper and Pearson's interval, which holds for rare events too."""
    count, rest = int(np.sum(happened)), int(np.sum(~happened))
    low = stats.beta.ppf(risk, count, rest + 1) if count else 0
    high = stats.beta.isf(risk, count + 1, rest) if rest else 1
    return Estimate(count / max(count + rest, 1), float(low), float(high))


def score(by_deal: np.ndarray) -> Estimate:
    """The mean of scores [deals, 2], where the two games of a deal are not independent."""
    pairs = np.repeat(np.arange(len(by_deal)), 2)
    return Estimate(float(by_deal.mean()), *score_interval(by_deal.ravel().astype(float), pairs))
