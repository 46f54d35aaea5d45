"""The plot of a round robin: strength against training time."""

from typing import Any

import numpy as np

from plyzero.analysis.comparison import Comparison
from plyzero.common import figures


def plot(result: Comparison) -> bytes:
    """Draws each run as a curve and each other agent as a level line. Returns a PNG."""
    figure = figures.new(9, 4.8)
    axes = figure.subplots()
    names = list(dict.fromkeys(rating.agent for rating in result.ratings))
    lines: list[Any] = []  # Matplotlib's types leave out that a legend takes error bars.
    for number, name in enumerate(names):
        own, colour = [r for r in result.ratings if r.agent == name], f"C{number % 10}"
        mean, low, high = np.transpose([r.estimate(result.measure) for r in own])
        if own[0].seconds is None:
            lines.append(axes.axhline(mean[0], color=colour, linestyle="--"))
            axes.axhspan(low[0], high[0], color=colour, alpha=0.12, linewidth=0)
        else:
            minutes, errors = [(r.seconds or 0) / 60 for r in own], [mean - low, high - mean]
            lines.append(axes.errorbar(minutes, mean, errors, color=colour, marker="o", capsize=3))
    if result.measure == "elo":
        label, title = "Elo", f"Rated 0: {result.anchor}"
    else:
        label, title = "mean return", "Against all the other players"
    axes.set_xlim(left=0)
    axes.set(
        xlabel="minutes of training, without compilation", ylabel=f"{label}, with 95% intervals"
    )
    axes.set_title(figures.plain(title), fontsize="medium")
    axes.grid(alpha=0.3)
    figure.legend(lines, list(map(figures.plain, names)), loc="outside lower center", ncols=2)
    return figures.png(figure)
