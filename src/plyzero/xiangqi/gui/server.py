"""The engine's side of UCCI and UCI. Ranks run from 0 to 9 in both."""

import re
import sys
import threading
from collections.abc import Iterable
from typing import TextIO

from envs_jax.inputs import InputError
from envs_jax.xiangqi.notation import ICCS, iccs
from plyzero.xiangqi.gui.parsing import GuiPosition, Limits, parse_go, parse_position
from plyzero.xiangqi.gui.thinker import Choice, Thinker
from plyzero.xiangqi.gui.turn import Turn

_PART_OF_POSITION = re.compile(
    rf"position\S*|fen|startpos|moves|(?:[^/]+/){{9}}.*|{ICCS}", re.IGNORECASE
)
# UCCI has no word for a mate. Its engines give this score, less the plies to go.
_UCCI_MATE = 10_000


class Server:
    """Answers a GUI's lines. The greeting chooses the protocol."""

    def __init__(self, thinker: Thinker, replies: TextIO) -> None:
        self._thinker, self._replies = thinker, replies
        self._writing = threading.Lock()
        self._ucci, self._milliseconds = True, False
        self._game: GuiPosition | None = parse_position(
            ["startpos"]
        )  # None after a refused position
        self._banned: set[str] = set()
        self._turn: Turn | None = None

    def serve(self, lines: Iterable[str]) -> None:
        """Returns after `quit`, or when the input has ended and the last `go` is answered."""
        try:
            for line in lines:
                command, *words = line.lstrip("\ufeff").split() or [""]
                if command.lower() == "quit":
                    self._stop()
                    if self._ucci:
                        self._say("bye")
                    return
                self._obey(command.lower(), words)
            self._finish()
        finally:
            self._stop()

    def _obey(self, command: str, words: list[str]) -> None:
        match command:
            case "ucci" | "uci":
                self._greet(command)
            case "isready":
                self._thinker.wait_until_ready()
                self._say("readyok")
            case "setoption":
                self._set_option([w.lower() for w in words if w.lower() not in ("name", "value")])
            case "position":
                self._set_position(words)
            case "fen" | "startpos":  # the UCI-Cyclone dialect
                self._set_position([command, *words])
            case "banmoves":
                self._banned |= {word.lower().replace("-", "") for word in words}
            case "go":
                self._go(words)
            case "stop":
                self._stop()
            case "ponderhit" if self._turn:
                self._turn.ponder_hit()
            case "ucinewgame" | "newgame":
                self._thinker.forget()
            case "" | "ponderhit" | "debug" | "register" | "probe":
                pass
            case _ if any(map(_PART_OF_POSITION.fullmatch, [command, *words])):
                self._refuse_position(f"unknown command {command[:40]!r}")
            case _:
                self._complain(f"unknown command {command[:40]!r}")

    def _greet(self, protocol: str) -> None:
        self._ucci = protocol == "ucci"
        self._say(f"id name plyzero {self._thinker.name}")
        self._say("id author the plyzero developers")
        if self._ucci:
            self._say("option usemillisec type check default false")
        self._say(f"{protocol}ok")

    def _set_option(self, words: list[str]) -> None:
        if words[:1] == ["usemillisec"]:
            self._milliseconds = words[1:2] not in (["false"], ["off"], ["0"])

    def _set_position(self, words: list[str]) -> None:
        self._banned = set()
        try:
            self._game = parse_position(words)
        except InputError as error:
            self._refuse_position(str(error))

    def _refuse_position(self, reason: str) -> None:
        """A move for some other position would be worse than none."""
        self._game = None
        self._complain(f"position refused: {reason}")

    def _go(self, words: list[str]) -> None:
        self._finish()
        if self._game is None:
            self._complain("the last position was refused")
            self._answer("")
            return
        try:
            limits = parse_go(words, self._game.board.player, self._milliseconds)
        except InputError as error:
            self._complain(f"go: {error}; searching to depth 1")
            limits = Limits(depth=1)
        legal = [iccs(*move) for move in self._game.board.legal_moves()]
        allowed = [move for move in legal if move in (limits.moves or legal)]
        allowed = [move for move in allowed if move not in self._banned]
        self._turn = Turn(
            self._thinker, self._game, allowed, limits, self._inform, self._complain, self._answer
        )

    def _stop(self) -> None:
        if self._turn:
            self._turn.stop()

    def _finish(self) -> None:
        if self._turn:
            self._turn.finish()

    def _inform(self, choice: Choice, seconds: float) -> None:
        if choice.score is not None:
            self._say(
                f"info depth {choice.depth} score {self._score(choice)} "
                f"time {round(1000 * seconds)} nodes {choice.nodes} pv {' '.join(choice.line)}"
            )

    def _score(self, choice: Choice) -> str:
        if choice.mate is None:
            return str(choice.score) if self._ucci else f"cp {choice.score}"
        sign = 1 if choice.mate % 2 else -1
        if self._ucci:
            return str(sign * (_UCCI_MATE - choice.mate))
        return f"mate {sign * ((choice.mate + 1) // 2)}"

    def _answer(self, move: str) -> None:
        self._say(f"bestmove {move}" if move else "nobestmove" if self._ucci else "bestmove (none)")

    def _complain(self, problem: str) -> None:
        print(f"plyzero: {problem}", file=sys.stderr)
        self._say(f"info {'message' if self._ucci else 'string'} {problem}")

    def _say(self, line: str) -> None:
        # ASCII on one line, whatever an agent's path or an error holds.
        text = " ".join(line.split()).encode("ascii", "backslashreplace").decode()
        with self._writing:
            self._replies.write(text + "\n")
            self._replies.flush()
