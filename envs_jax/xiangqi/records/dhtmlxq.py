"""DhtmlXQ, the bracketed fields that Xiangqi sites embed in web pages and forum posts."""

import re
from collections.abc import Iterator

from envs_jax.inputs import InputError
from envs_jax.xiangqi.notation import iccs
from envs_jax.xiangqi.records.record import MAX_PLIES, Draft, result_of

_GAME_START = re.compile(r"\[DhtmlXQ(?:HTML)?\]", re.IGNORECASE)
_FIELD = re.compile(r"\[DhtmlXQ_(\w+)\]([^\[]*)(\[/)?", re.IGNORECASE)
_TAGS = {"title": "Title", "event": "Event", "date": "Date", "place": "Site", "round": "Round"}
_TAGS |= {"red": "Red", "redteam": "RedTeam", "black": "Black", "blackteam": "BlackTeam"}
_RESULTS_FOR_RED = {"W": "1-0", "L": "0-1", "D": "1/2-1/2"}
_STANDARD_SET_UP = "0919293949596979891777062646668600102030405060708012720323436383"


def is_dhtmlxq(text: str) -> bool:
    return re.search(r"\[DhtmlXQ_(?:movelist|binit)\]", text, re.IGNORECASE) is not None


def read_dhtmlxq(text: str) -> Iterator[Draft]:
    for block in filter(is_dhtmlxq, _GAME_START.split(text)):
        found = _FIELD.findall(block)
        fields = {name.lower(): value.strip() for name, value, _ in found if value.strip()}
        result = fields.get("result", "")
        draft = Draft(result=_RESULTS_FOR_RED.get(result.upper()) or result_of(result))
        draft.tags = {tag: fields[name] for name, tag in _TAGS.items() if name in fields}
        try:
            if any(name.lower() == "movelist" and not closed for name, _, closed in found):
                raise InputError("the DhtmlXQ movelist is never closed")
            _read_moves(draft, fields)
        except InputError as error:
            draft.fault = str(error)
        yield draft


def _read_moves(draft: Draft, fields: dict[str, str]) -> None:
    set_up = "".join(fields.get("binit", _STANDARD_SET_UP).split())
    if not re.fullmatch("[0-9]{64}", set_up):
        raise InputError("the DhtmlXQ binit must be 64 digits")
    digits = "".join(fields.get("movelist", "").split())[: 4 * (MAX_PLIES + 1)]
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
