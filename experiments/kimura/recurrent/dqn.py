"""Double DQN (van Hasselt et al., 2016, arXiv 1509.06461) over the three emissions of a move.

Its replay can favour rewarded episodes.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from experiments.kimura.recurrent.memory import Memory, Moves
from experiments.kimura.recurrent.network import Network, of_choices
from plyzero.networks.interface import Variables


def targets(
    moves: Moves, online: Array, lagged: Array, next_value: Array, discount: float
) -> Array:
    """float[B, 3]: what each emission's value should be, given two networks' [B, 3, TOKENS].

    The last emission earns the reward or the next position's value. An earlier one is worth the
    best emission after it. If that is the one that was made, it takes that one's target, so that
    a reward crosses a whole move in one update, not in three.
    """
    # No return lies outside 0 to 1. Without this bound some runs diverge.
    lagged, next_value = jnp.clip(lagged, 0, 1), jnp.clip(next_value, 0, 1)
    best = online.argmax(axis=-1)
    best_value, made_best = of_choices(lagged, best), best == moves.choices
    target = jnp.where(moves.moves_left == 0, moves.reward, discount * next_value)
    destination = jnp.where(made_best[:, 2], target, best_value[:, 2])
    origin = jnp.where(made_best[:, 1], destination, best_value[:, 1])
    return jnp.stack([origin, destination, target], axis=1)


class DQN(NamedTuple):
    """The method and its options, which are run-time arguments of the compiled step."""

    learning_rate: float
    updates: int  # after each round of episodes
    final_epsilon: float
    anneal: float  # the share of the budget over which epsilon falls from 1
    discount: float
    target_period: int  # in updates
    rewarded_share: float  # of each batch; 0 is plain uniform replay

    @property
    def temperature(self) -> float:
        return 0.0

    def draw(self, everything: Memory, rewarded: Memory, key: Array, count: int) -> Moves:
        capacity = everything.episodes.length.shape[1]
        favoured = (jnp.arange(count) < self.rewarded_share * count) & rewarded.added.any()
        # Each row is kept from only one of the two, so they can share a key.
        both = rewarded.draw(key, count, capacity), everything.draw(key, count, capacity)
        return jax.tree.map(lambda a, b: jax.vmap(jnp.where)(favoured, a, b), *both)

    def loss(self, network: Network, weights: Variables, target: Variables, moves: Moves) -> Array:
        online = network.scores(weights, moves.board, moves.legal, moves.choices)
        lagged = network.scores(target, moves.board, moves.legal, moves.choices)
        # No choice is fed back before the origin, so any will do. There are at most two origins,
        # too few for their maximum to need the double estimate.
        following = moves.next_board, moves.next_origins[:, None], moves.choices[:, :1]
        next_value = network.scores(target, *following).max(axis=(1, 2))
        wanted = targets(moves, online, lagged, next_value, self.discount)
        return optax.huber_loss(of_choices(online, moves.choices), wanted).mean()

    def next_target(self, target: Variables, weights: Variables, updates: Array) -> Variables:
        return optax.periodic_update(weights, target, updates, self.target_period)
