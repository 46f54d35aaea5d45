"""What an agent's moves cost."""

import functools
import time

import jax
import numpy as np
from jax import Array

from envs_jax import Env, State
from plyzero import Agent
from plyzero.agents.batching import in_batches, size_of


class Timed(Agent):
    """Adds up an agent's CPU time and its whole moves, but for the calls that may have compiled."""

    def __init__(self, agent: Agent) -> None:
        self.name, self._agent = agent.name, agent
        self._warm, self._seconds, self._moves = False, 0.0, 0  # Numba compiles in the first call.

    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        jax.monitoring.register_event_duration_secs_listener(self._notice)
        started = time.process_time()
        try:
            actions = self._agent.act(env, states, key)
        finally:
            jax.monitoring.unregister_event_duration_listener(self._notice)
        if self._warm:
            self._seconds += time.process_time() - started
            going_on = in_batches(functools.partial(_mid_move, env), 32, states)
            self._moves += size_of(states) - int(going_on.sum())
        self._warm = True
        return actions

    def close(self) -> None:
        self._agent.close()

    def milliseconds_a_move(self) -> float | None:
        return round(1000 * self._seconds / self._moves, 2) if self._moves else None

    def _notice(self, event: str, duration_secs: float, **details: str | int) -> None:
        if event.endswith("backend_compile_duration"):
            self._warm = False


_mid_move = jax.jit(jax.vmap(lambda env, state: env.mid_move(state), (None, 0)))
