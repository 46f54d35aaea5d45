"""What a GUI's `position` and `go` lines mean, in UCCI and UCI alike."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from envs_jax.inputs import InputError
from envs_jax.xiangqi import fen
from envs_jax.xiangqi.board import Board
from envs_jax.xiangqi.notation import iccs, read_move

# Under sudden death, each move takes this fraction of what is left.
_MOVES_LEFT = 30
# A move never takes more than this share of the clock.
_MOST_OF_CLOCK = 0.6
# Seconds for the answer to reach the GUI.
_OVERHEAD = 0.03
# fmt: off
_NUMERIC = ("time", "increment", "opptime", "oppincrement", "oppmovestogo", "movestogo",
            "wtime", "btime", "winc", "binc", "movetime", "nodes", "depth", "mate")
# fmt: on


class GuiPosition(NamedTuple):
    """The position that the GUI set, with the moves that count towards repetitions."""

    fen: str  # no earlier position can recur
    moves: tuple[str, ...]  # since then, in ICCS
    board: Board  # after them


class Limits(NamedTuple):
    """What one `go` allows. Times are seconds from when the clock starts."""

    aim: float = math.inf  # start no search that should end later
    deadline: float = math.inf  # then answer with the best move so far
    last_moment: float = math.inf  # then answer even if no search has finished
    nodes: float = math.inf
    depth: float = math.inf
    hold: bool = False  # answer only after `stop` or `ponderhit`
    moves: tuple[str, ...] = ()  # UCI's `searchmoves`


def parse_position(words: Sequence[str]) -> GuiPosition:
    """Reads what follows `position`. Repetitions that the GUI played through are accepted."""
    lower = [word.lower() for word in words]
    split = lower.index("moves") if "moves" in lower else len(words)
    if lower[:split] == ["startpos"]:
        now = fen.parse(fen.START)
    elif lower[:1] == ["fen"]:
        now = fen.parse(" ".join(words[1:split]))
    else:
        raise InputError("expected 'position startpos' or 'position fen FEN', then 'moves ...'")
    start, board = now, Board(now.board, now.player)
    moves: list[str] = []
    for number, text in enumerate(lower[split + 1 :], 1):
        try:
            move = read_move(board, text)
        except InputError as error:
            raise InputError(f"move {number}: {error}; ranks run from 0 to 9") from None
        if captured := board.push(*move):
            start, moves = now, []  # from before the capture, since agents see the last move
        moves.append(iccs(*move))
        quiet_plies, move_number = now.quiet_plies + 1, now.move_number + now.player
        now = fen.Position(
            tuple(board.points), board.player, 0 if captured else quiet_plies, move_number
        )
    return GuiPosition(fen.write(start), tuple(moves), board)


def parse_go(words: Sequence[str], player: int, milliseconds: bool) -> Limits:
    """Reads what follows `go`. `milliseconds` is UCCI's `usemillisec`; UCI always uses them."""
    words = [word.lower() for word in words]
    given = {}
    for name, value in itertools.pairwise([*words, ""]):
        if name in _NUMERIC and value != "infinite":
            if not re.fullmatch(r"-?[0-9]{1,18}(\.[0-9]+)?", value):
                raise InputError(f"{name} needs a number, not {value!r}")
            given[name] = max(float(value), 0)
    limits = Limits(
        nodes=given.get("nodes", math.inf),
        depth=given.get("depth", math.inf),
        hold="infinite" in words or "ponder" in words,
        moves=tuple(word for word in words if re.fullmatch("([a-i][0-9]){2}", word)),
    )
    side = "wb"[player]
    if "movetime" in given:
        allowed = 0.9 * given["movetime"] / 1000 - _OVERHEAD
        return limits._replace(aim=allowed, deadline=allowed, last_moment=allowed)
    if "time" in given:
        clock, increment, unit = given["time"], given.get("increment", 0), 1000**milliseconds
    elif f"{side}time" in given:
        clock, increment, unit = given[f"{side}time"], given.get(f"{side}inc", 0), 1000
    else:
        return limits
    last_moment = _MOST_OF_CLOCK * clock / unit - _OVERHEAD
    aim = (clock / (given.get("movestogo") or _MOVES_LEFT) + increment) / unit
    return limits._replace(
        aim=min(aim, last_moment), deadline=min(3 * aim, last_moment), last_moment=last_moment
    )
