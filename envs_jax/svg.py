"""Small helpers for drawing boards as SVG."""

import html
import math
import re

import numpy as np

#: The side of a cell in `draw_planes`.
PLANE_CELL = 32


class Svg(str):
    """The text of an SVG picture. Notebooks show it inline."""

    def _repr_svg_(self) -> str:
        return str(self)


def element(tag: str, content: str = "", **attributes: object) -> str:
    """Writes one element round `content`, which is markup. `stroke_width` is `stroke-width`."""
    pairs = "".join(
        f' {name.replace("_", "-")}="{html.escape(_plain(value))}"'
        for name, value in attributes.items()
    )
    return f"<{tag}{pairs}>{content}</{tag}>" if content else f"<{tag}{pairs}/>"


def text(words: object, x: float, y: float, size: float = 12, **attributes: object) -> str:
    """Writes escaped text, centred on x unless `text_anchor` says otherwise."""
    attributes = {"text_anchor": "middle", **attributes}
    return element("text", html.escape(str(words)), x=x, y=y, font_size=size, **attributes)


def arrow(
    start: tuple[float, float],
    end: tuple[float, float],
    colour: str,
    width: float,
    short_by: float = 0,
) -> str:
    """Draws an arrow whose tip stops `short_by` before `end`."""
    tip = math.dist(start, end) - short_by
    neck, half, barb = tip - 2.5 * width, width / 2, 1.6 * width
    outline = f"M0 {-half:g}H{neck:g}V{-barb:g}L{tip:g} 0L{neck:g} {barb:g}V{half:g}H0z"
    angle = math.degrees(math.atan2(end[1] - start[1], end[0] - start[0]))
    place = f"translate({start[0]:g} {start[1]:g}) rotate({angle:g})"
    return element("path", d=outline, fill=colour, opacity=0.85, transform=place)


def tag(words: str, x: float, y: float, colour: str, size: float = 11) -> str:
    """Writes a few white words on a coloured label, centred on a point."""
    width, height = size * (0.62 * len(words) + 0.7), 1.35 * size
    box = {"x": x - width / 2, "y": y - height / 2, "width": width, "height": height}
    label = element("rect", "", rx=3, fill=colour, **box)
    return label + text(words, x, y + 0.35 * size, size, fill="white")


def document(width: float, height: float, parts: list[str]) -> Svg:
    """Wraps elements as a whole picture."""
    return Svg(
        element(
            "svg",
            "".join(parts),
            xmlns="http://www.w3.org/2000/svg",
            width=width,
            height=height,
            viewBox=f"0 0 {width:g} {height:g}",
            font_family="sans-serif",
        )
    )


def lines(*rows: object) -> Svg:
    """Draws lines of text in letters of one width, which is the quickest way to write `render`."""
    shown = "\n".join(map(str, rows)).expandtabs().split("\n")
    style = {"text_anchor": "start", "font_family": "monospace", "style": "white-space:pre"}
    parts = [text(line, 12, 26 + 20 * row, 15, **style) for row, line in enumerate(shown)]
    paper = element("rect", width="100%", height="100%", fill="white")
    return document(24 + 9.1 * max(map(len, shown)), 20 + 20 * len(shown), [paper, *parts])


def contact_sheet(frames: list[tuple[str, str]], columns: int = 4) -> Svg:
    """Lays out (caption, picture) pairs in rows. A picture states its size in pixels."""
    width, height = (
        max(float(size) for _, svg in frames for size in re.findall(rf' {name}="([\d.]+)', svg)[:1])
        + 30
        for name in ("width", "height")
    )
    parts = [element("rect", width="100%", height="100%", fill="white")]
    for number, (caption, picture) in enumerate(frames):
        x, y = number % columns * width, number // columns * height
        parts.append(text(caption, x + 20, y + 18, 14, text_anchor="start", font_weight="bold"))
        parts.append(element("g", picture, transform=f"translate({x + 10:g} {y + 24:g})"))
    return document(min(len(frames), columns) * width, -(-len(frames) // columns) * height, parts)


def draw_planes(planes: np.ndarray) -> Svg:
    """Draws any game's [H, W, C] observation: a disc a cell, coloured by its first set plane."""
    cell = PLANE_CELL
    parts = []
    for row, column in np.ndindex(planes.shape[:2]):
        x, y = column * cell, row * cell
        parts.append(
            element("rect", x=x, y=y, width=cell, height=cell, fill="#f3ead3", stroke="#999")
        )
        for plane in np.flatnonzero(planes[row, column])[:1]:
            colour = f"hsl({plane * 222 % 360},60%,45%)"
            parts.append(element("circle", cx=x + cell / 2, cy=y + cell / 2, r=12, fill=colour))
    return document(planes.shape[1] * cell, planes.shape[0] * cell, parts)


def draw_numbers(numbers: np.ndarray) -> Svg:
    """Draws the observation of a game with no board: its numbers in rows, with all but 0 shaded."""
    cell, columns = 40, min(max(len(numbers), 1), 12)
    parts = []
    for index, number in enumerate(numbers.astype(float).tolist()):
        x, y = index % columns * cell, index // columns * cell
        fill = "#f3ead3" if number == 0 else "#9cc3e6" if number > 0 else "#eeb0a4"
        parts.append(element("rect", x=x, y=y, width=cell, height=cell, fill=fill, stroke="#999"))
        parts.append(text(index, x + 3, y + 10, 8, text_anchor="start", fill="#666"))
        parts.append(text(f"{round(number, 2) + 0:.4g}", x + cell / 2, y + 27))
    return document(columns * cell, max(-(-len(numbers) // columns), 1) * cell, parts)


def _plain(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
