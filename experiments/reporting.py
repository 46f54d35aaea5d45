"""Tables, plots and verdicts for the notebooks."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from experiments.recording import Results
from plyzero.arena import statistics
from plyzero.arena.statistics import Estimate

#: A claim, what we measured, and the verdict.
Claim = tuple[str, str, str]


class Markdown(str):
    """Text that a notebook shows formatted."""

    def _repr_markdown_(self) -> str:
        return str(self)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Markdown:
    lines = [header, ["---"] * len(header), *rows]
    return Markdown("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines))


def stored(entry: Results) -> Estimate:
    """Reads back what `Estimate.to_dict` or a match recorded."""
    names = ("score", "score_low", "score_high") if "score" in entry else Estimate._fields
    return Estimate(*(entry[name] for name in names))


def named(part: Results, start: str) -> Results:
    """The results whose names start so, by the rest of their names."""
    return {name.removeprefix(start): r for name, r in part.items() if name.startswith(start)}


def over_seeds(first: Sequence[float], less: Sequence[float] = ()) -> Estimate:
    """The mean of a value from each seed, or a difference of two. One seed gives no interval."""
    if len(first) == 1:
        return Estimate(first[0] - sum(less), np.nan, np.nan)
    return statistics.difference(first, less) if len(less) else statistics.mean(first)


def counts(match: Mapping[str, int]) -> str:
    return "{wins}-{draws}-{losses}".format_map(match)


def interval(estimate: Estimate, form: str = ".1f", unit: str = "") -> str:
    mean, low, high = (format(value, form) for value in estimate)
    return f"{mean}{unit}" + ("" if np.isnan(estimate.low) else f" ({low} to {high})")


def percent(estimate: Estimate) -> str:
    return interval(estimate, ".1%")


def points(estimate: Estimate) -> str:
    """A difference of two shares."""
    return interval(Estimate(*np.multiply(estimate, 100)), "+.1f", " points")


def verdict(estimate: Estimate, mark: float) -> str:
    """On the claim that a value is above the mark."""
    if estimate.low > mark:
        return "Reproduced"
    return "Contradicted" if estimate.high < mark else "Not shown: the interval allows either"


def machines(results: Results) -> Markdown:
    """Where each part of a paper was measured."""
    rows = []
    for name, part in sorted(results.items()):
        used = {(r["hardware"]["processor"], r["hardware"]["cores"]) for r in part.values()}
        rows += [[f"`{name}`", *machine] for machine in sorted(used)]
    return table(["Results", "Processor", "Cores"], rows)


def stages(part: Results, names: Iterable[str]) -> Markdown:
    """What each stage of a training cost."""
    rows = (
        [f"`{name}`", f"{r['games']:,}", f"{r['positions']:,}", round(r["training_seconds"] / 60)]
        for name in names
        if (r := part.get(f"training, {name}"))
    )
    return table(["Stage", "Games", "Positions", "Minutes"], rows)


def draw_intervals(axes: Axes, estimates: Mapping[str, Estimate], scale: float = 1) -> None:
    """A dot and a bar for each estimate, the first at the top."""
    for row, (mean, low, high) in enumerate(estimates.values()):
        axes.plot([scale * low, scale * high], [row, row], color="C0")
        axes.plot(scale * mean, row, "o", color="C0")
    axes.set_yticks(range(len(estimates)), list(estimates))
    axes.set_ylim(len(estimates) - 0.5, -0.5)
    axes.grid(axis="x", alpha=0.3)
