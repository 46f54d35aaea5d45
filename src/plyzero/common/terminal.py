"""What long jobs show on a terminal."""

from rich.console import Console
from rich.progress import Progress


def progress_bar(wanted: bool) -> Progress:
    """A bar on standard error that vanishes when done. Without a terminal it shows nothing."""
    console = Console(stderr=True, soft_wrap=True)
    return Progress(console=console, transient=True, disable=not (wanted and console.is_terminal))
