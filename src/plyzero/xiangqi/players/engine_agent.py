"""An outside UCCI or UCI engine as a player in the arena."""

import re
import time
from typing import Annotated, Literal, cast

import jax
import numpy as np
from jax import Array

from envs_jax import Env, State
from envs_jax.inputs import InputError
from envs_jax.xiangqi import Xiangqi
from envs_jax.xiangqi.state import XiangqiState
from plyzero.agents.base import Agent, AgentError
from plyzero.agents.batching import size_of, take
from plyzero.common.options import Range, checked
from plyzero.xiangqi.players.process import NoAnswerError, Process, ProcessError, find_command

DEFAULT_NODES = 10_000

# Seconds after which an engine that ignores `ucci` is greeted with `uci`.
_UCCI_PATIENCE = 10.0
# Loading weights or compiling may take this many times `timeout`.
_START_UP_FACTOR = 4
_UCCI_RESETS = ("newgame", "clear_hash")
# Red's only move is e0f0, so the answer shows how the engine numbers ranks.
_RANK_PROBE = "3k5/9/9/9/9/9/9/9/r8/4K4 w - - 0 1"


class EngineAgent(Agent):
    """Starts the engine when it is first asked for a move.

    Args:
      command: The program and its arguments. No shell runs it.
      nodes: Nodes a move. Give at most one of `nodes`, `depth` and `movetime`.
      depth: Plies a move.
      movetime: Milliseconds a move.
      margin: Milliseconds past `movetime` after which the engine has lost on time.
      timeout: Seconds after which a silent engine has hung.
      protocol: `ucci`, `uci`, or `auto` to try them in that order.
      options: The engine's own options, as `Skill Level=-10;Hash=1`.
    """

    def __init__(
        self,
        command: str = "fairy-stockfish",
        nodes: int | None = None,
        depth: int | None = None,
        movetime: int | None = None,
        margin: int = 1000,
        timeout: float = 30,
        protocol: str = "auto",
        options: str = "",
    ) -> None:
        self.command = str(command).lower() if isinstance(command, bool) else str(command)
        self.name = f"engine:command={self.command}"
        self._arguments = find_command(self.command)
        given = {"nodes": nodes, "depth": depth, "movetime": movetime}
        limits = [(name, value) for name, value in given.items() if value is not None]
        if len(limits) > 1:
            raise InputError("engine: give only one of nodes, depth and movetime")
        self._limit, amount = limits[0] if limits else ("nodes", DEFAULT_NODES)
        self._amount = checked(amount, Annotated[int, Range(1, 2**31)], f"engine: {self._limit}")
        self._margin = checked(margin, Annotated[int, Range(0, 2**31)], "engine: margin")
        self._timeout = checked(timeout, Annotated[float, Range(0.01, 1e6)], "engine: timeout")
        self._protocol = checked(protocol, Literal["auto", "ucci", "uci"], "engine: protocol")
        self._options = _parse_options(str(options))
        self._process: Process | None = None
        self._offered: dict[str, str] = {}  # the engine's spelling of each option, by `_fold`
        self._first_rank, self._milliseconds = 0, True
        #: Totals so far. The nodes are those that the engine reported.
        self.moves_played = self.nodes_searched = 0
        #: The longest wait for a move so far, in seconds.
        self.slowest_move = 0.0

    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        if not isinstance(env, Xiangqi):
            raise InputError(f"an engine plays xiangqi, not {env.family}")
        games = cast(XiangqiState, jax.device_get(states))
        try:
            process = self._process or self._start()
            actions = [self._action(process, env, take(games, n)) for n in range(size_of(games))]
        except BaseException as error:
            self.close()  # a late answer must not be taken for the next one
            if isinstance(error, ProcessError):
                raise AgentError(f"the engine {self.command!r} {error}") from None
            raise
        return np.array(actions, np.int32)

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None

    def _start(self) -> Process:
        if self._protocol == "auto":
            try:
                return self._set_up(*self._greet("ucci", min(self._timeout, _UCCI_PATIENCE)))
            except _NotGreetedError:
                self.close()
        return self._set_up(*self._greet(self._protocol.replace("auto", "uci"), self._timeout))

    def _greet(self, protocol: str, seconds: float) -> tuple[Process, list[list[str]]]:
        process = self._process = Process(self._arguments)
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
        self._offered = {_fold(offer[1]): offer[1] for offer in offers if offer}
        wanted = {"uci_variant": "xiangqi"} if self._protocol == "uci" else {"usemillisec": "true"}
        wanted = {name: value for name, value in wanted.items() if name in self._offered}
        for name, value in (wanted | self._options).items():
            if name not in self._offered:
                raise InputError(f"the engine {self.command!r} has no option {name!r}")
            process.send(self._set_option(name, value))
        # Fairy-Stockfish counts UCCI's time in milliseconds, and does not say so.
        fairy = any(line.startswith("id name Fairy-Stockfish") for line in lines)
        self._milliseconds = fairy or "usemillisec" in wanted
        process.send("isready")
        self._await_ready(process)
        if self._protocol == "uci":
            process.send(f"position fen {_RANK_PROBE}", "go depth 1")
            *_, answer = process.read_until("bestmove", "nobestmove", seconds=self._timeout)
            self._first_rank = int(answer[1:2] == ["e1f1"])
        return process

    def _await_ready(self, process: Process) -> None:
        for _ in process.read_until("readyok", seconds=_START_UP_FACTOR * self._timeout):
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

    def _action(self, process: Process, env: Xiangqi, state: XiangqiState) -> int:
        self._forget(process)
        start, moves = env.history(state)
        played = ["moves", *(_shift_ranks(m, self._first_rank) for m in moves)] if moves else []
        process.send(" ".join(["position fen", start, *played]))
        answer = self._think(process)
        move = _shift_ranks(env.normalize_move(" ".join(answer[1:2])), -self._first_rank)
        actions = env.whole_moves(state).get(move)
        if actions is None:
            gave_up = answer[0] == "nobestmove" or move in ("", "(none)")
            fault = "gave no move" if gave_up else f"played the illegal move {answer[1][:20]!r}"
            raise ProcessError(f"{fault} in {env.dump(state)}")
        return actions[0]

    def _think(self, process: Process) -> list[str]:
        """Returns the words of the engine's answer."""
        go, seconds, timed = f"go {self._limit} {self._amount}", self._timeout, False
        if self._limit == "movetime":
            milliseconds, timed = self._amount, True
            if self._protocol == "ucci":
                # UCCI has no time a move, but one move left on the clock is the same.
                clock = milliseconds if self._milliseconds else -(-milliseconds // 1000)
                go = f"go time {clock} movestogo 1"
                milliseconds = clock if self._milliseconds else 1000 * clock
            seconds = (milliseconds + self._margin) / 1000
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
        self.slowest_move = max(self.slowest_move, time.monotonic() - started)
        self.moves_played += 1
        self.nodes_searched += nodes
        return words


class _NotGreetedError(ProcessError):
    """The engine did not accept the greeting, so it may speak the other protocol."""


def _fold(name: str) -> str:
    """Engines write `Skill Level` under UCI and `Skill_Level` under UCCI."""
    return "_".join(name.lower().split())


def _parse_options(text: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in text.split(";") if pair.strip())
    return {_fold(name): " ".join(value.split()) for name, _, value in pairs}


def _shift_ranks(move: str, by: int) -> str:
    return re.sub("[0-9]{1,2}", lambda rank: str(int(rank[0]) + by), move)
