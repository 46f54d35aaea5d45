"""Map files (`.tbsmap`): reading, checking and writing them."""

import dataclasses
import difflib
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from envs_jax.inputs import InputError, PathLike, read_text, suggest
from envs_jax.tactics.units import TERRAIN_NAMES, UNIT_NAMES, WALL

MAX_SIZE = 32  # with the border
MAX_UNITS = 32
MAX_HP = 999
MAX_TURNS = 9999
MAX_FILE_BYTES = 16 * 2**20
ENCODINGS = ("utf_8", "utf_16", "cp932", "cp1252")

_ITEM = re.compile(r"(?<![A-Za-z])([A-Za-z]+)\s*+\[([^\[\]]*+)(\]?)")
# What people put before an item to switch it off, to the end of the line or of the block.
_COMMENT = re.compile(
    r"(?P<block>/\*|<!--)(?:.*?(?P<closed>\*/|-->)|.*)"
    r"|(?:(?<!:)//|／／|[#＃]|(?<=\n)[ \t]*(?:[;%']|--|(?i:rem)\b))[^\n]*",
    re.DOTALL,
)
_KEYS_THAT_ACT = (
    "SIZEX",
    "SIZEY",
    "TURNLIMIT",
    "HPTHRESHOLD",
    "MAP",
    "UNIT",
    "TURN",
    "SELECTED",
    "ACTION",
)


class Unit(NamedTuple):
    """A unit, in the file's coordinates: the border is row and column 0."""

    x: int
    y: int
    kind: int
    team: int
    hp: int
    acted: bool


@dataclasses.dataclass(frozen=True)
class Map:
    """The content of a map file. `turn` and `selected` are set for a game in progress."""

    terrain: tuple[tuple[int, ...], ...]  # [y][x], with the border
    units: tuple[Unit, ...]
    turn_limit: int
    hp_threshold: int
    turn: int = 0
    selected: tuple[int, int] | None = None


class Item(NamedTuple):
    """One `KEY[value]`, and where it stands."""

    key: str
    value: str
    place: str

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place}: {self.key}: {message}")

    def fields(self, count: int | None = None) -> list[str]:
        text = unicodedata.normalize("NFKC", self.value).strip().removesuffix(",")
        fields = [field.strip() for field in text.split(",")]
        if count is not None and len(fields) != count:
            raise self.error(f"expected {count} values, found {len(fields)}")
        return fields

    def number(self, field: str, name: str, low: int, high: int) -> int:
        if not re.fullmatch(r"[+-]?[0-9]{1,12}", field):
            raise self.error(f"{name} should be a whole number, not {field[:20]!r}")
        if not low <= int(field) <= high:
            raise self.error(f"{name} is {field}, outside the limits of {low} to {high}")
        return int(field)


def items(text: str, source: PathLike) -> Iterator[Item]:
    """Yields the items that have a value. Text between items is ignored.

    An item that looks commented out is refused, since the original program would obey it.
    """
    line, position, end, comment = 0, 0, 0, ""
    text = "\n" + re.sub(r"\r\n?", "\n", text)
    for match in _ITEM.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        comment, end = _open_comment(comment + text[end : match.start()]), match.end()
        item = Item(match[1].upper(), match[2], f"{source}, line {line}")
        if comment and item.key in _KEYS_THAT_ACT:
            raise item.error(
                "the format has no comments, so TUBSTAP would obey this item; "
                "delete the item or its comment sign"
            )
        if not match[3] and item.key in ("MAP", "UNIT", "ACTION"):
            raise item.error("the closing ] is missing")
        if match[3] and item.value.strip():
            yield item


def _open_comment(between: str) -> str:
    """Returns a sign for the comment that is still open at the end of the text, if one is."""
    for comment in _COMMENT.finditer(between):
        if comment.end() == len(between) and not comment["closed"]:
            return comment["block"] or "#"
    return ""


def read_map(path: PathLike) -> Map:
    return parse_map(read_text(path, MAX_FILE_BYTES, ENCODINGS), path)


