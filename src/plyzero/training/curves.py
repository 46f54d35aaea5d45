"""A run's learning curves, which cost the same to keep and to draw however long it runs."""

import dataclasses
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from plyzero.common import figures
from plyzero.training.loop import Metrics

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_POINTS = 2000
_SCORE, _RETURN = "Score (95% interval)", "Mean return (95% interval)"
_ENTROPY = "Policy entropy, and KL of search from it"
# What the first two panels take from an evaluation: a mean, and the ends of its interval.
_KEYS = {_SCORE: ("score", "low", "high"), _RETURN: ("reward", "reward_low", "reward_high")}
# Each panel's title, and the pattern of its names in the log. Any other metric gets its own panel.
_PANELS = {
    _RETURN: "score_.*",
    _SCORE: "score_.*",
    "Losses": "loss(_.*)?",
    _ENTROPY: "policy_entropy|search_kl",
    "Squared value error on fresh games": "value_error",
    "Self-play return of each seat": r"return_\d+",
    "Self-play results": "draw_rate|player_0_score",
    "On held-out records": "validation_.*",
    "Mean age of a drawn position (steps)": "replay_age",
}
_NOT_DRAWN = "step|games|positions|evaluations|updates|learning_rate|weight_norm|overflow|.*seconds"
_COLUMNS, _MAX_PANELS = 3, 18


def says_more_by_return(result: Mapping[str, float]) -> bool:
    """Whether an evaluation's games paid anything but wins and losses."""
    by_score = 2 * result["score"] - 1
    return not math.isclose(result.get("reward", by_score), by_score, abs_tol=1e-6)


@dataclasses.dataclass
class _Series:
    """One point in every `stride`, and the latest. The stride doubles when there are too many."""

    points: list[tuple[int, Any]] = dataclasses.field(default_factory=list)
    seen: int = 0
    stride: int = 1

    def add(self, step: int, value: Any) -> None:
        if (self.seen - 1) % self.stride:
            self.points.pop()
        self.points.append((step, value))
        if len(self.points) > MAX_POINTS and self.seen % self.stride == 0:
            self.points, self.stride = self.points[::2], 2 * self.stride
        self.seen += 1


class Curves:
    """Takes the entries of a log one by one, and plots whichever metrics they hold."""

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
        """Draws the curves so far."""
        panels = list(self._panels().items())[:_MAX_PANELS]
        rows = max(math.ceil(len(panels) / _COLUMNS), 1)
        figure = figures.new(13, 3.5 * rows)
        for number, (title, names) in enumerate(panels, 1):
            axes = figure.add_subplot(rows, _COLUMNS, number, sharex=next(iter(figure.axes), None))
            for name in names:
                self._draw(axes, title, name)
            axes.set(title=figures.plain(title), xlabel="step")
            axes.grid(alpha=0.3)
            if len(names) > 1 or title in _KEYS:
                axes.legend(fontsize="small")
        return figures.png(figure)

    def _panels(self) -> dict[str, list[str]]:
        """Each panel's title, and the names of its series."""
        panels = {
            title: [name for name in self.series if re.fullmatch(pattern, name)]
            for title, pattern in _PANELS.items()
        }
        if not self._by_return:
            del panels[_RETURN]
        if "search_kl" not in self.series:
            del panels[_ENTROPY]
        placed = {name for names in panels.values() for name in names}
        for name in self.series:
            if name not in placed and not re.fullmatch(_NOT_DRAWN, name):
                panels[name] = [name]
        return {title: names for title, names in panels.items() if names}

    def _draw(self, axes: "Axes", title: str, name: str) -> None:
        steps, values = zip(*self.series[name].points, strict=True)
        label = name.removeprefix("score_").removeprefix("loss_").replace("return_", "player ")
        label = "total" if name == "loss" else figures.plain(label)
        if title not in _KEYS:
            marker = "." if len(steps) < 20 else ""
            axes.plot(steps, values, linewidth=1, marker=marker, label=label)
            return
        mean, low, high = ([value.get(key, math.nan) for value in values] for key in _KEYS[title])
        (line,) = axes.plot(steps, mean, marker=".", label=f"against {label}")
        axes.fill_between(steps, low, high, color=line.get_color(), alpha=0.15)
        if title == _SCORE:
            axes.set_ylim(0, 1.02)
