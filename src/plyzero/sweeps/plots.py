"""The figures of a search and of an ablation."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from plyzero.common import figures
from plyzero.sweeps import estimates
from plyzero.sweeps.plan import Options
from plyzero.sweeps.space import Interval, Space, labelled
from plyzero.sweeps.summary import Row
from plyzero.sweeps.trials import Measure, Outcome, Score

_NAMED_CURVES = 5
_LABELS = {"score": "score", "reward": "mean return"}


def ablation_curves(
    arms: Mapping[str, Sequence[list[Score]]], opponent: str, measure: Measure
) -> dict[str, bytes]:
    """Each arm's runs against work and against time."""
    with figures.for_print():
        figure = figures.new(figures.PAGE, 2.4)
        left, right = figure.subplots(1, 2, sharey=True)
        keys = []
        for number, runs in enumerate(arms.values()):
            style = figures.style(number)
            _curve(left, runs, "work", measure, True, **style)
            keys.append(_curve(right, runs, "training_seconds", measure, True, **style))
        _label_budget(left, "work")
        _label_budget(right, "training_seconds")
        _label_measure(left, opponent, measure, "(mean and 95% CI over seeds)")
        figures.legend(figure, keys, list(arms))
        return figures.files(figure, "curves")


def differences(rows: Sequence[Row], measure: Measure) -> dict[str, bytes]:
    """Each arm's difference from the control, which is the first row, with its interval."""
    control, *others = rows
    scale, unit = (100, "points of score") if measure == "score" else (1, "mean return")
    names = [row["arm"] for row in others]
    with figures.for_print():
        narrow = max(len(row["arm"]) for row in rows) <= 24
        figure = figures.new(figures.COLUMN if narrow else figures.PAGE, 0.75 + 0.25 * len(others))
        axes = figure.subplots()
        axes.axvline(0, color="black", linewidth=0.8)
        for place, row in enumerate(others):
            if (name := f"{measure}_difference") in row:
                mean, low, high = (scale * row[name + end] for end in estimates.ENDS)
                error = [[mean - low], [high - mean]]
                axes.errorbar(mean, place, xerr=error, capsize=2, **figures.style(place + 1))
        axes.set_yticks(range(len(others)), map(figures.plain, names))
        axes.set_ylim(len(others) - 0.5, -0.5)
        axes.grid(False, axis="y")
        axes.set_xlabel(figures.plain(f"Difference from {control['arm']}\nin {unit}, with 95% CI"))
        return figures.files(figure, "differences")


def search_curves(
    searched: Mapping[int, Outcome],
    final: Mapping[int | None, Outcome],
    options: Options,
    measure: Measure,
) -> bytes:
    """The trials and the finalists against their budget.

    Only the finalists have bands. The best trials were chosen by these very scores, so intervals
    around them would lie too high.
    """
    figure = figures.new(12, 4.5)
    left, right = figure.subplots(1, 2, sharey=True)
    budget = "training_seconds" if options.minutes else "work"
    complete = [n for n, found in searched.items() if found.state == "complete"]
    named = sorted(complete, key=lambda n: -searched[n].means()[-1])[:_NAMED_CURVES]
    shown = dict.fromkeys([*named, *final])
    colours = {number: "black" if number is None else f"C{n % 7}" for n, number in enumerate(shown)}

    def draw(axes: Axes, number: int | None, found: Outcome, is_named: bool) -> None:
        runs = list(found.checks.values())
        style = {"marker": ".", "linestyle": "-" if found.state == "complete" else ":"}
        style["color"] = colours[number] if is_named else "0.7"
        if is_named:
            style["label"] = "the base" if number is None else f"trial {number}"
        furthest = [run for run in runs if len(run) == len(runs[0])]
        _curve(axes, furthest, budget, measure, axes is right, **style)

    for number in [*(n for n in searched if n not in named), *named]:
        draw(left, number, searched[number], number in named)
    for finalist, found in final.items():
        draw(right, finalist, found, True)
    left.set(title="The search (grey: the rest; dotted: stopped early)")
    right.set(title="The finalists (bands: 95% intervals over fresh seeds)")
    _label_measure(left, options.judge.label, measure)
    for axes in left, right:
        _label_budget(axes, budget)
        axes.grid(alpha=0.3)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(fontsize="small")
    return figures.png(figure)


def _curve(
    axes: Axes, runs: Sequence[list[Score]], budget: str, measure: Measure, band: bool, **style: Any
) -> Any:
    """Draws the mean of runs, and perhaps its interval. One run says nothing of other seeds."""
    checks = list(zip(*runs, strict=True))
    spent = [estimates.mean_of(matches, budget) for matches in checks]
    if not checks or None in spent:
        return axes.plot([], [], **style)[0]
    at = np.array(spent)
    mean, low, high = np.transpose([estimates.pooled(matches, measure) for matches in checks])
    if band and len(runs) > 1 and len(checks) > 1:
        axes.fill_between(at, low, high, color=style["color"], alpha=0.15, linewidth=0)
    elif band and len(runs) > 1:
        axes.vlines(at, low, high, color=style["color"], alpha=0.3, linewidth=4)
    return axes.plot(at, mean, **style)[0]


def _label_budget(axes: Axes, budget: str) -> None:
    _, most = axes.set_xlim(left=0)
    clock, unit = ("", 1) if budget == "work" else figures.clock(most)
    ticks = np.array(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, most / unit))
    ticks = ticks[ticks <= most / unit]
    write = ticker.EngFormatter(sep="") if budget == "work" else "{:g}".format
    axes.set_xticks(ticks * unit, map(write, ticks))
    axes.set_xlabel("Work (network passes)" if budget == "work" else f"Training time ({clock})")


def _label_measure(axes: Axes, opponent: str, measure: Measure, note: str = "") -> None:
    label = textwrap.fill(f"{_LABELS[measure].capitalize()} against {opponent}", 31)
    axes.set_ylabel(figures.plain(f"{label}\n{note}".strip()))
    if measure == "score":
        axes.yaxis.set_major_formatter(lambda score, _: f"{100 * score:zg}%")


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
