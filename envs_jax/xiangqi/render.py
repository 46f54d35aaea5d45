"""The board as SVG. By default every mark is a path, so it needs no Chinese font."""

from collections.abc import Iterable

from envs_jax import svg
from envs_jax.xiangqi.board import KING, PIECE_NAMES, POINT_NAMES, SIDE_NAMES, Move, in_check
from envs_jax.xiangqi.fen import Position
from envs_jax.xiangqi.notation import CHINESE_NUMBERS, CHINESE_PIECES, Notation, file_number
from envs_jax.xiangqi.points import FILES, RANKS

GAP, _MARGIN = 48, 50
_INK, _WOOD, _DISC, _LAST_MOVE, _CHECK = "#5b4326", "#f0d9a8", "#fdf6e3", "#2f7fc1", "#ff7a00"
_SIDE_COLOURS = ("#c0261c", "#1d1d1d")
# Outlines round the origin, by kind: a crown, a shield, an elephant's head, a horse's head, a
# tower, a gun on its wheel and a pawn.
_MARKS = (
    "",
    "M-11 10h22v-3h-22zM-11 5L-13-8L-6-2L0-13L6-2L13-8L11 5z",
    "M0-13L10-9V1Q10 9 0 13Q-10 9-10 1V-9z",
    "M-5-9Q0-13 5-9Q15-13 14-2Q13 6 6 3L3 5V9Q3 11 7 10V13Q-3 16-3 8V5L-6 3Q-13 6-14-2Q-15-13-5-9z",
    "M-7 12Q-7 5-1-1L-8 3L-12-1L-4-9L-3-14L1-10Q12-8 10 12z",
    "M-10 12V8H-7V-3L-10-6V-12H-6V-9H-2V-12H2V-9H6V-12H10V-6L7-3V8H10V12z",
    "M-12 2Q-15-3-9-6L11-12L13-6L3-1Q-6-5-9 3zM-8 6a6 6 0 1 0 12 0a6 6 0 1 0-12 0z",
    "M-8 12Q-8 7-3 5L-2-1H-5V-3H-3A5 5 0 1 1 3-3H5V-1H2L3 5Q8 7 8 12z",
)


def draw(
    position: Position,
    viewer: int,
    last_move: Move | None = None,
    circles: Iterable[tuple[int, str, float]] = (),
    *,
    arrows: Iterable[tuple[Move, str]] = (),
    notation: Notation = "iccs",
    characters: bool = False,
) -> svg.Svg:
    """Draws a position with the viewer's side at the bottom.

    `circles` go on top. Each is a cell, a colour and a share from 0 to 1, which it shows as text.
    Each of `arrows` is a move and a colour. The edges are labelled for `notation`, and
    `characters` writes the pieces in Chinese.
    """
    width, height = _x(FILES - 1) + _MARGIN, _y(0) + _MARGIN
    parts = [svg.element("rect", width=width, height=height, fill=_WOOD), _grid()]
    parts += _labels(viewer, notation)
    rings = dict.fromkeys(last_move or (), _LAST_MOVE)
    if in_check(position.board, position.player):
        rings[position.board.index(-KING if position.player else KING)] = _CHECK
    for cell, piece in enumerate(position.board):
        x, y = centre(cell, viewer)
        if cell in rings:
            parts.append(svg.element("circle", cx=x, cy=y, r=24 if piece else 7, fill=rings[cell]))
        if piece:
            shape = _piece(piece, cell, characters)
            parts.append(svg.element("g", shape, transform=f"translate({x} {y})"))
    for number, ((origin, target), colour) in enumerate(arrows):
        ends = centre(origin, viewer), centre(target, viewer)
        parts.append(svg.arrow(*ends, colour, 6 if number else 8))
    for cell, colour, share in circles:
        x, y = centre(cell, viewer)
        ring = {"fill": "none", "stroke": colour, "stroke_width": 1 + 8 * share}
        parts.append(svg.element("circle", "", cx=x, cy=y, r=22, **ring))
        parts.append(svg.element("rect", x=x - 15, y=y + 12, width=30, height=14, fill=colour))
        parts.append(svg.text(f"{share:.0%}", x, y + 23, 12, fill="white"))
    return svg.document(width, height, parts)


def centre(cell: int, viewer: int) -> tuple[int, int]:
    """Where a point lies in the picture."""
    rank, file = divmod(RANKS * FILES - 1 - cell if viewer else cell, FILES)
    return _x(file), _y(rank)


def _x(file: int) -> int:
    return _MARGIN + GAP * file


def _y(rank: int) -> int:
    return _MARGIN + GAP * (RANKS - 1 - rank)


def _grid() -> str:
    lines = [(0, rank, 8, rank) for rank in range(RANKS)] + [(0, 4, 0, 5), (8, 4, 8, 5)]
    lines += [(file, low, file, low + 4) for file in range(FILES) for low in (0, 5)]
    lines += [(file, low, 8 - file, low + 2) for file in (3, 5) for low in (0, 7)]
    path = "".join(f"M{_x(a)} {_y(b)}L{_x(c)} {_y(d)}" for a, b, c, d in lines)
    return svg.element("path", d=path, stroke=_INK, stroke_linecap="square", fill="none")


def _labels(viewer: int, notation: Notation) -> list[str]:
    """ICCS has letters and ranks. In the others each side numbers the files along its own edge."""
    columns = [centre(file, viewer)[0] for file in range(FILES)]
    near, far = _y(0) + 41, _y(RANKS - 1) - 30
    if notation == "iccs":
        labels = [(POINT_NAMES[file][0], x, near) for file, x in enumerate(columns)]
        labels += [(str(rank), 13, centre(FILES * rank, viewer)[1] + 5) for rank in range(RANKS)]
    else:
        labels = []
        for player, y in (viewer, near), (1 - viewer, far):
            digits = CHINESE_NUMBERS[player] if notation == "chinese" else ".123456789"
            labels += [(digits[file_number(file, player)], x, y) for file, x in enumerate(columns)]
    return [svg.text(label, x, y, 15, fill=_INK) for label, x, y in labels]


def _piece(piece: int, cell: int, characters: bool) -> str:
    colour = _SIDE_COLOURS[piece < 0]
    name = f"{SIDE_NAMES[piece < 0]} {PIECE_NAMES[abs(piece)]} on {POINT_NAMES[cell]}"
    # Black's discs are dark, so that the sides differ in more than hue.
    disc, mark = (_DISC, colour) if piece > 0 else (colour, _DISC)
    if characters:
        character = CHINESE_PIECES[piece < 0][abs(piece)]
        face = svg.text(character, 0, 9, 25, fill=mark, font_family="serif", font_weight="bold")
    else:
        face = svg.element("path", d=_MARKS[abs(piece)], fill=mark)
    rim = svg.element("circle", r=20, fill=disc, stroke=colour, stroke_width=2)
    return svg.element("title", name) + rim + face
