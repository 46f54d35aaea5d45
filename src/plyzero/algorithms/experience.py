"""What passes between an algorithm and the runner, from a decision to a batch.

In the shapes, T counts the decisions of a step, B the games or positions, K the slots for legal
actions, and P the players.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax import Actions, Observation, State
from plyzero.search.slots import ILLEGAL, pick

#: What an algorithm keeps of each position, by name: arrays, or trees of them such as states.
Targets = Mapping[str, Array]


class Decision(NamedTuple):
    """A choice in each of B games."""

    action: Array  # int32[B]
    probability: Array  # [B]: the chance that this action had
    found: Any = None  # any arrays [B, ...] that `Algorithm.targets` will need
    evaluations: Array | None = None  # [B]: passes through the network, if not one each


class Trajectory(NamedTuple):
    """A step of self-play, as [T, B] decisions. A game that ends gives its place to a new one."""

    state: State
    action: Array  # int32[T, B]
    slot: Array  # int32[T, B]: the action's place among the K of a prediction or a batch
    probability: Array  # [T, B]
    found: Any  # `Decision.found`
    after: State  # where the decision led. It holds the rewards, and whether the game ended.
    outcome: Array  # [T, B, P]: all that is paid from here to the end of the game, so far
    finished: Array  # bool[T, B]: the game has ended, so its outcome is whole

    @property
    def player(self) -> Array:
        """int32[T, B]: who decided."""
        return self.state.current_player

    @property
    def rewards(self) -> Array:
        """[T, B, P]: what the decision paid each player."""
        return self.after.rewards

    @property
    def terminated(self) -> Array:
        """bool[T, B]: the decision ended its game."""
        return self.after.terminated


class Recorded(NamedTuple):
    """B positions from recorded games."""

    state: State
    action: np.ndarray  # int32[B]: the decision that was taken
    weight: np.ndarray  # [B]: how much to imitate it
    outcome: np.ndarray  # [B, P]: the game's result, or the record's own estimate of it
    auxiliary: np.ndarray  # [B, N]: the mover's `Env.auxiliary_targets` to come

    @property
    def value(self) -> Array:
        """[B]: the outcome for the mover."""
        return of_mover(self.outcome, self.state)


class Sample(NamedTuple):
    """Positions in the replay buffer. The runner adds to `outcome` as their games go on."""

    state: State
    targets: Targets
    outcome: Array  # [..., P]
    finished: Array  # bool[...]
    running: Array  # bool[...]: the runner is still playing this position's game


class Batch(NamedTuple):
    """B positions to learn from, each under a random symmetry of the game.

    The algorithm's targets are attributes too, such as AlphaZero's `batch.policy`. A slot keeps its
    targets when its action is flipped or turned.
    """

    state: State
    observation: Observation
    actions: Actions  # [B, K]
    legal: Array  # bool[B, K]
    outcome: Array  # [B]: all that the mover is paid from here on
    finished: Array  # bool[B]: the game has ended, so `outcome` is whole
    targets: Targets

    def __getattr__(self, name: str) -> Array:
        if name not in self.targets:
            kept = ", ".join(self.targets) or "none"
            raise AttributeError(f"a batch has no {name!r}; the algorithm's targets are {kept}")
        return self.targets[name]

    def log_policy(self, logits: Array) -> Array:
        """[B, K]: log-probabilities over the legal slots. The others' are low, but finite."""
        chex.assert_equal_shape([logits, self.legal])
        return jax.nn.log_softmax(jnp.where(self.legal, logits, ILLEGAL))


def of_mover(by_player: chex.Array, states: State) -> Array:
    """Takes the mover's entry of [..., P]."""
    return pick(by_player, states.current_player)
