"""Estimates with their confidence intervals, and Elo.

An interval is 95% and two-sided, unless `risk` gives another chance that each end is wrong.
The quantiles come from `scipy.special`, because importing `scipy.stats` takes about a second.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

_RISK = 0.025


class Estimate(NamedTuple):
    """A mean and the ends of its interval."""

    mean: float
    low: float
    high: float

    def excludes(self, mark: float) -> bool:
        """Whether the interval lies to one side of the mark."""
        return not self.low <= mark <= self.high

    def to_dict(self) -> dict[str, float]:
        """The three numbers to four decimals, for a file of results."""
        return {name: round(value, 4) for name, value in self._asdict().items()}


def mean(values: ArrayLike) -> Estimate:
    """The mean of independent values, with Student's t interval."""
    values = np.asarray(values, float)
    return _t_interval(values.mean(), values.var(ddof=1) / len(values), len(values) - 1)


def geometric_mean(values: ArrayLike) -> Estimate:
    """The mean of rates or ratios, with the t interval of their logarithms."""
    return Estimate(*np.exp(mean(np.log(values))).tolist())


def difference(first: ArrayLike, second: ArrayLike) -> Estimate:
    """The first sample's mean less the second's, with Welch's (1947) interval."""
    samples = np.asarray(first, float), np.asarray(second, float)
    sizes = np.array([len(sample) for sample in samples])
    variances = np.array([sample.var(ddof=1) for sample in samples]) / sizes
    freedom = variances.sum() ** 2 / np.sum(variances**2 / (sizes - 1)) if variances.any() else 1
    return _t_interval(samples[0].mean() - samples[1].mean(), variances.sum(), freedom)


def clustered_mean(values: np.ndarray, clusters: np.ndarray) -> Estimate:
    """The mean of values, where those of one cluster, such as a game, are not independent."""
    residuals = np.bincount(np.unique(clusters, return_inverse=True)[1], values - values.mean())
    variance = len(residuals) * residuals.var(ddof=1) / len(values) ** 2
    return _t_interval(values.mean(), variance, len(residuals) - 1)


def bounded_mean(values: np.ndarray, risk: float = _RISK) -> Estimate:
    """The mean of independent values that lie within 1 of it, such as scores or their changes.

    Two such extremes join the variance, so that a few equal values do not look certain.
    """
    variance = (np.sum(np.square(values - values.mean())) + 2) / len(values) ** 2
    return _t_interval(values.mean(), variance, len(values) - 1, risk)


def over_seeds(estimates: Sequence[tuple[float, float, float]]) -> Estimate:
    """Pools an estimate from each seed with a t interval, never narrower than theirs imply."""
    means, *ends = np.transpose(estimates)
    low, high = (means.mean() + np.mean(end - means) / np.sqrt(len(means)) for end in ends)
    if len(means) > 1:
        spread = mean(means)
        low, high = min(low, spread.low), max(high, spread.high)
    return Estimate(float(means.mean()), float(low), float(high))


def share(count: int, total: int) -> Estimate:
    """A share of independent trials, with Wilson's (1927) interval."""
    return _wilson(count / total, total, -special.ndtri(_RISK))


def exact_share(happened: np.ndarray, risk: float = _RISK) -> Estimate:
    """The same with Clopper and Pearson's (1934) interval, which holds for rare events too."""
    count, rest = int(np.sum(happened)), int(np.sum(~happened))
    low = special.betaincinv(count, rest + 1, risk) if count else 0
    high = special.betainccinv(count + 1, rest, risk) if rest else 1
    return Estimate(count / max(count + rest, 1), float(low), float(high))


def score(scores: np.ndarray, deals: np.ndarray | None = None, seats: int = 2) -> Estimate:
    """The mean of scores from 0 to 1, where the games of one deal are not independent.

    The interval is Wilson's, at the effective sample size (Kish, 1965) that the variance between
    deals implies. One lost and one won deal of `seats` games join that variance, so that a clean
    sweep does not look certain. Without `deals`, each row of `scores` is one deal.
    """
    deals = np.indices(scores.shape)[0] if deals is None else deals
    index = np.unique(deals.ravel(), return_inverse=True)[1]
    totals = np.append(np.bincount(index, scores.ravel()), [0, seats])
    sizes = np.append(np.bincount(index), [seats, seats])
    centre = totals.sum() / sizes.sum()
    variance = np.sum((totals - centre * sizes) ** 2) / sizes.sum()
    effective = scores.size * centre * (1 - centre) / variance
    return _wilson(float(scores.mean()), effective, -special.stdtrit(len(sizes) - 1, _RISK))


def mean_return(
    returns: np.ndarray,
    bounds: tuple[float, float],
    deals: np.ndarray | None = None,
    seats: int = 2,
) -> Estimate:
    """Like `score`, with the lowest and the highest return in the place of a loss and a win."""
    lowest, highest = bounds
    scaled = score((returns - lowest) / (highest - lowest), deals, seats)
    _, low, high = (lowest + (highest - lowest) * value for value in scaled)
    centre = float(returns.mean())
    return Estimate(centre, min(low, centre), max(high, centre))


def elo(score: float, games: int) -> float:
    """The rating difference that a score implies (Elo, 1978).

    A clean sweep counts one more game, a draw, so that its rating is finite.
    """
    margin = 0.5 / (games + 1)
    score = min(max(score, margin), 1 - margin)
    return 400 * math.log10(score / (1 - score))


def _t_interval(centre: float, variance: float, freedom: float, risk: float = _RISK) -> Estimate:
    margin = -special.stdtrit(freedom, risk) * np.sqrt(variance)
    return Estimate(float(centre), float(centre - margin), float(centre + margin))


def _wilson(rate: float, size: float, quantile: float) -> Estimate:
    pull = quantile**2 / size
    half = np.sqrt(np.maximum(pull * rate * (1 - rate) + pull**2 / 4, 0))
    low, high = ((rate + pull / 2 + sign * half) / (1 + pull) for sign in (-1, 1))
    return Estimate(rate, float(np.clip(low, 0, rate)), float(np.clip(high, rate, 1)))
