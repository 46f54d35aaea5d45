"""What the solver proves, and an agent's results on tactics problems."""

import dataclasses
from fractions import Fraction
from typing import Any

from rich.cells import cell_len

from envs_jax.tactics.problems import group_of

#: The share of its games in which an agent must reach the goal.
PASS_MARK = Fraction(8, 10)
_VERDICTS = {
    (1, 1): "Red wins",
    (0, 0): "a draw",
    (-1, -1): "Blue wins",
    (0, 1): "unknown; Red at least draws",
    (-1, 0): "unknown; Red cannot force a win",
    (-1, 1): "unknown",
}


@dataclasses.dataclass(frozen=True)
class Solution:
    """Proved bounds on Red's result under perfect play: -1, 0 or 1. Equal bounds are the value."""

    low: int
    high: int
    nodes: int  # the positions that the search looked at


@dataclasses.dataclass(frozen=True)
class MapValue:
    """The `Solution` of a map's start, under the map's name."""

    name: str
    low: int
    high: int
    nodes: int  # the positions that the search looked at

    def __str__(self) -> str:
        return f"{self.name}: {_VERDICTS[self.low, self.high]} ({self.nodes:,} nodes)"


@dataclasses.dataclass(frozen=True)
class MapResult:
    """The proved bounds on one map's value, and Red's games on it."""

    name: str
    low: int
    high: int
    wins: int
    draws: int
    losses: int

    @property
    def group(self) -> str:
        """The leading letters of the name, in lower case."""
        return group_of(self.name)

    @property
    def goal(self) -> str | None:
        """`win` or `draw`. A map has none if it is lost for Red, or its value is not proved."""
        return {(1, 1): "win", (0, 0): "draw"}.get((self.low, self.high))

    @property
    def solved(self) -> bool:
        """Whether there is a goal, and Red reached it in at least 80% of the games."""
        reached = self.wins + self.draws * (self.goal == "draw")
        games = self.wins + self.draws + self.losses
        return self.goal is not None and reached >= PASS_MARK * games


@dataclasses.dataclass(frozen=True)
class ProblemsResult:
    """An agent's results on a set of maps. Printing it gives the table by group."""

    maps: tuple[MapResult, ...]

    @property
    def solved(self) -> int:
        """The number of maps solved."""
        return sum(result.solved for result in self.maps)

    @property
    def total(self) -> int:
        """The number of maps that have a goal."""
        return sum(result.goal is not None for result in self.maps)

    def to_dict(self) -> dict[str, Any]:
        """The totals, those of each group, and each map's bounds and counts, for JSON."""
        groups = {name: {"solved": g.solved, "total": g.total} for name, g in self._groups()}
        maps = [
            dataclasses.asdict(m) | {"group": m.group, "goal": m.goal, "solved": m.solved}
            for m in self.maps
        ]
        return {"solved": self.solved, "total": self.total, "groups": groups, "maps": maps}

    def __str__(self) -> str:
        rows = [("Group", "Solved", "Failed")]
        for name, group in self._groups():
            failed = ", ".join(m.name for m in group.maps if m.goal and not m.solved)
            rows.append((name, f"{group.solved} of {group.total}", failed))
        text = _table([*rows, ("All", f"{self.solved} of {self.total}", "")])
        apart = [
            (m.name, f"{m.wins}-{m.draws}-{m.losses}", _VERDICTS[m.low, m.high])
            for m in self.maps
            if m.goal is None
        ]
        if apart:
            text += "\n\n" + _table([("Not counted", "Wins-draws-losses", "Value"), *apart])
        return text

    def _groups(self) -> list[tuple[str, "ProblemsResult"]]:
        return [
            (name, ProblemsResult(tuple(m for m in self.maps if m.group == name)))
            for name in dict.fromkeys(m.group for m in self.maps)
        ]


def _table(rows: list[tuple[str, str, str]]) -> str:
    widths = [max(map(cell_len, column)) + 2 for column in zip(*rows, strict=True)]
    padded = (
        (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        for row in rows
    )
    return "\n".join("".join(row).rstrip() for row in padded)