def parse_map(text: str, source: PathLike = "map") -> Map:
    """Reads the text of a map file. Raises InputError at the first mistake."""
    found: dict[str, list[Item]] = {}
    for item in items(text, source):
        # Unknown keys are ignored, but a misspelt row or unit would silently make another map.
        if item.key not in ("MAP", "UNIT", "MAPCOM") and item.value.count(",") > 1:
            for meant in difflib.get_close_matches(item.key, ["MAP", "UNIT"], n=1, cutoff=0.65):
                raise item.error(f"unknown key; did you mean {meant}?")
        found.setdefault(item.key, []).append(item)

    def header(key: str, low: int, high: int, default: int | None = None) -> int:
        if key in found:
            last = found[key][-1]
            return last.number(last.fields(1)[0], "the value", low, high)
        if default is None:
            raise InputError(f"{source}: not a complete map: {key}[...] is missing")
        return default

    width, height = header("SIZEX", 3, MAX_SIZE), header("SIZEY", 3, MAX_SIZE)
    limit, threshold = header("TURNLIMIT", 1, MAX_TURNS), header("HPTHRESHOLD", 0, 10**6)
    for key in ("MAP", "UNIT"):
        if key not in found:
            raise InputError(f"{source}: not a complete map: {key}[...] is missing")
    if len(found["UNIT"]) > MAX_UNITS:
        raise InputError(f"{source}: {len(found['UNIT'])} units, above the limit of {MAX_UNITS}")
    terrain = _terrain(found["MAP"], width, height)
    units = _units(found["UNIT"], width, height)
    turn = header("TURN", 0, limit, default=0)
    selected = None
    for item in found.get("SELECTED", []):
        x, y = (item.number(field, "a coordinate", 0, MAX_SIZE) for field in item.fields(2))
        if not any((u.x, u.y, u.team, u.acted) == (x, y, turn % 2, False) for u in units):
            raise item.error(f"the side to move has no ready unit at {x},{y}")
        selected = x, y
    return Map(terrain, units, limit, threshold, turn, selected)


def _terrain(rows: list[Item], width: int, height: int) -> tuple[tuple[int, ...], ...]:
    """Missing cells are walls, as in the original program."""
    if len(rows) > height:
        raise rows[height].error(f"more rows than SIZEY, which is {height}")
    terrain = [(WALL,) * width] * height
    for y, item in enumerate(rows):
        row = [item.number(f, "a terrain code", 0, len(TERRAIN_NAMES) - 1) for f in item.fields()]
        if len(row) > width:
            raise item.error(f"{len(row)} cells, more than SIZEX, which is {width}")
        row += [WALL] * (width - len(row))
        if any(row if y in (0, height - 1) else (row[0], row[-1])):
            raise item.error("the border must be terrain 0; SIZEX and SIZEY include it")
        terrain[y] = tuple(row)
    return tuple(terrain)


def _units(lines: list[Item], width: int, height: int) -> tuple[Unit, ...]:
    units: list[Unit] = []
    for item in lines:
        x, y, name, team, hp, acted = item.fields(6)
        if name.lower() not in UNIT_NAMES:
            raise item.error(f"unknown unit type {name[:20]!r}; {suggest(name[:20], UNIT_NAMES)}")
        unit = Unit(
            item.number(x, "x", 1, width - 2),
            item.number(y, "y", 1, height - 2),
            UNIT_NAMES.index(name.lower()),
            item.number(team, "the team", 0, 1),
            item.number(hp, "HP", 1, MAX_HP),
            item.number(acted, "the acted flag", -(10**9), 10**9) != 0,
        )
        if any(other[:2] == unit[:2] for other in units):
            raise item.error(f"a second unit stands at {unit.x},{unit.y}")
        units.append(unit)
    return tuple(units)


def format_map(board: Map) -> str:
    red, blue = (sum(unit.team == team for unit in board.units) for team in (0, 1))
    lines = [
        f"SIZEX[{len(board.terrain[0])}];SIZEY[{len(board.terrain)}];",
        f"TURNLIMIT[{board.turn_limit}];HPTHRESHOLD[{board.hp_threshold}];",
        f"UNITNUMRED[{red}];UNITNUMBLUE[{blue}];",
    ]
    if board.turn:
        lines.append(f"TURN[{board.turn}];")
    if board.selected:
        lines.append(f"SELECTED[{board.selected[0]},{board.selected[1]}];")
    for x, y, kind, team, hp, acted in board.units:
        lines.append(f"UNIT[{x},{y},{UNIT_NAMES[kind]},{team},{hp},{int(acted)}];")
    lines += [f"MAP[{','.join(map(str, row))}];" for row in board.terrain]
    return "\n".join(lines) + "\n"
