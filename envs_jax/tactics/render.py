"""Draws a position as SVG."""

from envs_jax import svg
from envs_jax.tactics import notation, units
from envs_jax.tactics.maps import Unit
from envs_jax.tactics.state import SIDE_NAMES, TacticsState

CELL, _MARGIN, _FOOTER = 44, 20, 26
_TERRAIN_COLOURS = ("#3b3b40", "#dfe8bd", "#9cc7e8", "#8fbf83", "#c4a98a", "#e6e0d4", "#b9b4c7")
# Marks, so that terrain does not rest on colour alone: paths from the cell's top left corner.
_TERRAIN_MARKS = {
    units.SEA: "m8 18q7-7 14 0t14 0m-28 10q7-7 14 0t14 0",
    units.FOREST: "m22 36v-7h-9l9-19l9 19h-9",
    units.MOUNTAIN: "m6 34l11-22l7 13l4-6l10 15z",
    units.ROAD: "m6 22h8m4 0h8m4 0h8",
    units.FORTRESS: "m10 34v-22h5v5h5v-5h4v5h5v-5h5v22z",
}
_SIDE_COLOURS = ("#c8372d", "#2b5fb4")


def render(state: TacticsState) -> svg.Svg:
    """Draws the playing area with the map file's coordinates. Units that have acted are pale."""
    board = notation.to_map(state)
    height, width = state.terrain.shape
    parts = [svg.element("rect", width="100%", height="100%", fill="white")]
    for y in range(1, height + 1):
        parts.append(svg.text(y, _MARGIN / 2, _corner(y) + 26, 11, fill="#555"))
        for x in range(1, width + 1):
            parts += _terrain(board.terrain[y][x], _corner(x), _corner(y))
    parts += [svg.text(x, _corner(x) + 22, 14, 11, fill="#555") for x in range(1, width + 1)]
    for unit in board.units:
        parts += _unit(unit, selected=(unit.x, unit.y) == board.selected)
    parts.append(svg.text(_status(state), _MARGIN, _corner(height + 1) + 18, text_anchor="start"))
    return svg.document(max(_corner(width + 1) + 6, 220), _corner(height + 1) + _FOOTER, parts)


def centre(x: int, y: int) -> tuple[float, float]:
    """Where a cell lies in the picture."""
    return _corner(x) + CELL / 2, _corner(y) + CELL / 2


def _corner(coordinate: int) -> int:
    return _MARGIN + (coordinate - 1) * CELL


def _terrain(code: int, x: int, y: int) -> list[str]:
    colour = _TERRAIN_COLOURS[code]
    parts = [svg.element("rect", x=x, y=y, width=CELL, height=CELL, fill=colour, stroke="white")]
    if code in _TERRAIN_MARKS:
        path = f"M{x} {y}{_TERRAIN_MARKS[code]}"
        parts.append(svg.element("path", d=path, fill="none", stroke="black", opacity=0.3))
    return parts


def _unit(unit: Unit, selected: bool) -> list[str]:
    (x, y), colour = centre(unit.x, unit.y), _SIDE_COLOURS[unit.team]
    fill, ink = ("white", colour) if unit.acted else (colour, "white")
    rim = "#ffc400" if selected else colour
    return [
        svg.element("circle", cx=x, cy=y, r=17, fill=fill, stroke=rim, stroke_width=2 + selected),
        svg.text(units.UNIT_LETTERS[unit.kind], x, y + 1, 16, fill=ink, font_weight="bold"),
        svg.text(unit.hp, x, y + 13, 11, fill=ink),
    ]


def _status(state: TacticsState) -> str:
    if not state.terminated:
        mover = SIDE_NAMES[int(state.current_player)]
        return f"Turn {int(state.turn) + 1} of {int(state.turn_limit)}: {mover} to move"
    red = float(state.rewards[0])
    return "Game over" if red == 0 else f"{SIDE_NAMES[red < 0]} wins"
