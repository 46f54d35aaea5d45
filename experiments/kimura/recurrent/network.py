"""The recurrent network. One small output layer serves for origin, destination and target."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from experiments.kimura.recurrent.game import NONE, TOKENS
from plyzero.networks.interface import Variables

ILLEGAL = -1e9


class Network(nn.Module):
    """Two dense layers turn the board into a GRU's first state. The GRU reads its own choices.

    Its scores are logits for Profit Sharing, and action values for DQN.
    """

    width: int

    def setup(self) -> None:
        self.first, self.second = nn.Dense(2 * self.width), nn.Dense(self.width)
        self.embedding = nn.Embed(TOKENS, self.width // 4, embedding_init=nn.initializers.normal(1))
        self.cell = nn.GRUCell(self.width)
        # Small, so that the first policy is near uniform and the first values are near 0.
        self.head = nn.Dense(TOKENS + 1, kernel_init=nn.initializers.normal(0.01))

    def read(self, board: Array) -> Array:
        """The state before the first emission."""
        return self.second(nn.relu(self.first(board.astype(jnp.float32))))

    def emit(self, hidden: Array, previous: Array, legal: Array) -> tuple[Array, Array]:
        """The next state, and scores float[TOKENS]. Before the origin, `previous` is NONE."""
        hidden, output = self.cell(hidden, self.embedding(previous))
        scores = self.head(output)
        # A duelling head (Wang et al., 2016). It helps DQN, and a softmax ignores the shift.
        value, advantage = scores[-1], scores[:-1]
        mean = jnp.sum(advantage * legal) / jnp.maximum(legal.sum(), 1)
        return hidden, jnp.where(legal, value + advantage - mean, ILLEGAL)

    def __call__(self, board: Array, legal: Array, choices: Array) -> Array:
        """float[N, TOKENS]: the scores that the first N choices of a move were made from."""
        hidden, previous, scores = self.read(board), jnp.int32(NONE), []
        for mask, choice in zip(legal, choices, strict=True):
            hidden, score = self.emit(hidden, previous, mask)
            previous = choice
            scores.append(score)
        return jnp.stack(scores)

    @nn.nowrap
    def scores(self, variables: Variables, boards: Array, legal: Array, choices: Array) -> Array:
        """float[B, N, TOKENS]: the same for a batch of moves."""
        return jnp.asarray(jax.vmap(self.apply, (None, 0, 0, 0))(variables, boards, legal, choices))


def of_choices(scores: Array, choices: Array) -> Array:
    """Picks one score for each choice from [..., TOKENS]."""
    return jnp.sum(jnp.where(choices[..., None] == jnp.arange(TOKENS), scores, 0), axis=-1)
