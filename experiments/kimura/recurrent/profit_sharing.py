"""Profit Sharing: a rewarded episode reinforces its own choices, with no bootstrapping.

In a table, each choice adds its credit to a weight, and play draws in proportion to the weights.
That policy is the one that maximises the credit-weighted likelihood of the rewarded choices, so
the network maximises the same.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from experiments.kimura.recurrent.memory import Memory, Moves
from experiments.kimura.recurrent.network import Network, Weights, of_choices


def credit(reward: Array, moves_left: Array, decay: float) -> Array:
    """A move's share of its episode's reward. Its three choices each get the whole of it."""
    return reward * decay**moves_left


class ProfitSharing(NamedTuple):
    """The method and its options, which are run-time arguments of the compiled step."""

    learning_rate: float
    updates: int  # after each round of episodes
    final_epsilon: float
    anneal: float  # the share of the budget over which epsilon falls from 1
    decay: float
    window: int  # the rewarded episodes of each map that still count

    @property
    def temperature(self) -> float:
        return 1.0

    def draw(self, everything: Memory, rewarded: Memory, key: Array, count: int) -> Moves:
        return rewarded.draw(key, count, self.window)

    def loss(self, network: Network, weights: Weights, target: Weights, moves: Moves) -> Array:
        scores: Callable[..., Any] = jax.vmap(network.apply, (None, 0, 0, 0))
        logits = scores(weights, moves.board, moves.legal, moves.choices)
        likelihood = of_choices(jax.nn.log_softmax(logits), moves.choices).sum(axis=1)
        return -jnp.mean(credit(moves.reward, moves.moves_left, self.decay) * likelihood)

    def next_target(self, target: Weights, weights: Weights, updates_made: Array) -> Weights:
        """There is no target network."""
        return target
