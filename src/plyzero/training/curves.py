"""A run's learning curves, which cost the same to keep and to draw however long it runs."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from plyzero.common import figures
from plyzero.training.loop import Metrics

MOST_POINTS = 2000
# Title: the names in the log, or their common start.
_PANELS = {
    "Score (95% interval)": ("score_",),
    "Losses": ("loss_",),
    "Policy entropy, and KL of search from it": ("policy_entropy", "search_kl"),
    "Squared value error on fresh games": ("value_error",),
    "Self-play results": ("draw_rate", "player_0_score"),
    "On held-out records": ("validation_",),
    "Mean age of a drawn position (steps)": ("replay_age",),
}
_SCORE, _RETURN = ("score", "low", "high"), ("reward", "reward_low", "reward_high")


def says_more_by_return(result: Mapping[str, float]) -> bool:
    """Whether an evaluation's games paid anything but wins and losses."""
    by_score = 2 * result["score"] - 1
    return not math.isclose(result.get("reward", by_score), by_score, abs_tol=1e-6)


@dataclasses.dataclass
class _Series:
    """Every so-manyth point, and the latest."""

    points: list[tuple[int, Any]] = dataclasses.field(default_factory=list)
    seen: int = 0
    stride: int = 1

    def add(self, step: int, value: Any) -> None:
        if (self.seen - 1) % self.stride:
            self.points.pop()
        self.points.append((step, value))
        if len(self.points) > MOST_POINTS and self.seen % self.stride == 0:
            self.points, self.stride = self.points[::2], 2 * self.stride
        self.seen += 1


class Curves:
    """Takes the entries of a log one by one."""

    def __init__(self, log: Iterable[Metrics] = ()) -> None:
        self.series: dict[str, _Series] = defaultdict(_Series)
        self._by_return = False
        for entry in log:
            self.add(entry)

    def add(self, entry: Metrics) -> None:
        for name, value in entry.items():
            self.series[name].add(entry["step"], value)
            self._by_return |= isinstance(value, dict) and says_more_by_return(value)

    def png(self) -> bytes:
        panels = {
            title: names
            for title, starts in _PANELS.items()
            if (names := [name for name in self.series if name.startswith(starts)])
        }
        rows = max(-(-len(panels) // 3), 1)
        figure = figures.new(13, 3.5 * rows)
        for number, (title, names) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(rows, 3, number, sharex=next(iter(figure.axes), None))
            for name in names:
                self._draw(axes, name)
            title = title.replace("Score", "Mean return") if self._by_return else title
            axes.set(title=title, xlabel="step")
            axes.grid(alpha=0.3)
            if len(axes.lines) > 1:
                axes.legend(fontsize="small")
        return figures.png(figure)

    def _draw(self, axes: Any, name: str) -> None:
        steps, values = zip(*self.series[name].points, strict=True)
        label = figures.plain(name.removeprefix("score_").removeprefix("loss_"))
        if not name.startswith("score_"):
            marker = "." if len(steps) < 20 else ""
            axes.plot(steps, values, linewidth=1, marker=marker, label=label)
            return
        keys = _RETURN if self._by_return else _SCORE
        mean, low, high = ([value.get(key, math.nan) for value in values] for key in keys)
        (line,) = axes.plot(steps, mean, marker=".", label=label)
        axes.fill_between(steps, low, high, color=line.get_color(), alpha=0.15)
        if not self._by_return:
            axes.set_ylim(0, 1.02)
