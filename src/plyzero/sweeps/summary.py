"""What `sweep` returns."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plyzero.training.config import TrainConfig

Row = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class SweepResult:
    """`trials` and `finalists` are the rows of the two CSV files, the finalists best first."""

    path: Path
    trials: list[Row] = dataclasses.field(repr=False)
    finalists: list[Row] = dataclasses.field(repr=False)
    #: The winner's options, which are also in `best.toml`. None if no finalist finished.
    best: "TrainConfig | None" = dataclasses.field(repr=False)

    def __str__(self) -> str:
        states = [row["state"] for row in self.trials]
        counts = ", ".join(f"{states.count(state)} {state}" for state in dict.fromkeys(states))
        lines = [f"{len(states)} trials: {counts}. See {self.path / 'trials.csv'}."]
        if self.best is not None:
            lines.append("On fresh seeds, with 95% intervals:")
            for row in self.finalists:
                name = "the base" if row["trial"] == "base" else f"trial {row['trial']}"
                found = row["cause"] or _percent(row, "")
                test = (
                    f"; on held-out starts {_percent(row, 'test_')}" if "test_score" in row else ""
                )
                lines.append(f"  {name:10} {found}{test}")
            lines.append(f"The best options are in {self.path / 'best.toml'}.")
        return "\n".join(lines)


def _percent(row: Row, prefix: str) -> str:
    score, low, high = (row[f"{prefix}score{end}"] for end in ("", "_low", "_high"))
    return f"{score:.1%} ({low:.1%} to {high:.1%})"
