"""DhtmlXQ, the bracketed fields that Xiangqi sites embed in web pages and forum posts."""

import html
import re
from collections.abc import Iterator

from envs_jax.inputs import InputError
from envs_jax.xiangqi.notation import iccs
from envs_jax.xiangqi.records.record import MAX_PLIES, Draft, result_of

_GAME_START = re.compile(r"\[DhtmlXQ(?:HTML)?\]", re.IGNORECASE)
_SIGN = re.compile(r"DhtmlXQ_(?:movelist|binit|move_0_1_0)\s*[\]=]", re.IGNORECASE)
_FIELD = re.compile(r"\[DhtmlXQ_(\w+)\]([^\[]*)", re.IGNORECASE)
# In a tree of variations, 0_1_0 is the main line.
_MAIN_LINE_TAG = r"\[(?:DhtmlXQ_movelist|(?:DhtmlXQ_move_)?0_1_0)\]"
_MAIN_LINE = re.compile(rf"{_MAIN_LINE_TAG}([^\[]*)(?=(\[(?:/|0_1_0))?)", re.IGNORECASE)
# A script's string of moves, known by its variable or by the tag that it starts with.
_SCRIPT = re.compile(
    rf"""(?:DhtmlXQ_movelist\s*=\s*|=\s*(?=.{_MAIN_LINE_TAG}))['"](.*?)(['"]|$)""",
    re.IGNORECASE | re.MULTILINE,
)
_STRING_JOINT = re.compile(r"""['"]\s*+(?:\+|;?\s*+\w++\s*+\+=)\s*+['"]|\\\r?\n""")
_SPACE = re.compile(r"\s+|<br\s*/?>|\\[rn]", re.IGNORECASE)
# Where a page has both `red` and `redname`, the first includes the team.
_TAGS = {"title": "Title", "event": "Event", "date": "Date", "place": "Site", "round": "Round"}
_TAGS |= {"red": "Red", "redname": "Red", "redteam": "RedTeam"}
_TAGS |= {"black": "Black", "blackname": "Black", "blackteam": "BlackTeam"}
_RESULTS_FOR_RED = {"W": "1-0", "L": "0-1", "D": "1/2-1/2"}
_STANDARD_SET_UP = "0919293949596979891777062646668600102030405060708012720323436383"


def is_dhtmlxq(text: str) -> bool:
    return _SIGN.search(text) is not None


def read_dhtmlxq(text: str) -> Iterator[Draft]:
    """Saved pages often leave a game's moves out of its fields, and hold them in a script."""
    text = _STRING_JOINT.sub("", text)
    scripts = [script for script in map(_script, _SCRIPT.finditer(text)) if _has_moves(script)]
    head, *blocks = _GAME_START.split(_SCRIPT.sub("", text))
    games = list(
        filter(_FIELD.search, [head, *blocks] if is_dhtmlxq(head) or not blocks else blocks)
    )
    games = games or [""] * len(scripts)
    wanting = [number for number, game in enumerate(games) if not _has_moves(game)]
    owners = range(len(games)) if len(scripts) == len(games) else wanting
    script_of = dict(zip(owners, scripts, strict=True)) if len(scripts) == len(owners) else {}
    for number, game in enumerate(games):
        if scripts and number in wanting and not script_of:
            yield Draft(fault="cannot tell which of the page's scripts holds this game's moves")
        else:
            yield _read_game(game + script_of.get(number, ""))


def _script(string: re.Match[str]) -> str:
    """Returns a script's string as a field."""
    if string[1].lstrip().startswith("["):
        return string[1]
    return f"[0_1_0]{string[1]}" + ("[/0_1_0]" if string[2] else "")


def _has_moves(text: str) -> bool:
    return any(_SPACE.sub("", digits) for digits, _ in _MAIN_LINE.findall(text))


def _read_game(text: str) -> Draft:
    found = ((name.lower(), html.unescape(value).strip()) for name, value in _FIELD.findall(text))
    fields = {name: value for name, value in found if value}
    result = fields.get("result", "")
    draft = Draft(result=_RESULTS_FOR_RED.get(result.upper()) or result_of(result))
    draft.tags = {tag: fields[name] for name, tag in _TAGS.items() if name in fields}
    try:
        _read_moves(draft, _SPACE.sub("", fields.get("binit", _STANDARD_SET_UP)), _digits(text))
    except InputError as error:
        draft.fault = str(error)
    return draft


def _digits(text: str) -> str:
    """Returns the first main line, or a later copy of it that goes further."""
    main_line = ""
    for written, closed in _MAIN_LINE.findall(text):
        if not closed:
            raise InputError("the DhtmlXQ movelist is never closed")
        if (digits := _SPACE.sub("", written)).startswith(main_line):
            main_line = digits
    return main_line[: 4 * (MAX_PLIES + 1)]


def _read_moves(draft: Draft, set_up: str, digits: str) -> None:
    if not re.fullmatch("[0-9]{64}", set_up):
        raise InputError("the DhtmlXQ binit must be 64 digits")
    if not digits and set_up == _STANDARD_SET_UP:
        raise InputError("the page holds no moves; export the game from its site as text or PGN")
    moves = []
    for index in range(0, len(digits), 4):
        move = digits[index : index + 4]
        if not re.fullmatch("[0-8][0-9][0-8][0-9]", move):
            draft.fault = f"cannot read {move!r} as a DhtmlXQ move"
            break
        moves.append((_point(move[:2]), _point(move[2:])))
    points = [None if pair[0] == "9" else _point(pair) for pair in re.findall("..", set_up)]
    draft.set_up(points, moves[0][0] if moves else None)
    draft.moves = [iccs(*move) for move in moves]


def _point(digits: str) -> int:
    """The digits are the file from the left and the row from Black's side."""
    return 9 * (9 - int(digits[1])) + int(digits[0])
