"""Asking one process of an outside UCCI or UCI engine for its moves."""

import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from envs_jax.inputs import InputError
from envs_jax.xiangqi import Xiangqi
from envs_jax.xiangqi.state import XiangqiState
from plyzero.xiangqi.players.process import NoAnswerError, Process, ProcessError

# Seconds after which an engine that ignores `ucci` is greeted with `uci`.
_UCCI_PATIENCE = 10.0
# Loading weights or compiling may take this many times `timeout`.
_START_UP_FACTOR = 4
_UCCI_RESETS = ("newgame", "clear_hash")
# Red's only move is e0f0, so the answer shows how the engine numbers ranks.
_RANK_PROBE = "3k5/9/9/9/9/9/9/9/r8/4K4 w - - 0 1"


class Settings(NamedTuple):
    """The options of `EngineAgent`, once they are checked."""

    command: str
    arguments: list[str]
    limit: str  # nodes, depth or movetime
    amount: int
    margin: int
    timeout: float
    protocol: str
    options: dict[str, str]  # by `fold`


class Answer(NamedTuple):
    """A move, and what the engine spent on it."""

    action: int
    nodes: int
    seconds: float


class Engine:
    """Starts its process when it is first asked for a move."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._protocol = settings, settings.protocol
        self._process: Process | None = None
        self._offered: dict[str, str] = {}  # the engine's spelling of each option, by `fold`
        self._first_rank, self._milliseconds = 0, True

    def answers(self, env: Xiangqi, states: Sequence[XiangqiState]) -> list[Answer]:
        """A move for each position. Raises ProcessError if the engine fails."""
        process = self._process or self._start()
        return [self._answer(process, env, state) for state in states]

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None

    def _start(self) -> Process:
        timeout = self._settings.timeout
        if self._protocol == "auto":
            try:
                return self._set_up(*self._greet("ucci", min(timeout, _UCCI_PATIENCE)))
            except _NotGreetedError:
                self.close()
        return self._set_up(*self._greet(self._protocol.replace("auto", "uci"), timeout))

    def _greet(self, protocol: str, seconds: float) -> tuple[Process, list[list[str]]]:
        process = self._process = Process(self._settings.arguments)
        # An engine that knows only UCI answers the second line, which saves waiting.
        process.send(protocol, *["isready"] * (protocol == "ucci"))
        try:
            lines = list(process.read_until(f"{protocol}ok", "readyok", seconds=seconds))
        except ProcessError as error:
            raise _NotGreetedError(*error.args) from None
        if lines[-1][0] == "readyok":
            raise _NotGreetedError(f"does not speak {protocol.upper()}")
        self._protocol = protocol
        if protocol == "ucci":
            self._await_ready(process)
        return process, lines

    def _set_up(self, process: Process, greeting: list[list[str]]) -> Process:
        lines = [" ".join(words) for words in greeting]
        offers = (re.match(r"option (?:name )?(.+?) type ", line) for line in lines)
        self._offered = {fold(offer[1]): offer[1] for offer in offers if offer}
        wanted = {"uci_variant": "xiangqi"} if self._protocol == "uci" else {"usemillisec": "true"}
        wanted = {name: value for name, value in wanted.items() if name in self._offered}
        for name, value in (wanted | self._settings.options).items():
            if name not in self._offered:
                raise InputError(f"the engine {self._settings.command!r} has no option {name!r}")
            process.send(self._set_option(name, value))
        # Fairy-Stockfish counts UCCI's time in milliseconds, and does not say so.
        fairy = any(line.startswith("id name Fairy-Stockfish") for line in lines)
        self._milliseconds = fairy or "usemillisec" in wanted
        process.send("isready")
        self._await_ready(process)
        if self._protocol == "uci":
            process.send(f"position fen {_RANK_PROBE}", "go depth 1")
            *_, answer = process.read_until(
                "bestmove", "nobestmove", seconds=self._settings.timeout
            )
            self._first_rank = int(answer[1:2] == ["e1f1"])
        return process

    def _await_ready(self, process: Process) -> None:
        for _ in process.read_until("readyok", seconds=_START_UP_FACTOR * self._settings.timeout):
            pass

    def _set_option(self, name: str, value: str = "") -> str:
        if self._protocol == "ucci":
            return f"setoption {self._offered[name]} {value}".strip()
        return f"setoption name {self._offered[name]}" + (f" value {value}" if value else "")

    def _forget(self, process: Process) -> None:
        """Clears the engine's tables, so that a move does not depend on the other games."""
        if self._protocol == "uci":
            process.send("ucinewgame")
        else:
            process.send(*(self._set_option(n) for n in self._offered if n in _UCCI_RESETS))
        process.send("isready")
        self._await_ready(process)

    def _answer(self, process: Process, env: Xiangqi, state: XiangqiState) -> Answer:
        self._forget(process)
        start, moves = env.history(state)
        played = ["moves", *(_shift_ranks(m, self._first_rank) for m in moves)] if moves else []
        process.send(" ".join(["position fen", start, *played]))
        answer, nodes, seconds = self._think(process)
        move = _shift_ranks(env.normalize_move(" ".join(answer[1:2])), -self._first_rank)
        actions = env.whole_moves(state).get(move)
        if actions is None:
            gave_up = answer[0] == "nobestmove" or move in ("", "(none)")
            fault = "gave no move" if gave_up else f"played the illegal move {answer[1][:20]!r}"
            raise ProcessError(f"{fault} in {env.dump(state)}")
        return Answer(actions[0], nodes, seconds)

    def _think(self, process: Process) -> tuple[list[str], int, float]:
        """Returns the words of the engine's answer, and its nodes and seconds."""
        limit, amount = self._settings.limit, self._settings.amount
        go, seconds = f"go {limit} {amount}", self._settings.timeout
        if timed := limit == "movetime":
            milliseconds = amount
            if self._protocol == "ucci":
                # UCCI has no time a move, but one move left on the clock is the same.
                clock = milliseconds if self._milliseconds else -(-milliseconds // 1000)
                go = f"go time {clock} movestogo 1"
                milliseconds = clock if self._milliseconds else 1000 * clock
            seconds = (milliseconds + self._settings.margin) / 1000
        started, nodes = time.monotonic(), 0
        process.send(go)
        try:
            for words in process.read_until("bestmove", "nobestmove", seconds=seconds):
                if count := re.match(r"info (?:.* )?nodes ([0-9]{1,18})", " ".join(words)):
                    nodes = int(count[1])
        except NoAnswerError:
            if timed:
                raise ProcessError(f"lost on time: it sent no move within {seconds:g} s") from None
            raise
        return words, nodes, time.monotonic() - started


class _NotGreetedError(ProcessError):
    """The engine did not accept the greeting, so it may speak the other protocol."""


def fold(name: str) -> str:
    """Engines write `Skill Level` under UCI and `Skill_Level` under UCCI."""
    return "_".join(name.lower().split())


def _shift_ranks(move: str, by: int) -> str:
    return re.sub("[0-9]{1,2}", lambda rank: str(int(rank[0]) + by), move)
