"""What a person sees of a run: a progress bar, and learning curves."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn
from rich.text import Text

from plyzero import figures
from plyzero.training.loop import Budget, Metrics

_SECONDS_BETWEEN_LINES = 15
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


def summary(metrics: Metrics) -> str:
    """Two lines on how a run stands."""
    seconds = metrics["selfplay_seconds"] + metrics["learner_seconds"]
    speed = metrics["positions"] / metrics["step"] / seconds
    accuracy = metrics.get("validation_accuracy")
    held_out = "" if accuracy is None else f" | held-out accuracy {accuracy:.1%}"
    scores = [f"{k[6:]} {v['score']:.0%}" for k, v in metrics.items() if k.startswith("score_")]
    return (
        f"step {metrics['step']:,} | {metrics['games']:,} games | {speed:,.0f} positions/s | "
        f"loss: policy {metrics['loss_policy']:.3f}, value {metrics['loss_value']:.3f}{held_out}\n"
        f"score against: {', '.join(scores) or 'not yet measured'}"
    )


@contextlib.contextmanager
def progress_display(budget: Budget, shown: bool) -> Iterator[Callable[[Metrics], None]]:
    """Yields a function to call after each step. Without a terminal it prints plain lines."""
    console = Console(stderr=True, quiet=not shown)
    live = shown and (console.is_terminal or console.is_jupyter)
    bar = Progress(BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), console=console)
    task, status = bar.add_task("", total=1), Text("compiling")
    latest: Metrics = {}
    steps, printed_at = 0, -float("inf")

    def show(metrics: Metrics) -> None:
        nonlocal steps, printed_at
        steps += 1
        latest.update(metrics)
        status.plain, used = summary(latest), min(budget.used(steps), 1)
        bar.update(task, completed=used)
        if not live and (used == 1 or time.monotonic() - printed_at > _SECONDS_BETWEEN_LINES):
            console.out(f"{used:4.0%} {' | '.join(status.plain.splitlines())}", highlight=False)
            printed_at = time.monotonic()

    with Live(Group(bar, status), console=console) if live else contextlib.nullcontext():
        yield show


def learning_curves(log: list[Metrics]) -> bytes:
    """Draws the log as a PNG."""
    names = list(dict.fromkeys(name for entry in log for name in entry))
    panels = {title: s for title, s in _PANELS.items() if any(n.startswith(s) for n in names)}
    rows = max(-(-len(panels) // 3), 1)
    figure = figures.new(13, 3.5 * rows)
    for number, (title, starts) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, 3, number, sharex=next(iter(figure.axes), None))
        for name in (name for name in names if name.startswith(starts)):
            steps, values = zip(*((e["step"], e[name]) for e in log if name in e), strict=True)
            _draw(axes, steps, values, name.removeprefix("score_").removeprefix("loss_"))
        axes.set(title=title, xlabel="step")
        axes.grid(alpha=0.3)
        if len(axes.lines) > 1:
            axes.legend(fontsize="small")
    return figures.png(figure)


def _draw(axes: Any, steps: tuple[int, ...], values: tuple[Any, ...], label: str) -> None:
    label = figures.plain(label)
    if isinstance(values[0], dict):
        score, low, high = ([v[key] for v in values] for key in ("score", "low", "high"))
        (line,) = axes.plot(steps, score, marker=".", label=label)
        axes.fill_between(steps, low, high, color=line.get_color(), alpha=0.15)
        axes.set_ylim(0, 1.02)
    else:
        axes.plot(steps, values, linewidth=1, marker="." if len(steps) < 20 else "", label=label)
