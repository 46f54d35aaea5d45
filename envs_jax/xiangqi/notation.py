"""Xiangqi moves as text: ICCS, WXF and Chinese both ways, and algebraic for reading.

WXF and Chinese are one notation in two alphabets: which piece, a direction, and a number. Each
side counts files 1 to 9 from its own right.
"""

import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import Literal, NamedTuple

from envs_jax.inputs import InputError
from envs_jax.xiangqi.board import (
    ADVISOR,
    ELEPHANT,
    HORSE,
    POINT_NAMES,
    POINTS,
    SIDE_NAMES,
    SOLDIER,
    STEPS,
    Board,
    Move,
)

Notation = Literal["iccs", "wxf", "chinese"]

_LETTERS = ".KAEHRCP"
_KINDS = {letter: _LETTERS.index(letter) for letter in "KAEHRCP"} | {"B": ELEPHANT, "N": HORSE}
_NUMERALS = "一二三四五六七八九"
#: By player, and then by kind or by number.
CHINESE_PIECES = (".帅仕相马车炮兵", ".将士象马车炮卒")
CHINESE_NUMBERS = ("." + _NUMERALS, ".１２３４５６７８９")
_SPELLINGS = {
    "K": "帅帥将將",
    "A": "仕士",
    "E": "相象",
    "H": "马馬傌㐷",
    "R": "车車俥伡",
    "C": "炮砲包",
    "P": "兵卒",
    "+": "进進前",
    "-": "退后後",
    "=": "平中.",
} | {str(number): numeral for number, numeral in enumerate(_NUMERALS, 1)}
_TO_WXF = str.maketrans({c: wxf for wxf, spellings in _SPELLINGS.items() for c in spellings})

PIECE = f"[{''.join(_SPELLINGS[letter] for letter in 'KAEHRCP')}]"
NUMBER = f"[1-9{_NUMERALS}]"
_RANK = "(?:10|[0-9])"
#: Regular expressions for one move in NFKC text.
CHINESE = (
    f"(?:[前中后後]{PIECE}?{NUMBER}|{PIECE}{NUMBER}|[前中后後1-5一二三四五]{PIECE}"
    f"|{PIECE}[前中后後])[进進退平]{NUMBER}"
)
WXF = "(?i:[KAEBHNRCP][-+=.1-9]|[-+=][KAEBHNRCP1-9]|[1-5][P1-9]|P[A-E])[-+=.][1-9]"
ICCS = f"[a-iA-I]{_RANK}-?[a-iA-I]{_RANK}"
ALGEBRAIC = f"([KAEBHNRCP]?)([a-i]?)({_RANK}?)[-x]?([a-i])({_RANK})"


class _Meaning(NamedTuple):
    """What a move's text says before the board is consulted."""

    piece: int  # 0 for any
    moves: tuple[Move, ...]  # all that fit the text on an empty board
    place: str = ""  # among like pieces on one file: + front, = middle, - rear, or 1 to 5
    ordinal: int = 0  # among all soldiers that share a file with another


@functools.cache
def iccs(origin: int, target: int) -> str:
    """Writes a move as `h2e2`. Equal moves share one string, which keeps big collections small."""
    return POINT_NAMES[origin] + POINT_NAMES[target]


def points_of(move: str) -> Move:
    """Reads what `iccs` wrote."""
    return POINT_NAMES.index(move[:2]), POINT_NAMES.index(move[2:])


def read_move(board: Board, text: str) -> Move:
    """Finds the one legal move that `text` names, in any notation."""
    legal = readings(board, text)
    if len(legal) > 1:
        raise InputError(f"{text} is ambiguous: {' or '.join(iccs(*move) for move in legal)}")
    return legal[0]


def readings(board: Board, text: str, first_rank: int = 0) -> list[Move]:
    """Lists the legal moves that `text` could name. Raises InputError if there is none.

    `first_rank` is the number that coordinates give to Red's back rank.
    """
    piece, moves, place, ordinal = _meaning(text, board.player, first_rank)
    points = board.points
    if piece:
        moves = tuple([move for move in moves if points[move[0]] == piece])
    if place:
        moves = tuple(move for move in moves if place in _places(points, move[0]))
    elif ordinal:
        chosen = _doubled_soldiers(points, piece)[ordinal - 1 : ordinal]
        moves = tuple(move for move in moves if move[0] in chosen)
    # Records often name only the file of two like pieces, when just one can make the move.
    if legal := [move for move in moves if board.is_legal(*move)]:
        return legal
    raise InputError(f"{text} is not a legal move for {SIDE_NAMES[board.player]}")


