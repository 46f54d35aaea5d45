"""What every plot needs of Matplotlib, which is slow to import and so imported late."""

import importlib
import io
import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def import_meanwhile() -> None:
    """Imports Matplotlib in the background, while the caller waits for a device."""
    threading.Thread(target=importlib.import_module, args=["matplotlib.figure"]).start()


def new(width: float, height: float) -> "Figure":
    """An empty figure, in inches."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def png(figure: "Figure") -> bytes:
    """Draws a figure."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=90)
    return picture.getvalue()


def plain(label: str) -> str:
    """Keeps a user's text as text, where a dollar sign would start a formula."""
    return label.replace("$", r"\$")
