"""Draws the README's picture from games between the shipped agents.

`python -m experiments.picture`
"""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import envs_jax
import plyzero
from envs_jax import svg

FILE = Path(__file__).parents[1] / "docs/images/games.svg"
SIZE, GAP, CAPTION = 400, 24, 70


class Panel(NamedTuple):
    """A position, and the part of its rendering to show."""

    game: str
    title: str
    subtitle: str
    number: int  # of the game in the match
    moves: int
    view: tuple[int, int, int, int]  # x, y, width and height
    opening_moves: int | None = None


PANELS = (
    Panel("tactics-8x8", "Tactics", "Every unit moves in every turn", 2, 10, (20, 20, 352, 352)),
    Panel("xiangqi", "Xiangqi", "Chinese chess", 2, 30, (0, 0, 484, 532), 2),
    Panel("yuxi-4x4", "Yuxi", "Hidden hands and chained effects", 0, 31, (9, 54, 526, 476)),
)


def rendering(panel: Panel) -> str:
    """The position as player 0 sees it."""
    env, agent = envs_jax.make(panel.game), "pretrained:sims=0"
    match = plyzero.match(env, agent, agent, games=8, opening_moves=panel.opening_moves)
    *_, (_, state) = itertools.islice(match.games[panel.number].replay(), panel.moves)
    return env.render(state, player=0)


def side_by_side(renderings: Sequence[str]) -> svg.Svg:
    """Sets the panels in a row, at one height, each with its caption."""
    parts, x = [], float(GAP)
    for number, (panel, picture) in enumerate(zip(PANELS, renderings, strict=True)):
        width = round(SIZE * panel.view[2] / panel.view[3])
        box = {"x": x, "y": GAP, "width": width, "height": SIZE}
        view = svg.element("svg", picture, viewBox=" ".join(map(str, panel.view)), **box)
        parts += [
            svg.element("clipPath", svg.element("rect", "", rx=10, **box), id=f"panel{number}"),
            svg.element("g", view, clip_path=f"url(#panel{number})"),
            svg.text(
                panel.title, x + width / 2, GAP + SIZE + 36, 24, fill="white", font_weight=700
            ),
            svg.text(panel.subtitle, x + width / 2, GAP + SIZE + 62, 18, fill="#b9c3d3"),
        ]
        x += width + GAP
    height = SIZE + CAPTION + 2 * GAP - 8
    background = svg.element("rect", width=x, height=height, rx=18, fill="#1f2937")
    return svg.document(x, height, [background, *parts])


if __name__ == "__main__":
    plyzero.prepare()
    FILE.write_text(side_by_side([rendering(panel) for panel in PANELS]) + "\n", "utf-8")
