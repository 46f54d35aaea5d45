"""What every player has in common."""

import abc

import numpy as np
from jax import Array
from jax.tree_util import Partial

from envs_jax import Env, State


class AgentError(RuntimeError):
    """An agent hung, died or chose an illegal action. The message names it."""


class Agent(abc.ABC):
    """A player of many games at once. Nothing tells it which game is which."""

    name: str = "agent"

    @abc.abstractmethod
    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        """Returns int32[B], a legal action for each of B unfinished games. B may vary by call."""

    def compiled(self, env: Env) -> Partial | None:
        """This player as a pure `(env, B states, B keys) -> int32[B]` for jit, if it can be one."""
        return None

    def close(self) -> None:  # noqa: B027
        """Releases anything held, such as an outside process. The agent may be used again."""
