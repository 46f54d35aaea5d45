"""Writes records as PGN."""

import re
from typing import get_args

from envs_jax.inputs import InputError, suggest
from envs_jax.xiangqi import fen
from envs_jax.xiangqi.board import Board
from envs_jax.xiangqi.notation import Notation, read_move, write_move
from envs_jax.xiangqi.records.record import Record, result_of

_FORMATS = {"iccs": "ICCS", "wxf": "WXF", "chinese": "Chinese"}
_OWN_TAGS = ("game", "result", "fen", "format")


def to_pgn(record: Record, notation: Notation = "iccs") -> str:
    """Returns one game as PGN with `iccs`, `wxf` or `chinese` moves. Games can be concatenated."""
    if notation not in _FORMATS:
        raise InputError(f"unknown notation {notation!r}; {suggest(notation, get_args(Notation))}")
    start, result = fen.parse(record.fen), result_of(record.result)
    tags = {"Game": "Chinese Chess"}
    tags |= {name: text for name, text in record.tags.items() if name.lower() not in _OWN_TAGS}
    tags |= {"Result": result, "FEN": fen.write(start), "Format": _FORMATS[notation]}
    lines = [_tag(name, value) for name, value in tags.items()] + [""]
    board = Board(start.board, start.player)
    for ply, text in enumerate(record.moves, start.player):
        move = read_move(board, text)
        written, number = write_move(board, move, notation), start.move_number + ply // 2
        if board.player == 0:
            lines.append(f"{number}. {written}")
        elif ply == start.player:
            lines.append(f"{number}... {written}")
        else:
            lines[-1] += f" {written}"
        board.push(*move)
    return "\n".join([*lines, result, "", ""])


def _tag(name: str, value: str) -> str:
    escaped = re.sub(r'(["\\])', r"\\\1", " ".join(value.split()))
    safe_name = re.sub(r"\W", "_", name) or "_"
    return f'[{safe_name} "{escaped}"]'
