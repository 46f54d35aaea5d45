"""A searching agent whose worlds come from the learned belief."""

from typing import Any

import numpy as np
from jax import Array

from envs_jax import Env, State
from envs_jax.inputs import PathLike
from envs_jax.yuxi import Yuxi
from plyzero.agents import pretrained
from plyzero.agents.base import Agent
from plyzero.agents.searching import load_agent
from plyzero.common.options import override
from plyzero.search import SearchConfig
from plyzero.yuxi.players import belief


class Believer(Agent):
    """Predicts the enemy's hand and deck, even where that deck is in no deck file.

    Args:
      agent: A run, an agent file or `pretrained`.
      **options: Fields of `SearchConfig`.
    """

    name = "believer"

    def __init__(self, agent: PathLike = pretrained.NAME, **options: Any) -> None:
        override(SearchConfig(), options, self.name)
        self._source, self._options = str(agent), options
        self._ready: tuple[Env, Env, Agent] | None = None

    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        assert isinstance(env, Yuxi)
        if self._ready is None or self._ready[0] is not env:
            self._ready = env, belief.believing(env), load_agent(self._source, env, **self._options)
        _, imagined, agent = self._ready
        return agent.act(imagined, states, key)
