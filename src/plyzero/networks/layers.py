"""What the built-in networks share: their sizes, their first weights and their value head."""

import functools
import math
from collections.abc import Mapping
from typing import Any, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from envs_jax import Env
from envs_jax.traits import traits
from plyzero.networks.interface import NetworkConfig, Prediction


class BuiltInNetwork(nn.Module):
    """A network that fits itself to any game."""

    config: NetworkConfig
    num_actions: int
    num_action_kinds: int
    num_auxiliary: int
    #: The size of a large return, by which values are multiplied.
    reward_scale: float = 1.0
    #: Whether values pass through tanh, as suits two players who win or lose.
    bounded: bool = True

    @classmethod
    def for_game(
        cls, env: Env, config: NetworkConfig | None = None, reward_scale: float | None = None
    ) -> Self:
        """Makes the network for a game."""
        targets = jax.eval_shape(lambda: env.auxiliary_targets(env.init(jax.random.key(0))))
        scale = reward_scale or traits(env).reward_scale
        sizes = env.num_actions, env.num_action_kinds, targets.shape[1]
        return cls(config or NetworkConfig(), *sizes, scale, scale == 1 and env.num_players == 2)

    @nn.nowrap
    def dense(self, size: int, name: str, scale: float = 1.0, bias: bool = True) -> nn.Dense:
        return nn.Dense(size, bias, self.config.precision, kernel_init=uniform(scale), name=name)

    @nn.nowrap
    def predict(
        self, summary: Array, logits: Array, advantages: Array | None, extras: Mapping[str, Array]
    ) -> Prediction:
        """Adds the value head. An action's value is the position's plus its advantage.

        That is the dueling head of Wang et al. 2016 (arXiv 1511.06581).
        """
        outputs = self.dense(1 + self.num_auxiliary, "outcome", scale=0.01)(summary)
        outputs = outputs.astype(jnp.float32)
        value = jnp.tanh(outputs[:, 0]) if self.bounded else self.reward_scale * outputs[:, 0]
        q = None
        if advantages is not None:
            q = value[:, None] + self.reward_scale * advantages.astype(jnp.float32)
        return Prediction(logits.astype(jnp.float32), value, outputs[:, 1:], extras, q)


def uniform(scale: float) -> nn.initializers.Initializer:
    """Uniform weights with a variance of `scale` over the fan-in."""

    def draw(key: Array, shape: Any, dtype: Any = jnp.float32, out_sharding: Any = None) -> Array:
        # Each size of draw takes 0.2 s to compile, so all layers share one or two.
        size = 16 ** max(math.ceil(math.log(math.prod(shape), 16)), 4)
        return _shaped(jax.random.uniform(key, (size,), dtype), tuple(shape), scale)

    return draw


@functools.partial(jax.jit, static_argnums=1)
def _shaped(draws: Array, shape: tuple[int, ...], scale: float) -> Array:
    limit = jnp.sqrt(3 * scale / math.prod(shape[:-1]))
    return limit * (2 * draws[: math.prod(shape)].reshape(shape) - 1)
