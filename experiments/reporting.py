"""Tables and verdicts for the notebooks."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes

#: A figure with its 95% interval: `mean`, `low` and `high`.
Interval = Mapping[str, float]


class Markdown(str):
    """Text that a notebook shows formatted."""

    def _repr_markdown_(self) -> str:
        return str(self)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Markdown:
    lines = [header, ["---"] * len(header), *rows]
    return Markdown("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines))


def score(match: Mapping[str, Any]) -> Interval:
    return {"mean": match["score"], "low": match["score_low"], "high": match["score_high"]}


def counts(match: Mapping[str, Any]) -> str:
    """Wins, draws and losses."""
    return "{wins}-{draws}-{losses}".format(**match)


def percent(figure: Interval) -> str:
    return "{mean:.1%} ({low:.1%} to {high:.1%})".format(**figure)


def points(figure: Interval) -> str:
    """A difference of two shares."""
    mean, low, high = (100 * figure[end] for end in ("mean", "low", "high"))
    return f"{mean:+.1f} points ({low:+.1f} to {high:+.1f})"


def verdict(figure: Interval, mark: float) -> str:
    """On the claim that the figure is above the mark."""
    if figure["low"] > mark:
        return "Reproduced"
    return "Contradicted" if figure["high"] < mark else "Not shown: the interval allows either"


def draw_intervals(axes: Axes, figures: Mapping[str, Interval], scale: float = 1) -> None:
    """A dot and a bar for each figure, the first at the top."""
    for row, figure in enumerate(figures.values()):
        axes.plot([scale * figure["low"], scale * figure["high"]], [row, row], color="C0")
        axes.plot(scale * figure["mean"], row, "o", color="C0")
    axes.set_yticks(range(len(figures)), list(figures))
    axes.set_ylim(len(figures) - 0.5, -0.5)
    axes.grid(axis="x", alpha=0.3)
