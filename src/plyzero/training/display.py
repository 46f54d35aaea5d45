"""What a person sees of a run: its progress, as a bar or as lines."""

import contextlib
import time
from collections.abc import Callable, Iterator

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn
from rich.text import Text

from plyzero.training.curves import says_more_by_return
from plyzero.training.loop import Budget, Metrics

_SECONDS_BETWEEN_LINES = 15


def summary(metrics: Metrics, positions_per_step: int) -> str:
    """Two lines on how a run stands."""
    speed = positions_per_step / (metrics["selfplay_seconds"] + metrics["learner_seconds"])
    accuracy = metrics.get("validation_accuracy")
    held_out = "" if accuracy is None else f" | held-out accuracy {accuracy:.1%}"
    results = {name[6:]: v for name, v in metrics.items() if name.startswith("score_")}
    if any(map(says_more_by_return, results.values())):
        measure, scores = "return", [f"{k} {v['reward']:+.2f}" for k, v in results.items()]
    else:
        measure, scores = "score", [f"{k} {v['score']:.0%}" for k, v in results.items()]
    return (
        f"step {metrics['step']:,} | {metrics['games']:,} games | {speed:,.0f} positions/s | "
        f"loss: policy {metrics['loss_policy']:.3f}, value {metrics['loss_value']:.3f}{held_out}\n"
        f"{measure} against: {', '.join(scores) or 'not yet measured'}"
    )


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
