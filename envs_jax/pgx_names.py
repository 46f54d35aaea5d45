"""What players call the sides and the moves of Pgx's games, which Pgx only numbers."""

import functools
import importlib
from collections.abc import Callable, Mapping
from typing import Any

import jax

#: The fields of Pgx's state, by name.
Fields = Mapping[str, Any]
#: A move in the order of saying it: where from, where to, and any further choice.
Parts = tuple[str, ...]

_STONES, _CHESS, _SHOGI = ("Black", "White"), ("White", "Black"), ("Sente", "Gote")
SIDES = {
    "tic_tac_toe": ("X", "O"),
    **dict.fromkeys(["chess", "gardner_chess"], _CHESS),
    **dict.fromkeys(["shogi", "animal_shogi"], _SHOGI),
    **dict.fromkeys(
        ["backgammon", "connect_four", "go_9x9", "go_19x19", "hex", "othello"], _STONES
    ),
}
SPARROW_TILES = (*"123456789", "green", "red")
_FILES, _GO_FILES = "abcdefghijk", "ABCDEFGHJKLMNOPQRST"


def parts(game: str, fields: Fields, mover: int, action: int) -> Parts:
    """Names a legal action."""
    return _NAMERS[game](fields, mover, action)


def cell(size: int, number: int) -> str:
    """Names a cell of a square board, whose first row is at the top."""
    return f"{_FILES[number % size]}{number // size + 1}"


def go_point(size: int, number: int) -> str:
    return f"{_GO_FILES[number % size]}{size - number // size}"


def chess_square(size: int, number: int) -> str:
    return f"{_FILES[number // size]}{number % size + 1}"


def shogi_square(ranks: int, number: int) -> str:
    return f"{number // ranks + 1}{_FILES[number % ranks]}"


def _stone(name: Callable[[int, int], str], size: int, other: str, *move: Any) -> Parts:
    action = move[-1]
    return (name(size, action) if action < size * size else other,)


def _chess(module: str, size: int, fields: Fields, mover: int, action: int) -> Parts:
    """Pgx shows each side its own men on the first ranks."""
    move = _decode(importlib.import_module(module).Action._from_label, action)
    origin, to, lesser = int(move.from_), int(move.to), int(move.underpromotion)
    squares = [n - n % size + (size - 1 - n % size) if mover else n for n in (origin, to)]
    board = fields["_board"] if "_board" in fields else fields["_x"].board
    promotes = board[origin] == 1 and to % size == size - 1
    piece = [("rook", "bishop", "knight", "queen")[lesser]] if promotes else []
    return (*(chess_square(size, number) for number in squares), *piece)


def _shogi(fields: Fields, mover: int, action: int) -> Parts:
    decode = importlib.import_module("pgx._src.games.shogi").Action._from_dlshogi_action
    move = _decode(decode, fields["_x"], action)
    origin, to = (shogi_square(9, int(80 - n if mover else n)) for n in (move.from_, move.to))
    if move.is_drop:
        pieces = "pawn", "lance", "knight", "silver", "bishop", "rook", "gold"
        return f"drop {pieces[int(move.piece)]}", to
    return (origin, to, "promote") if move.is_promotion else (origin, to)


def _animal_shogi(fields: Fields, mover: int, action: int) -> Parts:
    move = _decode(importlib.import_module("pgx.animal_shogi").Action._from_label, action)
    origin, to = (shogi_square(4, int(11 - n if mover else n) % 12) for n in (move.from_, move.to))
    return (f"drop {'PBR'[int(move.drop_piece)]}" if move.is_drop else origin), to


def _backgammon(fields: Fields, mover: int, action: int) -> Parts:
    """Each side counts the points down from 24 to its own home."""
    source, die = action // 6, action % 6 + 1
    if source == 0:
        return ("pass",)
    point = 26 - source  # The bar is the 25th.
    return "bar" if point == 25 else str(point), str(point - die) if point > die else f"off ({die})"


def _kuhn(fields: Fields, mover: int, action: int) -> Parts:
    return ((("call", "fold") if fields["_last_action"] == 0 else ("bet", "check"))[action],)


def _leduc(fields: Fields, mover: int, action: int) -> Parts:
    level = fields["_chips"][0] == fields["_chips"][1]
    return ((("check", "bet", "fold") if level else ("call", "raise", "fold"))[action],)


@functools.partial(jax.jit, static_argnums=0)
def _decode(decoder: Callable[..., Any], *arguments: Any) -> Any:
    return decoder(*arguments)


_NAMERS: dict[str, Callable[[Fields, int, int], Parts]] = {
    "2048": lambda fields, mover, action: (("left", "up", "right", "down")[action],),
    "animal_shogi": _animal_shogi,
    "backgammon": _backgammon,
    "chess": functools.partial(_chess, "pgx._src.games.chess", 8),
    "connect_four": lambda fields, mover, action: (f"column {action + 1}",),
    "gardner_chess": functools.partial(_chess, "pgx.gardner_chess", 5),
    "go_9x9": functools.partial(_stone, go_point, 9, "pass"),
    "go_19x19": functools.partial(_stone, go_point, 19, "pass"),
    "hex": functools.partial(_stone, cell, 11, "swap"),
    "kuhn_poker": _kuhn,
    "leduc_holdem": _leduc,
    "othello": functools.partial(_stone, cell, 8, "pass"),
    "shogi": _shogi,
    "sparrow_mahjong": lambda fields, mover, action: (SPARROW_TILES[action],),
    "tic_tac_toe": functools.partial(_stone, cell, 3, ""),
}
