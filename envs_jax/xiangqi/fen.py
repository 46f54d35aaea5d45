"""Xiangqi positions as FEN text."""

import itertools
import re
import unicodedata
from collections import Counter
from typing import NamedTuple

from envs_jax.inputs import InputError
from envs_jax.xiangqi.board import (
    ADVISOR,
    ELEPHANT,
    KING,
    PIECE_NAMES,
    POINT_NAMES,
    SIDE_NAMES,
    SOLDIER,
    in_check,
    kings_face,
)

START = "rnbakabnr/9/1c5c1/p1p1p1p1p/9/9/P1P1P1P1P/1C5C1/9/RNBAKABNR w - - 0 1"
MAX_LENGTH = 1000

_LETTERS = ".KABNRCP"
_KINDS = {letter: _LETTERS.index(letter) for letter in "KABNRCP"} | {"E": 3, "H": 4}
_PLAYERS = {"w": 0, "r": 0, "b": 1}
_DASHES = ("-", "\u2013", "\u2014")  # A word processor lengthens them.
_MOST = (0, 1, 2, 2, 2, 2, 2, 5)
# Points as Red sees them. A soldier keeps to its file until it crosses the river.
_REACHABLE = {
    KING: {9 * rank + file for rank in range(3) for file in (3, 4, 5)},
    ADVISOR: {3, 5, 13, 21, 23},
    ELEPHANT: {2, 6, 18, 22, 26, 38, 42},
    SOLDIER: {9 * rank + file for rank in (3, 4) for file in range(0, 9, 2)} | set(range(45, 90)),
}


class Position(NamedTuple):
    """What a FEN holds."""

    board: tuple[int, ...]  # 90 points, as in `board.py`
    player: int  # 0 Red, 1 Black
    quiet_plies: int = 0  # since the last capture
    move_number: int = 1


def parse(text: str) -> Position:
    """Reads `startpos`, or a FEN with B, N and w or with E, H and r. The board alone will do."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"bad FEN: longer than the limit of {MAX_LENGTH} characters")
    fields = unicodedata.normalize("NFKC", text).lstrip("\ufeff").split()
    if [field.lower() for field in fields] == ["startpos"]:
        fields = START.split()
    try:
        if not fields:
            raise InputError("it is empty")
        position = Position(_board(fields[0]), _player(fields[1:2]), *_counters(fields[2:]))
        _check_pieces(position.board)
        _check_kings(position)
    except InputError as error:
        raise InputError(f"bad FEN: {error}") from None
    return position


def write(position: Position) -> str:
    """Writes a FEN with B, N and w, as engines expect it."""
    ranks = []
    for rank in reversed(range(10)):
        text = ""
        for piece, run in itertools.groupby(position.board[9 * rank : 9 * rank + 9]):
            count, letter = len(list(run)), _LETTERS[abs(piece)]
            text += (letter if piece > 0 else letter.lower()) * count if piece else str(count)
        ranks.append(text)
    side = "wb"[position.player]
    return f"{'/'.join(ranks)} {side} - - {position.quiet_plies} {position.move_number}"


def can_stand(piece: int, point: int) -> bool:
    """Whether a piece could ever get to a point."""
    kind = abs(piece)
    return kind not in _REACHABLE or (point if piece > 0 else 89 - point) in _REACHABLE[kind]


def _board(field: str) -> tuple[int, ...]:
    rows = re.sub(r"\[-?\]$", "", field).split("/")  # PyChess appends an empty hand
    if len(rows) != 10:
        raise InputError(f"expected 10 ranks separated by '/', found {len(rows)}")
    board: list[int] = []
    for rank, row in enumerate(reversed(rows)):
        for letter in row:
            if letter in "123456789":
                board += [0] * int(letter)
            elif kind := _KINDS.get(letter.upper()):
                board.append(kind if letter.isupper() else -kind)
            else:
                raise InputError(f"unknown piece {letter!r} on rank {rank} ({row})")
        if len(board) != 9 * rank + 9:
            raise InputError(f"rank {rank} ({row}) has {len(board) - 9 * rank} points, not 9")
    return tuple(board)


def _player(fields: list[str]) -> int:
    side = fields[0].lower() if fields else "w"
    if side not in _PLAYERS:
        raise InputError(f"the side to move is {fields[0]!r}; write w or r for Red, b for Black")
    return _PLAYERS[side]


def _counters(fields: list[str]) -> tuple[int, int]:
    numbers = list(itertools.dropwhile(lambda field: field in _DASHES, fields))
    if len(numbers) > 2 or not all(re.fullmatch("[0-9]{1,6}", number) for number in numbers):
        raise InputError(f"expected an ending like '- - 0 1', found {' '.join(fields)!r}")
    quiet_plies, move_number = (*map(int, numbers), 0, 0)[:2]
    return quiet_plies, max(move_number, 1)


def _check_pieces(board: tuple[int, ...]) -> None:
    counts = Counter(board)
    for side, sign in zip(SIDE_NAMES, (1, -1), strict=True):
        if not counts[sign * KING]:
            raise InputError(f"{side} has no king")
        for kind in range(1, 8):
            if (count := counts[sign * kind]) > _MOST[kind]:
                raise InputError(
                    f"{side} has {count} {PIECE_NAMES[kind]}s; the most is {_MOST[kind]}"
                )
    for point, piece in enumerate(board):
        if not can_stand(piece, point):
            name = f"{SIDE_NAMES[piece < 0]}'s {PIECE_NAMES[abs(piece)]}"
            raise InputError(f"{name} cannot reach {POINT_NAMES[point]}")


def _check_kings(position: Position) -> None:
    if kings_face(position.board):
        raise InputError("the kings face each other on an open file")
    if in_check(position.board, 1 - position.player):
        waiting, mover = SIDE_NAMES[1 - position.player], SIDE_NAMES[position.player]
        raise InputError(f"{waiting} is in check, but {mover} is to move")
