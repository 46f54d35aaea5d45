"""The plot of a round robin: strength against training time."""

from typing import Any

import numpy as np

from plyzero.analysis.comparison import Comparison
from plyzero.common import figures


def plot(result: Comparison) -> dict[str, bytes]:
    """Draws each run or arm as a curve, and each other agent as a level line. Returns the files."""
    with figures.for_print():
        figure = figures.new(figures.PAGE, 3.2)
        axes = figure.subplots()
        names = list(dict.fromkeys(rating.agent for rating in result.ratings))
        clock, unit = figures.clock(max(rating.seconds or 0 for rating in result.ratings))
        keys: list[Any] = []
        for number, name in enumerate(names):
            own, style = [r for r in result.ratings if r.agent == name], figures.style(number)
            mean, low, high = np.transpose([r.estimate(result.measure) for r in own])
            if own[0].seconds is None:
                keys.append(axes.axhline(mean[0], color=style["color"], linestyle="--"))
                axes.axhspan(low[0], high[0], color=style["color"], alpha=0.12, linewidth=0)
            else:
                times, errors = [(r.seconds or 0) / unit for r in own], [mean - low, high - mean]
                keys.append(axes.errorbar(times, mean, errors, capsize=2, **style))
            if own[0].seeds > 1:
                names[number] += f" ({own[0].seeds} seeds)"
        if result.measure == "elo":
            label, title = "Elo", f"Rated 0: {result.anchor}"
        else:
            label, title = "Mean return", "Against all the other players"
        axes.set_xlim(left=0)
        axes.set(xlabel=f"Training time ({clock})", ylabel=f"{label}, with 95% intervals")
        axes.set_title(figures.plain(title), fontsize="medium")
        figures.legend(figure, keys, names)
        return figures.files(figure, "elo")
