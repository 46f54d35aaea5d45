"""What a person sees of a run: its progress, as a bar or as lines."""

import contextlib
import time
from collections.abc import Callable, Iterator

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn
from rich.text import Text

from plyzero.arena.returns import format_return
from plyzero.training.curves import says_more_by_return
from plyzero.training.loop import Budget, Metrics

_SECONDS_BETWEEN_LINES = 15


def summary(metrics: Metrics, positions_per_step: int) -> str:
    """Two lines on how a run stands."""
    speed = positions_per_step / (metrics["selfplay_seconds"] + metrics["learner_seconds"])
    parts = [
        f"step {metrics['step']:,}",
        f"{metrics['games']:,} games",
        f"{speed:,.0f} positions/s",
    ]
    if losses := [f"{name} {loss:.3f}" for name, loss in _named("loss_", metrics).items()]:
        parts.append(f"loss: {', '.join(losses)}")
    elif "loss" in metrics:
        parts.append(f"loss {metrics['loss']:.3f}")
    if "validation_accuracy" in metrics:
        parts.append(f"held-out accuracy {metrics['validation_accuracy']:.1%}")
    return f"{' | '.join(parts)}\n{_standing(_named('score_', metrics))}"


def _named(prefix: str, metrics: Metrics) -> Metrics:
    """The metrics whose names have this prefix, without it."""
    return {name.removeprefix(prefix): v for name, v in metrics.items() if name.startswith(prefix)}


def _standing(results: Metrics) -> str:
    """The latest evaluation against each opponent."""
    if any(map(says_more_by_return, results.values())):
        returns = (
            f"{k} {format_return(v['reward'])} ({v['score']:.0%})" for k, v in results.items()
        )
        return f"return (and score) against: {', '.join(returns)}"
    scores = (f"{name} {result['score']:.0%}" for name, result in results.items())
    return f"score against: {', '.join(scores) or 'not yet measured'}"


def preparing(shown: bool) -> contextlib.AbstractContextManager[object]:
    """A spinner on a terminal, which leaves nothing behind."""
    console = Console(stderr=True)
    return (
        console.status("preparing") if shown and console.is_terminal else contextlib.nullcontext()
    )


@contextlib.contextmanager
def progress_display(
    budget: Budget, positions_per_step: int, shown: bool
) -> Iterator[Callable[[Metrics], None]]:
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
        status.plain, used = summary(latest, positions_per_step), min(budget.used(steps), 1)
        bar.update(task, completed=used)
        if not live and (used == 1 or time.monotonic() - printed_at > _SECONDS_BETWEEN_LINES):
            console.out(f"{used:4.0%} {' | '.join(status.plain.splitlines())}", highlight=False)
            printed_at = time.monotonic()

    with Live(Group(bar, status), console=console) if live else contextlib.nullcontext():
        yield show
