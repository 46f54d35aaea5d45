"""What `sweep` returns."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

from plyzero.arena.returns import format_return
from plyzero.sweeps.tables import Row, Table
from plyzero.sweeps.trials import Measure

if TYPE_CHECKING:
    from plyzero.training.config import TrainConfig


@dataclasses.dataclass(frozen=True)
class SweepResult:
    """`trials` and `finalists` are the rows of the two CSV files, the finalists best first."""

    path: Path
    trials: list[Row] = dataclasses.field(repr=False)
    finalists: list[Row] = dataclasses.field(repr=False)
    #: The winner's options, which are also in `best.toml`. None if no finalist finished.
    best: "TrainConfig | None" = dataclasses.field(repr=False)
    #: What ranks the trials: their mean return, where returns say more than who won.
    measure: Measure = "score"

    def __str__(self) -> str:
        states = [row["state"] for row in self.trials]
        counts = ", ".join(f"{states.count(state)} {state}" for state in dict.fromkeys(states))
        lines = [f"{len(states)} trials: {counts}. See {self.path / 'trials.csv'}."]
        if self.best is not None:
            what = "On" if self.measure == "score" else "Mean returns on"
            lines.append(f"{what} fresh seeds, with 95% intervals:")
            for row in self.finalists:
                name = "the base" if row["trial"] == "base" else f"trial {row['trial']}"
                found = row["cause"] or _estimate(row, self.measure)
                if "test_score" in row:
                    found += f"; on held-out starts {_estimate(row, f'test_{self.measure}')}"
                lines.append(f"  {name:10} {found}")
            lines.append(f"The best options are in {self.path / 'best.toml'}.")
        return "\n".join(lines)


@dataclasses.dataclass(frozen=True)
class AblationResult:
    """`arms` are the rows of `table.csv`, the control first."""

    path: Path
    arms: list[Row] = dataclasses.field(repr=False)
    #: What the arms are compared by: their mean return, where returns say more than who won.
    measure: Measure
    #: How they were trained and judged, in words.
    caption: str = dataclasses.field(repr=False)

    @property
    def table(self) -> Table:
        return Table.of(self.arms, self.measure, self.caption)

    def __str__(self) -> str:
        return f"{self.table.text()}\nThe figures and tables are in {self.path}."

    def _repr_markdown_(self) -> str:
        return self.table.markdown()


def _estimate(row: Row, column: str) -> str:
    write = "{:.1%}".format if column.endswith("score") else format_return
    mean, low, high = (write(row[column + end]) for end in ("", "_low", "_high"))
    return f"{mean} ({low} to {high})"
