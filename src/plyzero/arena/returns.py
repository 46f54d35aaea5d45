"""What the returns of games say. Each array is [..., players], with the agent's return first."""

import numpy as np
from numpy.typing import ArrayLike


def score_of(returns: ArrayLike) -> np.ndarray:
    """The share of its opponents that the agent finishes ahead of, where a tie counts a half.

    With one opponent this is 1 for a win, a half for a draw and 0 for a loss. Over a game's players
    it always averages a half, so an agent that takes each seat among its equals scores 50%.
    """
    returns = np.asarray(returns)
    return np.asarray((1 + np.sign(returns[..., :1] - returns[..., 1:]).mean(axis=-1)) / 2)


def is_zero_sum(returns: np.ndarray) -> bool:
    """Whether each game's returns sum to zero, but for rounding."""
    return bool(np.all(np.abs(returns.sum(axis=-1)) <= 1e-4 * np.abs(returns).max(initial=0)))


def has_stakes(returns: np.ndarray) -> bool:
    """Whether these returns say more than who won, so that a score alone would misjudge them."""
    return not (np.isin(returns, (-1, 0, 1)).all() and is_zero_sum(returns))


def bounds_of(returns: np.ndarray) -> tuple[float, float]:
    """The range of the returns, with 0 inside it. It is never empty."""
    if not returns.any():
        return -1.0, 1.0
    return float(returns.min(initial=0)), float(returns.max(initial=0))


def format_return(value: float) -> str:
    """Writes a return with its sign: to three digits, or whole if it is large."""
    return f"{value:+,.0f}" if abs(value) >= 100 else f"{round(value, 6) + 0:+.3g}"
