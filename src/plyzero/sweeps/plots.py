"""A sweep's two pictures, as PNG."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from plyzero.common import figures
from plyzero.sweeps.space import Interval, Space, labelled
from plyzero.sweeps.summary import Row
from plyzero.sweeps.trials import Measure, Outcome

_NAMED_CURVES = 5
_LABELS = {"score": "score", "reward": "mean return"}


def curves(
    searched: Mapping[int, Outcome],
    final: Mapping[int | None, Outcome],
    opponent: str,
    measure: Measure,
) -> bytes:
    """Score or return against work. A line is the mean over the seeds, and its band their range."""
    figure = figures.new(12, 4.5)
    left, right = figure.subplots(1, 2, sharey=True)
    complete = [n for n, found in searched.items() if found.state == "complete"]
    named = sorted(complete, key=lambda n: -searched[n].means()[-1])[:_NAMED_CURVES]
    shown = dict.fromkeys([*named, *final])
    colours = {number: "black" if number is None else f"C{n % 7}" for n, number in enumerate(shown)}
    for number in [*(n for n in searched if n not in named), *named]:
        _curve(
            left, searched[number], colours[number] if number in named else None, number, measure
        )
    for finalist, found in final.items():
        _curve(right, found, colours[finalist], finalist, measure)
    left.set(title="The search (grey: the rest; dotted: stopped early)")
    left.set_ylabel(figures.plain(f"{_LABELS[measure]} in matches with {opponent}"))
    right.set(title="The finalists, on fresh seeds")
    for axes in left, right:
        axes.set_xlabel("work (band: the range over seeds)")
        axes.grid(alpha=0.3)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(fontsize="small")
    return figures.png(figure)


def _curve(
    axes: Axes, outcome: Outcome, colour: str | None, number: int | None, measure: Measure
) -> None:
    if not (runs := list(outcome.checks.values())):
        return
    work = [check["work"] for check in runs[0]]
    scores = np.array([[check[measure] for check in run] for run in runs if len(run) == len(work)])
    label = ("the base" if number is None else f"trial {number}") if colour else None
    style = "-" if outcome.state == "complete" else ":"
    axes.plot(work, scores.mean(axis=0), style, marker=".", color=colour or "0.7", label=label)
    if colour:
        axes.fill_between(work, scores.min(axis=0), scores.max(axis=0), color=colour, alpha=0.15)


def importance(
    shares: Mapping[str, float], rows: Sequence[Row], space: Space, measure: Measure
) -> bytes:
    """Each option's importance, and then every trial's score or return against it."""
    lines = -(-(len(space) + 1) // 3)
    figure = figures.new(13, 3.4 * lines)
    bars = figure.add_subplot(lines, 3, 1, title="Importance (PED-ANOVA)")
    bars.barh(list(shares)[::-1], list(shares.values())[::-1])
    if not shares:
        bars.text(0.5, 0.5, "needs three scored trials", ha="center", transform=bars.transAxes)
        bars.set_axis_off()
    for panel, name in enumerate(dict.fromkeys([*shares, *space]), 2):
        axes = figure.add_subplot(lines, 3, panel, title=name, ylabel=_LABELS[measure])
        places = {}
        if isinstance(values := space[name], Interval):
            axes.set_xscale("log" if values.log else "linear")
            axes.tick_params("x", which="both", labelsize="small", labelrotation=30)
        else:
            places = {label: n for n, label in enumerate(labelled(values))}
            labels = [figures.plain(str(label).replace(" ", "\n")) for label in places]
            axes.set_xticks(range(len(places)), labels, fontsize="small")
            axes.set_xlim(-0.5, len(places) - 0.5)
        for state, marker, colour in ("complete", "o", "C0"), ("pruned", "x", "0.5"):
            if own := [row for row in rows if row["state"] == state]:
                at = [places[row[name]] if places else row[name] for row in own]
                axes.plot(at, [row[measure] for row in own], marker, color=colour, label=state)
        axes.grid(alpha=0.3)
        if panel == 2 and axes.lines:
            axes.legend(fontsize="small")
    return figures.png(figure)
