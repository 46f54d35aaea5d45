"""An ablation's table, for a terminal, in Markdown and in LaTeX."""

import dataclasses
import math
import re
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, Self

from plyzero.arena.statistics import Estimate
from plyzero.common import escaping, figures
from plyzero.sweeps.estimates import ENDS
from plyzero.sweeps.trials import Measure

Row = dict[str, Any]
_MINUS = "\N{MINUS SIGN}"
_DIFFERENCE = 6  # its column


@dataclasses.dataclass(frozen=True)
class Table:
    """Cells of plain text. The first column holds the names, and the others numbers."""

    heading: list[str]
    rows: list[list[str]]
    #: The rows whose difference has an interval that excludes 0.
    clear: set[int]
    caption: str

    @classmethod
    def of(cls, arms: Sequence[Row], measure: Measure, caption: str) -> Self:
        scale, title = (100, "Score (%)") if measure == "score" else (1, "Return")
        decimals = 1 if measure == "score" else _decimals(arms)
        clock, seconds = figures.clock(max(row.get("training_seconds", 0) for row in arms))

        def estimate(row: Row, name: str, sign: str = "") -> list[str]:
            if name not in row:
                return ["", ""]
            numbers = (f"{scale * row[name + end]:{sign}z.{decimals}f}" for end in ENDS)
            mean, low, high = (number.replace("-", _MINUS) for number in numbers)
            return [mean, f"{low} to {high}"]

        def cells(row: Row) -> list[str]:
            time = f"{row['training_seconds'] / seconds:.1f}" if "training_seconds" in row else ""
            spent = [str(row["seeds"]), _short(row.get("work")), time]
            return [row["arm"], *spent, *estimate(row, measure), *estimate(row, difference, "+")]

        difference = f"{measure}_difference"
        gaps = (Estimate(*(row.get(difference + end, 0) for end in ENDS)) for row in arms)
        clear = {number for number, gap in enumerate(gaps) if gap.excludes(0)}
        heading = ["Arm", "Seeds", "Work", clock.title(), title, "95% CI", "Difference", "95% CI"]
        return cls(heading, list(map(cells, arms)), clear, caption)

    def text(self) -> str:
        cells = self._cells(lambda text: text, "{}")
        lines = ["  ".join(row).replace(_MINUS, "-").rstrip() for row in cells]
        return "\n".join([*lines, textwrap.fill(self.caption, 100)])

    def markdown(self) -> str:
        heading, *rows = self._cells(escaping.markdown, "**{}**")
        rule = ["-" * (len(cell) - 1) + (":" if n else "-") for n, cell in enumerate(heading)]
        lines = [f"| {' | '.join(row)} |" for row in (heading, rule, *rows)]
        return "\n".join([*lines, "", escaping.markdown(self._marked_caption), ""])

    def latex(self, name: str) -> str:
        """A float, to which a paper refers as `tab:name`."""
        label = re.sub("[^A-Za-z0-9]+", "-", name).strip("-") or "ablation"
        heading, *rows = (
            rf"    {' & '.join(row)} \\"
            for row in self._cells(escaping.latex, r"{{\boldmath\bfseries {}}}")
        )
        lines = [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table*}",
            r"  \centering\small\setlength{\tabcolsep}{4pt}",
            rf"  \caption{{{escaping.latex(self._marked_caption)}}}",
            rf"  \label{{tab:{label}}}",
            r"  \smallskip",
            rf"  \begin{{tabular}}{{l{'r' * (len(self.heading) - 1)}}}",
            *(r"    \toprule", heading, r"    \midrule", *rows, r"    \bottomrule"),
            r"  \end{tabular}",
            r"\end{table*}",
        ]
        return "\n".join([*lines, ""])

    @property
    def _marked_caption(self) -> str:
        return self.caption + " A difference in bold has an interval that excludes 0." * bool(
            self.clear
        )

    def _cells(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        """The heading and the rows, each cell as wide as its column."""
        rows = [list(map(escape, row)) for row in (self.heading, *self.rows)]
        for number in self.clear:
            rows[number + 1][_DIFFERENCE] = bold.format(rows[number + 1][_DIFFERENCE])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return [
            [name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])] for name, *numbers in rows
        ]


def _decimals(arms: Sequence[Row]) -> int:
    """Enough to give the narrowest interval of a return two digits."""
    widths = [row["reward_high"] - row["reward_low"] for row in arms if "reward" in row]
    return max(1 - math.floor(math.log10(min(filter(None, widths), default=1))), 0)


def _short(count: int | None) -> str:
    """Writes 1,234,567 as 1.23M."""
    if count is None:
        return ""
    rounded = float(f"{count:.3g}")
    thousands = min(int(math.log10(max(rounded, 1))) // 3, 4)
    digits = f"{rounded / 1000**thousands:#.3g}".rstrip(".")
    return digits + ("", "k", "M", "G", "T")[thousands]
