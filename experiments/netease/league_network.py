"""The talk's league as one module: a model for each deck, which judges that deck's decisions."""

import functools
from typing import Any

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from envs_jax import Actions, Observation
from envs_jax.yuxi import Yuxi
from envs_jax.yuxi.state import YuxiState
from plyzero import NetworkConfig, Prediction, ResNet
from plyzero.networks.interface import Variables


class LeagueYuxi(Yuxi):
    """The vector ends with the number of the player's own deck.

    At an enemy's node that is the enemy's deck: the true one in privileged search, and the sampled
    one in fair search. So search uses the enemy's model there.
    """

    family = "yuxi-league"
    compile_key = Yuxi.compile_key

    def observe(self, state: YuxiState, player: ArrayLike | None = None) -> Observation:
        seen = super().observe(state, player)
        assert seen.vector is not None
        deck = state.deck_numbers[state.current_player if player is None else player]
        return seen._replace(vector=jnp.append(seen.vector, deck.astype(jnp.float32)))


class League(nn.Module):
    """Sorts a batch into blocks of one deck each, so that its cost does not grow with the decks."""

    config: NetworkConfig
    num_actions: int
    num_action_kinds: int
    num_auxiliary: int
    decks: int

    @classmethod
    def for_game(cls, env: LeagueYuxi, config: NetworkConfig) -> "League":
        one = ResNet.for_game(env, config)
        return cls(config, one.num_actions, one.num_action_kinds, one.num_auxiliary, len(env.decks))

    @nn.compact
    def __call__(self, observation: Observation, actions: Actions) -> Prediction:
        sizes = self.config, self.num_actions, self.num_action_kinds, self.num_auxiliary
        model = ResNet(*sizes, parent=None)
        assert observation.vector is not None
        deck = observation.vector[:, -1].astype(jnp.int32)
        inputs = observation._replace(vector=observation.vector[:, :-1], counts=None), actions

        def fresh() -> Variables:
            shapes = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), inputs)
            keys = jax.random.split(self.make_rng("params"), self.decks)
            return jax.vmap(lambda key: model.lazy_init(key, *shapes)["params"])(keys)

        models = self.variable("params", "models", fresh).value
        owners, members, places = _blocks(deck, self.decks)

        def predict(block: tuple[Variables, tuple[Observation, Actions]]) -> Prediction:
            prediction: Any = model.apply({"params": block[0]}, *block[1])
            return Prediction(*prediction[:3])

        found = jax.lax.map(predict, (_pick(models, owners), _pick(inputs, members)))
        prediction: Prediction = jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2)[places], found)
        return prediction


def each(optimizer: optax.GradientTransformation) -> optax.GradientTransformation:
    """An optimiser for each model. One for all would take their stacked weights for one matrix."""
    return optax.GradientTransformation(jax.vmap(optimizer.init), jax.vmap(optimizer.update))


def _pick(tree: chex.ArrayTree, index: Array) -> chex.ArrayTree:
    return jax.tree.map(functools.partial(jnp.take, indices=index, axis=0, mode="clip"), tree)


def _blocks(deck: Array, decks: int) -> tuple[Array, Array, Array]:
    """Returns each block's deck, its positions, and where each position lies among all blocks'."""
    size = max(len(deck) // (2 * decks), 1)
    count = min((len(deck) + decks * (size - 1)) // size, len(deck))
    held = jax.nn.one_hot(deck, decks, dtype=jnp.int32)
    needed = -(-held.sum(axis=0) // size)
    ends = jnp.cumsum(needed)
    places = jnp.sum(held * ((ends - needed) * size + jnp.cumsum(held, axis=0) - 1), axis=1)
    members = jnp.zeros(count * size, jnp.int32).at[places].set(jnp.arange(len(deck)))
    return jnp.sum(ends <= jnp.arange(count)[:, None], axis=1), members.reshape(count, size), places
