"""A searching agent whose worlds come from the learned belief."""

from typing import Any

import numpy as np
from jax import Array
from jax.tree_util import Partial

from envs_jax import Env, State
from envs_jax.inputs import PathLike
from envs_jax.yuxi import Yuxi
from plyzero.agents import pretrained
from plyzero.agents.base import Agent
from plyzero.agents.searching import NetworkAgent, load_agent
from plyzero.common.options import override
from plyzero.search import SearchConfig
from plyzero.yuxi.players import belief


class Believer(Agent):
    """Predicts the enemy's hand and deck, even where that deck is in no deck file.

    Args:
      agent: A run, an agent file or `pretrained`.
      **options: Fields of `SearchConfig`. Every rule takes its worlds from the belief.
    """

    name = "believer"

    def __init__(self, agent: PathLike = pretrained.NAME, **options: Any) -> None:
        override(SearchConfig(), options, self.name)
        self._source, self._options = str(agent), options
        self._ready: tuple[Env, Env, NetworkAgent] | None = None

    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        believing, agent = self._prepare(env)
        return agent.act(believing, states, key)

    def compiled(self, env: Env) -> Partial:
        believing, agent = self._prepare(env)
        return Partial(_act_in, agent.compiled(believing), believing)

    def _prepare(self, env: Env) -> tuple[Env, NetworkAgent]:
        """Returns the game whose worlds come from the belief, and the agent that searches it."""
        assert isinstance(env, Yuxi)
        if self._ready is None or self._ready[0] is not env:
            self._ready = env, belief.believing(env), load_agent(self._source, env, **self._options)
        return self._ready[1:]


def _act_in(act: Partial, believing: Env, env: Env, states: State, keys: Array) -> Array:
    return act(believing, states, keys)
