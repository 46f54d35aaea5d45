"""95% intervals for the reproductions."""

from collections.abc import Sequence

import numpy as np
from scipy import stats


def interval(*samples: Sequence[float] | np.ndarray) -> dict[str, float]:
    """One sample's mean, or the first's less the second's (Welch), with its t interval."""
    mean = float(np.mean(samples[0]) - sum(np.mean(sample) for sample in samples[1:]))
    sizes = np.array([len(sample) for sample in samples])
    variances = np.array([np.var(sample, ddof=1) for sample in samples]) / sizes
    margin = 0.0
    if variances.any():
        freedom = variances.sum() ** 2 / np.sum(variances**2 / (sizes - 1))
        margin = stats.t.ppf(0.975, freedom) * np.sqrt(variances.sum())
    return _rounded(mean, mean - margin, mean + margin)


def share(count: int, total: int) -> dict[str, float]:
    """A share of independent trials, with Wilson's interval."""
    return _rounded(count / total, *stats.binomtest(count, total).proportion_ci(method="wilson"))


def mean_over_games(figures: np.ndarray, games: np.ndarray) -> dict[str, float]:
    """The mean of a figure over positions, where those of one game are not independent."""
    index = np.unique(games, return_inverse=True)[1]
    mean = figures.mean()
    residuals = np.bincount(index, figures - mean)
    error = np.sqrt(len(residuals) * np.var(residuals, ddof=1)) / len(figures)
    margin = stats.t.ppf(0.975, len(residuals) - 1) * error
    return _rounded(mean, mean - margin, mean + margin)


def _rounded(*ends: float) -> dict[str, float]:
    return {name: round(float(x), 4) for name, x in zip(("mean", "low", "high"), ends, strict=True)}
