"""The result of a round robin, and its table."""

import dataclasses
from pathlib import Path
from typing import Any, Literal

from plyzero.arena.returns import format_return


@dataclasses.dataclass(frozen=True)
class Rating:
    """One player. If it has a run, `step` and `seconds` say how long that had trained.

    For an arm of an ablation, everything is the mean of its `seeds`.
    """

    agent: str
    step: int | None
    seconds: float | None
    elo: float
    elo_low: float
    elo_high: float
    score: float  # against all the others
    reward: float  # the mean return against them
    reward_low: float
    reward_high: float
    seeds: int = 1

    @property
    def name(self) -> str:
        name = self.agent if self.step is None else f"{self.agent} at step {self.step}"
        return name if self.seeds == 1 else f"{name} ({self.seeds} seeds)"

    def estimate(self, measure: str) -> tuple[float, float, float]:
        """The `elo` or the `reward`, and the ends of its interval."""
        mean, low, high = (getattr(self, measure + end) for end in ("", "_low", "_high"))
        return mean, low, high


@dataclasses.dataclass(frozen=True)
class Comparison:
    """Ratings, with 95% intervals and Elo above `anchor`. `path` holds the plot and the table."""

    path: Path
    ratings: tuple[Rating, ...]
    anchor: str
    games: int  # between each two players
    #: What ranks the players: their mean return, where returns say more than who won.
    measure: Literal["elo", "reward"] = "elo"
    opening_moves: int = 0
    #: What was taken from the runs, and what had to be left out, in words.
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The whole result, for JSON."""
        return dataclasses.asdict(self) | {"path": str(self.path)}

    def __str__(self) -> str:
        by_elo = self.measure == "elo"
        title, written = ("Elo", "{:+.0f}".format) if by_elo else ("Return", format_return)
        width = max(len(rating.name) for rating in self.ratings)
        lines = [f"{'':{width}}  Minutes  Score  {title:>8}  95% interval"]
        for r in sorted(self.ratings, key=lambda r: r.estimate(self.measure), reverse=True):
            minutes = "" if r.seconds is None else f"{r.seconds / 60:.1f}"
            mean, low, high = r.estimate(self.measure)
            interval = "the anchor" if low == high else f"{written(low)} to {written(high)}"
            value = written(mean)
            lines.append(f"{r.name:{width}}  {minutes:>7}  {r.score:5.0%}  {value:>8}  {interval}")
        opened = f", after {self.opening_moves} random opening moves" if self.opening_moves else ""
        hidden = all(rating.name != self.anchor for rating in self.ratings)
        zero = [f"{self.anchor} is rated 0"] * (by_elo and hidden)
        played = "; ".join([f"Each two played {self.games} games{opened}", *zero, *self.notes])
        return "\n".join([*lines, f"{played}. The plot is {self.path / 'elo.png'}."])
