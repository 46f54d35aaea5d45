"""A game record, and the replay that checks what a file says."""

import dataclasses
import functools
import re
import unicodedata
from collections.abc import Mapping, Sequence

from envs_jax.inputs import InputError
from envs_jax.xiangqi import fen, notation
from envs_jax.xiangqi.board import (
    ADVISOR,
    CANNON,
    ELEPHANT,
    HORSE,
    KING,
    ROOK,
    SOLDIER,
    Board,
    in_check,
)

MAX_PLIES = 10_000
# The most ways to read a game's ambiguous moves that are followed.
_MAX_READINGS = 64

_RESULT_SPELLINGS = {
    "1-0": "1:0 2-0 2:0 黑认输 黑方认输 红胜 红方胜 红先胜 先胜 黑负 黑方负 黑先负",
    "0-1": "0:1 0-2 0:2 红认输 红方认输 黑胜 黑方胜 黑先胜 先负 红负 红方负 红先负",
    "1/2-1/2": "1⁄2-1⁄2 1⁄2:1⁄2 0.5-0.5 0.5:0.5 1-1 1:1 和 和棋 和局 平局 先和 红先和 黑先和 红和",
    "*": "未知",
}
_TRADITIONAL = str.maketrans("红胜负认输", "紅勝負認輸")
#: What word processors make of a hyphen.
DASHES = re.compile("[\\u2010-\\u2015\\u2212]")
#: Maps each way to write a result, in NFKC, to PGN's.
RESULTS = {
    spelling: result
    for result, spellings in _RESULT_SPELLINGS.items()
    for simplified in (result, *spellings.split())
    for spelling in (simplified, simplified.translate(_TRADITIONAL))
}

_BACK_RANK = (ROOK, HORSE, ELEPHANT, ADVISOR, KING, ADVISOR, ELEPHANT, HORSE, ROOK)
_ARMY = (*_BACK_RANK, CANNON, CANNON, *[SOLDIER] * 5)
_ICCS = re.compile(notation.ICCS)


@dataclasses.dataclass(frozen=True)
class Record:
    """The main line of one game."""

    fen: str  # the start
    moves: tuple[str, ...]  # in ICCS, such as "h2e2"
    result: str = "*"  # "1-0" (Red won), "0-1", "1/2-1/2" or "*" (unknown)
    tags: Mapping[str, str] = dataclasses.field(default_factory=dict, compare=False)
    source: str = dataclasses.field(default="", compare=False)  # the file
    number: int = dataclasses.field(default=1, compare=False)  # of the game in the file, from 1


@dataclasses.dataclass
class Draft:
    """A game as a file gives it, before its moves are checked."""

    fen: str = ""
    moves: list[str] = dataclasses.field(default_factory=list)  # in any notation
    result: str = "*"
    tags: dict[str, str] = dataclasses.field(default_factory=dict)
    line: int = 0  # where the game starts, in a text file
    fault: str = ""  # what stopped the reading, after `moves`
    first_ranks: tuple[int, ...] = (0,)  # the numberings of ranks to try, likeliest first
    stray_moves: list[str] = dataclasses.field(default_factory=list)  # maybe of the game before

    def set_up(
        self, points: Sequence[int | None], first_origin: int | None, player: int = 0
    ) -> None:
        """Places the 32 pieces in the order that XQF and DhtmlXQ share. None is off the board.

        The side of the first piece moved starts. In a diagram `player` does, unless the other
        side is in check.
        """
        board = [0] * 90
        for piece, point in zip((*_ARMY, *(-kind for kind in _ARMY)), points, strict=True):
            if point is not None:
                if board[point]:
                    raise InputError("two pieces start on one point")
                board[point] = piece
        if first_origin is not None:
            player = int(board[first_origin] < 0)
        elif KING in board and -KING in board and in_check(board, 1 - player):
            player = 1 - player
        self.fen = fen.write(fen.Position(tuple(board), player))


class _ReplayError(InputError):
    def __init__(self, start: fen.Position, plies: int, reason: object) -> None:
        move = start.move_number + (plies + start.player) // 2
        super().__init__(f"move {move} (ply {plies + 1}): {reason}")
        self.plies = plies


def result_of(text: str) -> str:
    """Reads a result in any usual spelling. Anything else is unknown."""
    plain = DASHES.sub("-", "".join(unicodedata.normalize("NFKC", text).split()))
    return RESULTS.get(plain.strip("()[]【】.。!"), "*")


def replay(draft: Draft, source: str, number: int) -> Record:
    """Checks every move of a draft. Repetitions and move limits do not end the game."""
    if draft.fault and not draft.moves:
        raise InputError(draft.fault)
    if len(draft.moves) > MAX_PLIES:
        raise InputError(f"longer than the limit of {MAX_PLIES:,} plies")
    start, start_text = _start(draft.fen or fen.START)
    texts = draft.moves
    if all(map(_ICCS.fullmatch, texts)):
        texts = [text.lower() for text in texts]
    failures = []
    for first_rank in draft.first_ranks:
        try:
            moves = _main_line(start, texts, first_rank)
        except _ReplayError as failure:
            failures.append(failure)
            continue
        if draft.fault:
            raise _ReplayError(start, len(moves), draft.fault)
        return Record(start_text, moves, draft.result, draft.tags, source, number)
    raise max(failures, key=lambda failure: failure.plies)


def is_playable(moves: Sequence[str], start: str = "") -> bool:
    """Whether moves in any notation make a legal game."""
    try:
        replay(Draft(start, list(moves), first_ranks=(0, 1)), "", 0)
    except InputError:
        return False
    return True


@functools.lru_cache(maxsize=16)
def _start(text: str) -> tuple[fen.Position, str]:
    position = fen.parse(text)
    return position, fen.write(position)


def _main_line(start: fen.Position, texts: Sequence[str], first_rank: int) -> tuple[str, ...]:
    """Follows every reading of an ambiguous move. Exactly one must reach the end of the game."""
    lines: list[tuple[Board, list[str]]] = [(Board(start.board, start.player), [])]
    whole, failures = [], []
    for board, moves in lines:  # The list grows at each ambiguous move.
        try:
            for text in texts[len(moves) :]:
                move, *others = notation.readings(board, text, first_rank)
                for other in others:
                    lines.append((board.after(other), [*moves, notation.iccs(*other)]))
                board.push(*move)
                moves.append(notation.iccs(*move))
                if others and len(lines) > _MAX_READINGS:
                    raise _ambiguity(start, texts, moves, lines[-1][1])
        except _ReplayError:
            raise
        except InputError as error:
            failures.append(_ReplayError(start, len(moves), error))
        else:
            whole.append(moves)
    if not whole:
        raise max(failures, key=lambda failure: failure.plies)
    if len(whole) > 1:
        raise _ambiguity(start, texts, *whole[:2])
    return tuple(whole[0])


def _ambiguity(
    start: fen.Position, texts: Sequence[str], one: Sequence[str], other: Sequence[str]
) -> _ReplayError:
    ply = next(ply for ply, move in enumerate(one) if move != other[ply])
    return _ReplayError(start, ply, f"{texts[ply]} is ambiguous: {one[ply]} or {other[ply]}")
