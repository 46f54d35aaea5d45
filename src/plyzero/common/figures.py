"""What every plot needs of Matplotlib, which is slow to import and so imported late."""

import contextlib
import importlib
import io
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The width of a page and of a column of a paper, in inches.
PAGE, COLUMN = 6.75, 3.25
# Okabe and Ito's, which readers who are colour-blind can tell apart.
_COLOURS = ("#000000", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_MARKERS = "os^Dv<>P"
# For names in scripts that Matplotlib's own font lacks, where one is installed.
_OTHER_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei")
_FOR_PRINT: dict[Any, Any] = {
    "font.size": 8,
    "axes.grid": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "0.9",
    "axes.axisbelow": True,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "text.usetex": False,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
}
# The width of a letter of a legend, and of the key beside a name, in font sizes.
_LETTER, _KEY = 0.62, 5


def import_meanwhile() -> None:
    """Imports Matplotlib in the background, while the caller waits for a device."""
    threading.Thread(target=importlib.import_module, args=["matplotlib.figure"]).start()


def new(width: float, height: float) -> "Figure":
    """An empty figure, in inches."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def for_print() -> contextlib.AbstractContextManager[None]:
    """The style of a figure that goes into a paper at its own size. Make and draw it inside."""
    from matplotlib import font_manager, rc_context

    installed = font_manager.get_font_names()
    fonts = ["DejaVu Sans", *(name for name in _OTHER_FONTS if name in installed)]
    return rc_context(_FOR_PRINT | {"font.family": fonts})


def style(number: int) -> dict[str, Any]:
    """How to draw the line of that number, so that it stands out in black and white too."""
    return {"color": _COLOURS[number % len(_COLOURS)], "marker": _MARKERS[number % len(_MARKERS)]}


def clock(seconds: float) -> tuple[str, int]:
    """The unit in which to show times up to that long, and its seconds."""
    return (
        ("seconds", 1) if seconds < 90 else ("minutes", 60) if seconds < 9000 else ("hours", 3600)
    )


def legend(figure: "Figure", keys: Sequence[Any], names: Sequence[str]) -> None:
    """Names the lines below the figure, which grows by as many rows as that takes."""
    from matplotlib import rcParams

    (width, height), size = figure.get_size_inches(), rcParams["font.size"] / 72
    most = max(int(width / size / (_LETTER * max(map(len, names)) + _KEY)), 1)
    rows = -(-len(names) // most)
    figure.set_size_inches(width, height + 1.6 * size * rows)
    columns = -(-len(names) // rows)
    # The names go in afterwards, or Matplotlib 3.9 would drop one that starts with an underscore.
    box = figure.legend(keys, ["name"] * len(keys), loc="outside lower center", ncols=columns)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set_text(plain(name))


def png(figure: "Figure", dpi: int = 90) -> bytes:
    """Draws a figure."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=dpi)
    return picture.getvalue()


def files(figure: "Figure", stem: str) -> dict[str, bytes]:
    """Draws a figure as PDF and as PNG for print, and names the two files."""
    document = io.BytesIO()
    figure.savefig(document, format="pdf", metadata={"CreationDate": None})
    return {f"{stem}.pdf": document.getvalue(), f"{stem}.png": png(figure, dpi=300)}


def plain(label: str) -> str:
    """Keeps a user's text as text, where a dollar sign would start a formula."""
    return label.replace("$", r"\$")
