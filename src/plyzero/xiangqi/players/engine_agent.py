"""An outside UCCI or UCI engine as a player in the arena."""

import itertools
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
from plyzero.runtime import parallel
from plyzero.xiangqi.players.engine import Engine, Settings, fold
from plyzero.xiangqi.players.process import ProcessError, find_command

DEFAULT_NODES = 10_000
# Each process has its own tables and weights, so a large machine gets no more than this unasked.
_MOST_PROCESSES = 8
# Whoever sets one of these has sized a single process to the machine.
_SIZES = {"threads", "hash", "hashsize"}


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
      processes: How many copies share the games, at most one a core. The default is up to 8, or 1
        with `movetime`, `Threads` or `Hash`.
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
        processes: int | None = None,
    ) -> None:
        self.command = str(command).lower() if isinstance(command, bool) else str(command)
        self.name = f"engine:command={self.command}"
        given = {"nodes": nodes, "depth": depth, "movetime": movetime}
        limits = [(name, value) for name, value in given.items() if value is not None]
        if len(limits) > 1:
            raise InputError("engine: give only one of nodes, depth and movetime")
        limit, amount = limits[0] if limits else ("nodes", DEFAULT_NODES)
        settings = Settings(
            self.command,
            find_command(self.command),
            limit,
            checked(amount, Annotated[int, Range(1, 2**31)], f"engine: {limit}"),
            checked(margin, Annotated[int, Range(0, 2**31)], "engine: margin"),
            checked(timeout, Annotated[float, Range(0.01, 1e6)], "engine: timeout"),
            checked(protocol, Literal["auto", "ucci", "uci"], "engine: protocol"),
            _parse_options(str(options)),
        )
        if processes is None:
            alone = limit == "movetime" or _SIZES & settings.options.keys()
            processes = 1 if alone else min(parallel.threads(), _MOST_PROCESSES)
        count = checked(processes, Annotated[int, Range(1, 256)], "engine: processes")
        self._engines = [Engine(settings) for _ in range(count)]
        #: Totals so far. The nodes are those that the engine reported.
        self.moves_played = self.nodes_searched = 0
        #: The longest wait for a move so far, in seconds.
        self.slowest_move = 0.0

    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        if not isinstance(env, Xiangqi):
            raise InputError(f"an engine plays xiangqi, not {env.family}")
        games, count = cast(XiangqiState, jax.device_get(states)), size_of(states)
        engines = self._engines[: min(count, parallel.threads())]
        shares = [
            [take(games, n) for n in share] for share in np.array_split(range(count), len(engines))
        ]
        try:
            found = parallel.on_every_core(lambda e, own: e.answers(env, own), engines, shares)
        except BaseException as error:
            self.close()  # a late answer must not be taken for the next one
            if isinstance(error, ProcessError):
                raise AgentError(f"the engine {self.command!r} {error}") from None
            raise
        actions, nodes, seconds = zip(*itertools.chain(*found), strict=True)
        self.moves_played += count
        self.nodes_searched += sum(nodes)
        self.slowest_move = max(self.slowest_move, *seconds)
        return np.array(actions, np.int32)

    def close(self) -> None:
        for engine in self._engines:
            engine.close()


def _parse_options(text: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in text.split(";") if pair.strip())
    return {fold(name): " ".join(value.split()) for name, _, value in pairs}