def write_move(board: Board, move: Move, notation: Notation) -> str:
    """Writes a legal move. ICCS takes PGN's form, `H2-E2`."""
    origin, target = move
    if notation == "iccs":
        return f"{POINT_NAMES[origin]}-{POINT_NAMES[target]}".upper()
    piece, player = board.points[origin], board.player
    kind, file = abs(piece), file_number(origin, player)
    direction, number = _motion(piece, origin, target)
    # Of two advisors or elephants on a file, only one can go in each direction.
    column = [origin] if kind in (ADVISOR, ELEPHANT) else _column(board.points, origin)
    tandem = len(column) > 1
    soldiers = _doubled_soldiers(board.points, piece) if tandem and kind == SOLDIER else []
    index = column.index(origin)
    if notation == "wxf":
        if len(soldiers) > 2:
            return f"{index + 1}{file}{direction}{number}"
        return f"{_LETTERS[kind]}{'+-'[index] if tandem else file}{direction}{number}"
    name, numbers = CHINESE_PIECES[player][kind], CHINESE_NUMBERS[player]
    if len(soldiers) > 3:
        subject = _NUMERALS[soldiers.index(origin)] + name
    elif tandem:
        subject = ("前后" if len(column) == 2 else "前中后")[index] + name
    else:
        subject = name + numbers[file]
    return subject + "进退平"["+-=".index(direction)] + numbers[number]


def file_number(point: int, player: int) -> int:
    """The file of a point, from 1 on the player's right to 9."""
    return point % 9 + 1 if player else 9 - point % 9


def _motion(piece: int, origin: int, target: int) -> tuple[str, int]:
    """Returns the direction, and the distance along a file or else the target file."""
    advance = (target // 9 - origin // 9) * (1 if piece > 0 else -1)
    direction = "+" if advance > 0 else "-" if advance else "="
    return direction, abs(advance) if origin % 9 == target % 9 else file_number(target, piece < 0)


def _column(points: Sequence[int], origin: int) -> list[int]:
    """Lists the pieces on this file that are like the one at `origin`, front first."""
    column = [point for point in range(origin % 9, 90, 9) if points[point] == points[origin]]
    return column[::-1] if points[origin] > 0 else column


def _places(points: Sequence[int], origin: int) -> str:
    """Returns every sign for the place of a piece among its like on one file."""
    column = _column(points, origin)
    if len(column) == 1:
        return ""
    sign = "+" if origin == column[0] else "-" if origin == column[-1] else "="
    return f"{sign}{column.index(origin) + 1}"


def _doubled_soldiers(points: Sequence[int], soldier: int) -> list[int]:
    """Lists the soldiers that share a file, from their side's right to left and front to rear."""
    doubled = [p for p in POINTS if points[p] == soldier and len(_column(points, p)) > 1]
    return sorted(doubled, key=lambda point: (point % 9, point // 9), reverse=soldier > 0)


@functools.lru_cache(maxsize=1 << 16)
def _meaning(text: str, player: int, first_rank: int) -> _Meaning:
    plain = unicodedata.normalize("NFKC", text).strip()
    sign = -1 if player else 1
    if re.fullmatch(f"{CHINESE}|{WXF}", plain):
        return _relative_meaning(plain.translate(_TO_WXF).upper(), sign)
    # `H2e3` is algebraic, a horse from rank 2. In a single case it is ICCS.
    match = re.fullmatch(ALGEBRAIC, plain.lower() if plain.isupper() else plain)
    if match is None:
        # A few characters of GBK are also valid Big5, and then none of them is familiar.
        garbled = not plain.isascii() and plain.translate(_TO_WXF) == plain
        hint = "; if it looks garbled, name the file's encoding" if garbled else ""
        raise InputError(f"cannot read {text[:40]!r} as a move{hint}")
    letter, file, rank, target_file, target_rank = match.groups()
    origins = [
        point
        for point, name in enumerate(POINT_NAMES)
        if file in ("", name[0]) and rank in ("", str(point // 9 + first_rank))
    ]
    target = 9 * (int(target_rank) - first_rank) + "abcdefghi".index(target_file)
    kind = _KINDS[letter] if letter else 0 if file and rank else SOLDIER
    return _Meaning(sign * kind, tuple((o, target) for o in origins if target in POINTS))


def _relative_meaning(wxf: str, sign: int) -> _Meaning:
    subject, motion = wxf[:-2], (wxf[-2], int(wxf[-1]))
    kind, file, place, ordinal = SOLDIER, "", "", 0
    if re.fullmatch("P[A-E]", subject):
        ordinal = " ABCDE".index(subject[1])
    elif re.fullmatch("[1-5]P", subject):
        ordinal = int(subject[0])
    elif subject.isdigit():
        place, file = subject[0], subject[1]
    else:
        for symbol in subject:
            if symbol in _KINDS:
                kind = _KINDS[symbol]
            elif symbol.isdigit():
                file = symbol
            else:
                place = symbol
    piece = sign * kind
    moves = tuple(
        (origin, target)
        for origin in POINTS
        if file in ("", str(file_number(origin, sign < 0)))
        for target in STEPS[piece][origin]
        if _motion(piece, origin, target) == motion
    )
    return _Meaning(piece, moves, place, ordinal)
