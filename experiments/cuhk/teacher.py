"""Fairy-Stockfish as a teacher. It is asked a million times, so nothing here waits on a thread."""

import subprocess
from collections.abc import Iterator
from typing import NamedTuple, Self

from envs_jax.xiangqi import fen
from envs_jax.xiangqi.board import POINT_NAMES, Board, Move
from plyzero.store.datasets import Game
from plyzero.xiangqi.players.process import find_command

COMMAND = "fairy-stockfish"
#: A mate in n moves scores this less n.
MATE = 100_000
_POINTS = {name: point for point, name in enumerate(POINT_NAMES)}


class Analysis(NamedTuple):
    """What the engine makes of a position."""

    score: int  # for the mover, in its centipawns
    move: Move | None  # None if there is no legal one

    @property
    def mate_in(self) -> int | None:
        """The moves to mate, negative if it is the mover who is mated."""
        moves = MATE - abs(self.score)
        return None if moves > 1000 else moves if self.score > 0 else -moves


class Teacher:
    """One engine process. Its answers depend on what it was asked before, and on nothing else."""

    def __enter__(self) -> Self:
        pipe = subprocess.PIPE
        self._engine = subprocess.Popen(find_command(COMMAND), stdin=pipe, stdout=pipe, text=True)
        self._ask("ucci", "ucciok")
        return self

    def __exit__(self, *failure: object) -> None:
        self._engine.communicate("quit\n")

    def analyse(self, board: Board, limit: str) -> Analysis:
        """Searches a position. `limit` is as in `depth 1` or `nodes 300`."""
        lines = self._ask(f"position fen {fen_of(board)}\ngo {limit}", "bestmove", "nobestmove")
        words = next(line for line in reversed(lines) if " score " in line).split()
        unit, amount = words[words.index("score") + 1], int(words[words.index("score") + 2])
        score = amount if unit == "cp" else (MATE - amount if amount > 0 else -MATE - amount)
        best = "".join(lines[-1].split()[1:2])
        return Analysis(score, move_of(best) if best[:2] in _POINTS else None)

    def _ask(self, question: str, *endings: str) -> list[str]:
        assert self._engine.stdin and self._engine.stdout
        self._engine.stdin.write(f"{question}\n")
        self._engine.stdin.flush()
        lines = []
        for line in self._engine.stdout:
            lines.append(line)
            if line.startswith(endings):
                return lines
        raise RuntimeError(f"{COMMAND} died after {question!r}")


def fen_of(board: Board) -> str:
    return fen.write(fen.Position(tuple(board.points), board.player))


def board_of(text: str) -> Board:
    return Board(*fen.parse(text)[:2])


def move_of(text: str) -> Move:
    return _POINTS[text[:2]], _POINTS[text[2:]]


def boards(game: Game) -> Iterator[Board]:
    """Yields the board before each move, and then at the end. It is one board, changed in place."""
    board = board_of(game.start)
    for move in game.moves:
        yield board
        board.push(*move_of(move))
    yield board
