"""Makes any agent choose a move within a time limit.

A compiled search cannot be interrupted. So a searching agent gets a ladder of simulation counts,
each compiled and timed in advance, and climbs as far as the time allows.
"""

import dataclasses
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np

from envs_jax.moves import take
from envs_jax.xiangqi import Xiangqi
from envs_jax.xiangqi.rules import MOVE_LIMIT
from envs_jax.xiangqi.state import XiangqiState
from plyzero.agents.base import Agent, AgentError
from plyzero.agents.batching import split_keys
from plyzero.agents.searching import SearchingAgent
from plyzero.search.outline import Branch
from plyzero.xiangqi.gui.mates import plies_to_mate
from plyzero.xiangqi.gui.parsing import GuiPosition, Limits, parse_position

# Wide steps, because each rung costs a compilation before `readyok`.
_RUNG_RATIO = 8
_LEAST_SIMS = 64
# Rungs below that are added only until the lowest takes less than this many seconds.
_QUICK = 0.1
# An agent that cannot be told of a ban is asked this often for another move.
_TRIES = 20
# Of the expected line, this many plies are shown.
_LONGEST_LINE = 12
# UCCI counts a horse or cannon as 100. A value is the tanh of a lead in rooks.
_ROOK_SCORE = 200
# Positions in which to look for a mate after a move, and more where the score is a rook or so.
_MATE_POSITIONS, _MATE_POSITIONS_IF_DECIDED, _DECIDED = 1000, 10_000, 150
# Under a clock it takes no more than this many for each second left, which is a small part of it.
_MATE_POSITIONS_A_SECOND = 2000


class Choice(NamedTuple):
    line: tuple[str, ...]  # the move, and those expected after it
    depth: int  # the rung, from 1
    nodes: int
    score: int | None  # for the mover
    mate: int | None = None  # plies to a proved mate, from this move: odd if the mover gives it

    @property
    def move(self) -> str:
        return self.line[0]


@dataclasses.dataclass
class _Rung:
    agent: Agent
    seconds: float


