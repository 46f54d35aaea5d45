"""Profit Sharing (Grefenstette, 1988): a rewarded episode reinforces its own choices.

In a table, each choice adds its credit to a weight, and play draws in proportion to the weights.
That policy is the one that maximises the credit-weighted likelihood of the rewarded choices, so
the network maximises the same.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from experiments.kimura.recurrent.memory import Memory, Moves
from experiments.kimura.recurrent.network import Network, of_choices
from plyzero.networks.interface import Variables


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

    def loss(self, network: Network, weights: Variables, target: Variables, moves: Moves) -> Array:
        logits = network.scores(weights, moves.board, moves.legal, moves.choices)
        likelihood = of_choices(jax.nn.log_softmax(logits), moves.choices).sum(axis=1)
        return -jnp.mean(credit(moves.reward, moves.moves_left, self.decay) * likelihood)

    def next_target(self, target: Variables, weights: Variables, updates: Array) -> Variables:
        """There is no target network."""
        return target
