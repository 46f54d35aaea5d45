"""One agent at work for many games, whose positions it takes in batches."""

import asyncio
import secrets
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import jax
import numpy as np

from envs_jax import Env, State
from envs_jax.inputs import PathLike
from plyzero.agents import Agent, make_agent
from plyzero.agents.searching import SearchingAgent

# The one size that a search is compiled for. On a CPU it costs a lone player little.
_BATCH = 8
T = TypeVar("T")


class AgentWorker:
    """It has a thread of its own, so that a slow agent, or one that compiles, delays no other."""

    def __init__(self, spec: PathLike, env: Env) -> None:
        self._spec, self._env = spec, env
        self._agent: Agent | None = None
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[tuple[State, Future[int]]] = deque()

    async def act(self, state: State) -> int:
        """The agent's decision in one game."""
        answer: Future[int] = Future()
        self._waiting.append((state, answer))
        self._thread.submit(self._answer)
        return await asyncio.wrap_future(answer)

    async def call(self, function: Callable[[Agent], T]) -> T:
        """Gives the agent to a function, on the agent's thread."""
        return await asyncio.wrap_future(self._thread.submit(lambda: function(self._make_once())))

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        if self._agent is not None:
            self._agent.close()

    def _make_once(self) -> Agent:
        self._agent = self._agent or make_agent(self._spec, self._env)
        return self._agent

    def _answer(self) -> None:
        waiting = self._waiting
        batch = [waiting.popleft() for _ in range(min(len(waiting), _BATCH))]
        if not (batch := [job for job in batch if job[1].set_running_or_notify_cancel()]):
            return
        states, answers = zip(*batch, strict=True)
        try:
            if isinstance(agent := self._make_once(), SearchingAgent):
                states += states[-1:] * (_BATCH - len(states))
            stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *states)
            found = agent.act(self._env, stacked, jax.random.key(secrets.randbits(31)))
        except Exception as error:
            for answer in answers:
                answer.set_exception(error)
        else:
            for number, answer in enumerate(answers):
                answer.set_result(int(found[number]))
