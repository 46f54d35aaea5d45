"""Draws a position as SVG."""

from collections.abc import Iterable

import numpy as np

from envs_jax import svg
from envs_jax.tactics import notation, units
from envs_jax.tactics.maps import Unit
from envs_jax.tactics.notation import Place
from envs_jax.tactics.state import SIDE_NAMES, TacticsState

CELL, _MARGIN, _FOOTER, _TOKEN = 44, 20, 26, 35
_TERRAIN_COLOURS = ("#3b3b40", "#dfe8bd", "#9cc7e8", "#8fbf83", "#c4a98a", "#e6e0d4", "#b9b4c7")
# Marks, so that terrain does not rest on colour alone: paths from the cell's top left corner.
_TERRAIN_MARKS = {
    units.SEA: "m8 18q7-7 14 0t14 0m-28 10q7-7 14 0t14 0",
    units.FOREST: "m22 36v-7h-9l9-19l9 19h-9",
    units.MOUNTAIN: "m6 34l11-22l7 13l4-6l10 15z",
    units.ROAD: "m6 22h8m4 0h8m4 0h8",
    units.FORTRESS: "m10 34v-22h5v5h5v-5h4v5h5v-5h5v22z",
}
# Outlines round the origin, by kind: a jet, a bomber, a tank, a field gun, twin barrels, a soldier.
_UNIT_MARKS = (
    "M0-9L2-2L8 4V6L2 4L3 8H-3L-2 4L-8 6V4L-2-2z",
    "M-2-7Q0-10 2-7V-4L9-3V0H2L1 5L4 6V8H-4V6L-1 5L-2 0H-9V-3L-2-4z",
    "M-6 1H6a3 3 0 0 1 0 6H-6a3 3 0 0 1 0-6zM-6 0L-5-5H1L2-4H9V-2H2V0z",
    "M-4-1L7-8L9-5L-1 2zM-5 4a4 4 0 0 1 8 0a4 4 0 0 1-8 0zM-9 6L-4 3V6L-9 8z",
    "M-8 0H8V4H-8zM-7 5h4v3h-4zM3 5h4v3h-4zM-5 0L-1-9L1-8L-2 0zM0 0L4-9L6-8L3 0z",
    "M-3-6a3 3 0 0 1 6 0a3 3 0 0 1-6 0zM-4-2H4V3H3V9H1V4H-1V9H-3V3H-4zM5-7H6.5V3H5z",
)
SIDE_COLOURS = ("#c8372d", "#2b5fb4")


def draw(
    state: TacticsState, moves: Iterable[tuple[str, str]] = (), footer: bool = True
) -> svg.Svg:
    """Draws the playing area with the map file's coordinates. Units that have acted are pale.

    Each of `moves` is a move and the colour to mark it in. The `footer` has the turn and the HP.
    """
    board = notation.to_map(state)
    height, width = state.terrain.shape
    parts = [svg.element("rect", width="100%", height="100%", fill="white")]
    for y in range(1, height + 1):
        parts.append(svg.text(y, _MARGIN / 2, _corner(y) + 26, 11, fill="#555"))
        for x in range(1, width + 1):
            parts += _terrain(board.terrain[y][x], _corner(x), _corner(y))
    parts += [svg.text(x, _corner(x) + 22, 14, 11, fill="#555") for x in range(1, width + 1)]
    # Marks lie under the units, so that they hide no HP.
    for number, (move, colour) in enumerate(moves):
        parts += _move(notation.parse_move(move), colour, 3 if number else 5)
    parts += [_unit(unit, selected=(unit.x, unit.y) == board.selected) for unit in board.units]
    right, bottom = _corner(width + 1) + 6, _corner(height + 1)
    if not footer:
        return svg.document(right, bottom + 6, parts)
    parts.append(svg.text(_status(state), _MARGIN, bottom + 18, 11, text_anchor="start"))
    return svg.document(max(right, 290), bottom + _FOOTER, parts)


def centre(x: int, y: int) -> tuple[float, float]:
    """Where a cell lies in the picture."""
    return _corner(x) + CELL / 2, _corner(y) + CELL / 2


def _status(state: TacticsState) -> str:
    """Whose turn it is, or who has won, and each side's HP."""
    red, blue = np.sum(state.armies.hp, axis=1)
    if state.terminated:
        reward = float(state.rewards[0])
        stage = "A draw" if reward == 0 else f"{SIDE_NAMES[reward < 0]} wins"
    else:
        mover = SIDE_NAMES[int(state.current_player)]
        stage = f"Turn {int(state.turn) + 1} of {int(state.turn_limit)}: {mover} to move"
    return f"{stage}. HP {red} to {blue}"


def _corner(coordinate: int) -> int:
    return _MARGIN + (coordinate - 1) * CELL


def _terrain(code: int, x: int, y: int) -> list[str]:
    colour = _TERRAIN_COLOURS[code]
    parts = [svg.element("rect", x=x, y=y, width=CELL, height=CELL, fill=colour, stroke="white")]
    if code in _TERRAIN_MARKS:
        path = f"M{x} {y}{_TERRAIN_MARKS[code]}"
        parts.append(svg.element("path", d=path, fill="none", stroke="black", opacity=0.3))
    return parts


def _move(places: list[Place], colour: str, width: float) -> list[str]:
    """An arrow to the destination, which is framed, and a broken line on to a framed target."""
    origin, destination, *targets = (centre(*place) for place in places)
    line = {"fill": "none", "stroke": colour, "stroke_width": width - 1}
    parts = [_square(*destination, CELL - 4, **line)]
    if origin != destination:
        parts.append(svg.arrow(origin, destination, colour, width, short_by=_TOKEN / 2))
    for x, y in targets:
        path = "M{:g} {:g}L{:g} {:g}".format(*destination, x, y)
        parts.append(svg.element("path", "", d=path, stroke_dasharray="5 3", **line))
        parts.append(_square(x, y, CELL - 4, stroke_dasharray="5 3", **line))
    return parts


def _square(x: float, y: float, side: float, /, **style: object) -> str:
    corner = {"x": x - side / 2, "y": y - side / 2}
    return svg.element("rect", "", width=side, height=side, rx=6, **corner, **style)


def _unit(unit: Unit, selected: bool) -> str:
    (x, y), colour = centre(unit.x, unit.y), SIDE_COLOURS[unit.team]
    fill, ink = ("white", colour) if unit.acted else (colour, "white")
    rim = {"stroke": "#ffc400", "stroke_width": 3} if selected else {"stroke": colour}
    mark = _UNIT_MARKS[unit.kind]
    parts = [
        _square(0, 0, _TOKEN, fill=fill, **rim),
        svg.element("path", d=mark, fill=ink, transform="translate(-8.5 -4) scale(.8)"),
        svg.text(unit.hp, 8, 0, 11 if unit.hp < 100 else 8, fill=ink, font_weight="bold"),
        svg.text(units.UNIT_NAMES[unit.kind], 0, 13, 8, fill=ink),
    ]
    return svg.element("g", "".join(parts), transform=f"translate({x:g} {y:g})")
