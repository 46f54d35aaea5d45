"""What players call the sides, the moves and the endings of Pgx's games, which Pgx only numbers."""

import functools
import importlib
import math
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from envs_jax.pgx_games import Inner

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
_KOMI = 7.5
_FILES, _GO_FILES = "abcdefghijk", "ABCDEFGHJKLMNOPQRST"


def parts(game: str, fields: Fields, mover: int, action: int) -> Parts:
    """Names a legal action."""
    return _NAMERS[game](fields, mover, action)


def how_won(game: str, end: Inner) -> str:
    """The words that follow "Black wins", of Pgx's last state with its rewards."""
    match game:
        case "tic_tac_toe":
            return "with three in a row"
        case "connect_four":
            return "with four in a row"
        case "hex":
            return "with a chain from edge to edge"
        case "chess" | "gardner_chess" | "shogi":
            return "by checkmate"
        case "animal_shogi":  # Pgx has turned the board round for the loser, whose king is 3.
            arrived = np.any(np.asarray(end._board)[3::4] == 3 + 5)
            return "by bringing the king to the far row" if arrived else "by leaving no legal move"
        case "othello":
            return "by {1} discs to {0}".format(*sorted(_discs(end)))
        case "go_9x9" | "go_19x19":
            return _go_result(end)
        case "backgammon":
            kind = ("", ", with a gammon", ", with a backgammon")[int(end.rewards.max()) - 1]
            return f"by bearing off first{kind}"
        case "kuhn_poker" | "leduc_holdem":
            stakes = end._pot if game == "kuhn_poker" else end._chips
            if stakes[0] != stakes[1]:
                return "as the other player folds"
            paired = game == "leduc_holdem" and end._cards[end.rewards.argmax()] == end._cards[2]
            return "with a pair" if paired else "with the higher card"
    return "with a complete hand"


def how_drawn(game: str, end: Inner) -> str:
    """The words that follow "A draw"."""
    match game:
        case "tic_tac_toe" | "connect_four":
            return ": the board is full"
        case "othello":
            return f" at {_discs(end)[0]} discs each"
        case "chess":
            seen = end._x.hash_history
            return _chess_draw(
                "pgx._src.games.chess",
                end._x,
                end._step_count,
                end._x.halfmove_count,
                seen == seen[0],
            )
        case "gardner_chess":
            same = end._hash_history == end._zobrist_hash
            return _chess_draw("pgx.gardner_chess", end, end._step_count, end._halfmove_count, same)
        case "shogi":
            return " at the move limit"
        case "animal_shogi":
            return " by repetition" if end._rep_history[0] >= 2 else " at the move limit"
        case "leduc_holdem":
            return ": the cards are equal"
    return ": the tiles have run out"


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


def _discs(end: Inner) -> list[int]:
    return [int(np.sum(np.asarray(end._x.board) == sign)) for sign in (1, -1)]


def _go_result(end: Inner) -> str:
    if end._x.is_psk:
        return "as the other side repeated a position"
    black, white = _go_points(end._x).tolist()
    fewer, more = sorted([black, white + _KOMI])
    return f"by {more:g} points to {fewer:g}, counting White's {_KOMI}"


def _chess_draw(module: str, board: Any, plies: int, quiet_plies: int, same_hash: Any) -> str:
    rules = importlib.import_module(module)
    if same_hash.all(axis=1).sum() >= 3:
        return " by repetition"
    if quiet_plies >= 100:
        return " after fifty moves with no capture or pawn move"
    if _decode(rules.has_insufficient_pieces, board):
        return ": neither side has enough pieces to mate"
    return " at the move limit" if plies >= rules.MAX_TERMINATION_STEPS else " by stalemate"


@jax.jit
def _go_points(board: Any) -> jax.Array:
    count = importlib.import_module("pgx._src.games.go")._count_scores
    points: jax.Array = count(board, math.isqrt(board.board.size))
    return points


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
