"""Any game as a PettingZoo environment, in which the players take turns one decision at a time."""

import math
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array
from pettingzoo import AECEnv

from envs_jax.core import Env, State
from envs_jax.inputs import InputError


class PettingZooGame(AECEnv):
    """`game` is the JAX environment, and `position` its present state."""

    metadata: ClassVar[dict[str, Any]] = {
        "name": "plyzero",
        "render_modes": ["svg"],
        "is_parallelizable": False,
    }

    def __init__(self, game: Env, render_mode: str | None = None) -> None:
        super().__init__()
        if render_mode not in (None, "svg"):
            raise InputError(f"render_mode should be 'svg' or None, not {render_mode!r}")
        self.game, self.render_mode = game, render_mode
        self.possible_agents = [f"player_{seat}" for seat in range(game.num_players)]
        parts = jax.eval_shape(lambda: game.observe(game.init(jax.random.key(0))))._asdict()
        #: The parts that lie end to end in an observation.
        self.observation_shapes = {name: x.shape for name, x in parts.items() if x is not None}
        size, most = sum(map(math.prod, self.observation_shapes.values())), np.finfo("f").max
        self.action_spaces = {a: spaces.Discrete(game.num_actions) for a in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=spaces.Box(-most, most, (size,), np.float32),
                action_mask=spaces.Box(0, 1, (game.num_actions,), np.int8),
            )
            for agent in self.possible_agents
        }
        self._rng = np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self._enter(*_start(self.game, self._seed()))

    def step(self, action: int | None) -> None:
        """Raises ValueError on an illegal action, and changes nothing."""
        mover = self.agent_selection
        if self.terminations[mover]:
            self._was_dead_step(action)
            return
        if action is None or not (0 <= action < len(self._legal) and self._legal[action]):
            raise InputError(f"{action} is not a legal action of {mover}; see its action_mask")
        self._cumulative_rewards[mover] = 0.0
        self._enter(*_step(self.game, self.position, int(action), self._seed()))
        self._accumulate_rewards()

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        player = self.possible_agents.index(agent)
        # The mover's mask would show another player which cards the mover holds.
        mask = self._legal & (player == self.position.current_player)
        seen = np.array(_observe(self.game, self.position, player), np.float32)
        return {"observation": seen, "action_mask": mask.astype(np.int8)}

    def render(self) -> str:
        """The mover's view, as SVG."""
        return self.game.render(self.position)

    def close(self) -> None:
        """Nothing is held."""

    def _enter(self, position: State, legal: Array) -> None:
        self.position, self._legal = jax.device_get((position, legal))
        self.agent_selection = self.possible_agents[int(self.position.current_player)]
        self.rewards = dict(zip(self.agents, self.position.rewards.tolist(), strict=True))
        self.terminations = dict.fromkeys(self.agents, bool(self.position.terminated))

    def _seed(self) -> int:
        return int(self._rng.integers(2**31))


@jax.jit
def _start(game: Env, seed: int) -> tuple[State, Array]:
    state = game.init(jax.random.key(seed))
    return state, game.legal_action_mask(state)


@jax.jit
def _step(game: Env, state: State, action: int, seed: int) -> tuple[State, Array]:
    state = game.step(state, action, jax.random.key(seed))
    return state, game.legal_action_mask(state)


@jax.jit
def _observe(game: Env, state: State, player: int) -> Array:
    return jnp.concatenate([x.ravel() for x in game.observe(state, player) if x is not None])
