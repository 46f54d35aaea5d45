"""Keeps each map's latest episodes, and draws moves from them."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from experiments.kimura.recurrent.episodes import Episode
from experiments.kimura.recurrent.game import FEATURES, HORIZON, TOKENS


class Moves(NamedTuple):
    """A batch of B moves to learn from."""

    board: Array  # bool[B, FEATURES]
    legal: Array  # bool[B, 3, TOKENS]
    choices: Array  # int32[B, 3]
    moves_left: Array  # int32[B]: 0 for an episode's last move
    reward: Array  # float32[B]: the episode's
    next_board: Array  # bool[B, FEATURES]
    next_origins: Array  # bool[B, TOKENS]


class Memory(NamedTuple):
    """A ring of episodes for each map, so that the easy maps cannot crowd out the hard ones."""

    episodes: Episode  # [maps, capacity]
    added: Array  # int32[maps]

    @classmethod
    def empty(cls, maps: int, capacity: int) -> Self:
        episodes = Episode(
            jnp.zeros((maps, capacity, HORIZON, FEATURES), bool),
            jnp.zeros((maps, capacity, HORIZON, 3, TOKENS), bool),
            jnp.zeros((maps, capacity, HORIZON, 3), jnp.int32),
            jnp.zeros((maps, capacity), jnp.int32),
            jnp.zeros((maps, capacity), jnp.float32),
        )
        return cls(episodes, jnp.zeros(maps, jnp.int32))

    def add(self, episodes: Episode, keep: Array) -> "Memory":
        """Stores those of episodes [maps, copies] that `keep` marks."""
        maps, capacity = self.episodes.length.shape
        place = (self.added[:, None] + jnp.cumsum(keep, axis=1) - 1) % capacity
        index = jnp.arange(maps)[:, None], jnp.where(keep, place, capacity)
        stored = jax.tree.map(
            lambda ring, new: ring.at[index].set(new, mode="drop"), self.episodes, episodes
        )
        return Memory(stored, self.added + keep.sum(axis=1))

    def draw(self, key: Array, count: int, window: int) -> Moves:
        """Draws a map that has episodes, one of its latest `window`, and then a move of that.

        An empty memory gives moves with no reward.
        """
        episodes, capacity = self.episodes, self.episodes.length.shape[1]
        draws = jax.random.uniform(key, (3, count))
        stocked = jnp.cumsum(self.added > 0)
        map = jnp.argmax(stocked > draws[0, :, None] * stocked[-1], axis=1)
        held = jnp.minimum(self.added[map], jnp.minimum(window, capacity))
        place = (self.added[map] - 1 - (draws[1] * held).astype(jnp.int32)) % capacity
        length = jnp.maximum(episodes.length[map, place], 1)
        move = (draws[2] * length).astype(jnp.int32)
        following = jnp.minimum(move + 1, length - 1)
        return Moves(
            episodes.board[map, place, move],
            episodes.legal[map, place, move],
            episodes.choices[map, place, move],
            length - 1 - move,
            episodes.reward[map, place],
            episodes.board[map, place, following],
            episodes.legal[map, place, following, 0],
        )