class Thinker:
    """Starts compiling at once, on a thread of its own."""

    def __init__(self, env: Xiangqi, agent: Agent, seed: int = 0) -> None:
        self.name = agent.name
        self._env, self._agent = env, agent
        self._rng = np.random.default_rng(abs(seed))
        self._rungs: list[_Rung] = []  # those that are compiled, by rising budget
        self._first_rung_ready, self._closed = threading.Event(), threading.Event()
        # Searches may share an agent, but one that drives a process answers one question at a time.
        self._asking = threading.Lock()
        self._failure: Exception | None = None
        self._warm_up_thread = threading.Thread(target=self._warm_up, name="warm-up")
        self._warm_up_thread.start()

    def wait_until_ready(self) -> None:
        """Returns when all is compiled, or raises what went wrong."""
        self._warm_up_thread.join()
        if self._failure:
            raise self._failure

    def forget(self) -> None:
        """Drops what the searches have kept of the game."""
        for rung in list(self._rungs):
            if isinstance(rung.agent, SearchingAgent):
                rung.agent.close()

    def close(self) -> None:
        self._closed.set()
        self._warm_up_thread.join()
        with self._asking:
            self._agent.close()

    def choices(
        self,
        game: GuiPosition,
        allowed: Sequence[str],
        limits: Limits,
        seconds_left: Callable[[], float],
    ) -> Iterator[Choice]:
        """Yields a quick choice among the allowed moves, then the best that there is time for."""
        self._first_rung_ready.wait()
        if limits.aim == math.inf and seconds_left() > 0:
            self._warm_up_thread.join()  # with no clock, the answer must not depend on timing
        if self._failure:
            raise self._failure
        if self._closed.is_set():
            return
        state, rungs = self._state(game), list(self._rungs)
        for choice in self._choose(rungs[0].agent, 1, state, allowed):
            yield _with_mate(choice, game, seconds_left())
        for depth, rung in reversed(list(enumerate(rungs[1:], 2))):
            if depth > limits.depth or _sims(rung.agent) > limits.nodes:
                continue
            if rung.seconds < seconds_left():
                started = time.monotonic()
                for choice in self._choose(rung.agent, depth, state, allowed):
                    rung.seconds = (rung.seconds + time.monotonic() - started) / 2
                    yield _with_mate(choice, game, seconds_left())
                return
            # Forget a slow spell of the machine, or this rung would never be timed again.
            rung.seconds *= 0.99

    def _warm_up(self) -> None:
        try:
            state = self._state(parse_position(["startpos", "moves", "h2e2", "h9g7"]))
            for agent in _ladder(self._agent):
                if self._closed.is_set():
                    return
                self._rungs.append(self._compile(agent, state))
                self._first_rung_ready.set()
            while self._rungs[0].seconds > _QUICK and not self._closed.is_set():
                if (lower := _lower(self._rungs[0].agent, least=1)) is None:
                    return
                self._rungs.insert(0, self._compile(lower, state))
        except Exception as error:
            self._failure = error
        finally:
            self._first_rung_ready.set()

    def _compile(self, agent: Agent, state: XiangqiState) -> _Rung:
        # The first run compiles. A second gives the time, unless that would take long.
        higher = self._rungs and _sims(agent) > _sims(self._rungs[-1].agent)
        for _ in range(1 if higher and self._rungs[-1].seconds > 0.5 else 2):
            started = time.monotonic()
            list(self._choose(agent, 1, state, self._env.moves(state)))
        return _Rung(agent, time.monotonic() - started)

    def _state(self, game: GuiPosition) -> XiangqiState:
        state = _played_on(self._env.load(game.fen))
        for move in game.moves:
            state = _played_on(self._env.play(state, move))
        return state

    def _choose(
        self, agent: Agent, depth: int, state: XiangqiState, allowed: Sequence[str]
    ) -> Iterator[Choice]:
        """Yields the agent's choice, unless it insists on a banned move."""
        env = self._env
        states = jax.tree.map(lambda leaf: leaf[None], state)
        legal = {action: move for move, (action,) in env.whole_moves(state).items()}
        moves = {action: move for action, move in legal.items() if move in allowed}
        if isinstance(agent, SearchingAgent):
            mask = np.isin(np.arange(env.num_actions), list(moves))
            keys = split_keys(self._key(), 1)
            (found,) = agent.outline(env, states, keys, mask[None], depth=1, keep=True)
            score = round(_ROOK_SCORE * math.atanh(np.clip(found.result.value, -0.999, 0.999)))
            line = self._as_text(state, found.line[:_LONGEST_LINE])
            yield Choice(line, depth, agent.sims, score, _proved_mate(found.line[0]))
            return
        for _ in range(_TRIES):
            with self._asking:
                if self._closed.is_set():
                    return
                action = int(agent.act(env, states, self._key())[0])
            if action not in legal:
                raise AgentError(f"{agent.name} chose the illegal action {action}")
            if action in moves:
                yield Choice((moves[action],), depth, 0, None)
                return

    def _as_text(self, state: XiangqiState, line: Sequence[Branch]) -> tuple[str, ...]:
        moves = []
        for branch in line:
            moves.append(self._env.move_text(state, [branch.action]))
            state = take(self._env, state, [branch.action], None)
        return tuple(moves)

    def _key(self) -> jax.Array:
        return jax.random.key(int(self._rng.integers(2**31)))


def _proved_mate(branch: Branch) -> int | None:
    """The plies of a proof that ends with the winner's move, as a mate does."""
    plies = branch.proof_length
    return plies if plies and branch.value == (1 if plies % 2 else -1) else None


def _with_mate(choice: Choice, game: GuiPosition, seconds_left: float) -> Choice:
    """Looks for a mate that the search has not proved. Most rules prove nothing."""
    if choice.score is None or choice.mate:
        return choice
    most = _MATE_POSITIONS_IF_DECIDED if abs(choice.score) >= _DECIDED else _MATE_POSITIONS
    positions = int(min(most, _MATE_POSITIONS_A_SECOND * max(seconds_left, 0)))
    return choice._replace(mate=plies_to_mate(game.board, choice.move, positions))


def _sims(agent: Agent) -> int:
    return agent.sims if isinstance(agent, SearchingAgent) else 0


def _lower(agent: Agent, least: int) -> Agent | None:
    """Returns the agent one rung down, if that has at least `least` simulations."""
    if isinstance(agent, SearchingAgent) and agent.sims // _RUNG_RATIO >= least:
        return agent.with_sims(agent.sims // _RUNG_RATIO)
    return None


def _ladder(agent: Agent) -> list[Agent]:
    """Returns the agent at rising budgets, up to its own."""
    lower = _lower(agent, _LEAST_SIMS)
    return [*(_ladder(lower) if lower else []), agent]


def _played_on(state: XiangqiState) -> XiangqiState:
    """Overrules a repetition or a draw, since the GUI is the referee. The history stays."""
    state = jax.device_get(state)
    return state.replace(
        terminated=np.zeros_like(state.terminated),
        rewards=np.zeros_like(state.rewards),
        counted_plies=np.asarray(state.counted_plies % MOVE_LIMIT, state.counted_plies.dtype),
    )
