"""Reading the SVG that a game's own `render` returns."""

import html
import re

from envs_jax.breaches import ContractError
from plyzero.serve.scenes import Picture


def picture_of(drawn: object) -> Picture:
    """The picture, with a spot for each move that it marks."""
    svg = _as_svg(drawn)
    return Picture(svg, _marked_moves(svg))


def _as_svg(drawn: object) -> str:
    """A browser shows an SVG as an image only if it names its namespace."""
    if not (isinstance(drawn, str) and (tag := re.search(r"<svg\b[^>]*>", drawn))):
        raise ContractError("render must return SVG; envs_jax.svg.lines makes that of plain text")
    namespace = '<svg xmlns="http://www.w3.org/2000/svg"'
    return drawn if "xmlns=" in tag[0] else drawn.replace("<svg", namespace, 1)


def _marked_moves(drawn: str) -> dict[str, list[float]]:
    """The boxes of a picture's `<rect data-move="TEXT">`, each of which makes its move."""
    spots = {}
    for tag in re.findall(r"<rect\b[^>]*\bdata-move=[^>]*>", drawn):
        found = {name: value for name, _, value in re.findall(r"""([\w-]+)=(["'])(.*?)\2""", tag)}
        box = [float(found.get(name, 0)) for name in ("x", "y", "width", "height")]
        spots[f"move {html.unescape(found['data-move'])}"] = box
    return spots
