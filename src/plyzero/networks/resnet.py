"""The residual network that plays every game."""

import dataclasses
import functools
import math
from typing import Annotated, Any, Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from envs_jax import Actions, Env, Observation
from envs_jax.backend import barrier
from plyzero.common.options import Range
from plyzero.networks.interface import Prediction
from plyzero.networks.kernels import convolve, rows

_BLANK_ROW = ((0, 0), (0, 1), (0, 0))


@dataclasses.dataclass(frozen=True)
class NetworkConfig:
    """The size of the default network."""

    blocks: Annotated[int, Range(1, 100)] = 2
    channels: Annotated[int, Range(1, 2048)] = 32
    #: Pool along rows and columns too, for pieces that act along lines.
    line_pooling: bool = False
    #: The type of activations. Weights stay float32. bfloat16 gains nothing on a CPU.
    precision: Literal["float32", "bfloat16"] = "float32"


class ResNet(nn.Module):
    """A convolutional trunk with global pooling, a value head, and a head that scores each action.

    Where the game describes its actions, no weight depends on the size of the board. The
    prediction's `extras` hold `cells` [B, H, W, C] and `summary` [B, 2 C], for further heads.
    """

    config: NetworkConfig
    num_actions: int
    num_action_kinds: int
    num_auxiliary: int

    @classmethod
    def for_game(cls, env: Env, config: NetworkConfig | None = None) -> "ResNet":
        """Makes the network for a game."""
        targets = jax.eval_shape(lambda: env.auxiliary_targets(env.init(jax.random.key(0))))
        return cls(
            config or NetworkConfig(), env.num_actions, env.num_action_kinds, targets.shape[1]
        )

    @nn.compact
    def __call__(self, observation: Observation, actions: Actions) -> Prediction:
        width = self.config.channels
        context, items = observation.vector, None
        if observation.items is not None:
            items = nn.relu(self._dense(2 * width, "item_in")(observation.items))
            present = jnp.abs(observation.items).sum(axis=-1, keepdims=True) > 0
            items = nn.relu(self._dense(width, "item_out")(items)) * present
            context = jnp.concatenate([context, items.sum(axis=1) / 4], axis=-1)
        x = self._dense(width, "stem")(observation.planes)
        if context.shape[-1]:
            context = nn.relu(self._dense(2 * width, "context")(context))
            x += barrier(self._dense(width, "context_to_cells")(context))[:, None, None]
        for number in range(self.config.blocks):
            x = _Block(self.config, pools=number % 2 == 0, name=f"block_{number}")(x)
        cells = nn.relu(x)

        pooled = jnp.concatenate([_pool(cells), context], axis=-1)
        summary = nn.relu(self._dense(2 * width, "summary")(pooled))
        outcome = self._dense(1 + self.num_auxiliary, "outcome", scale=0.01)(summary)
        outcome = outcome.astype(jnp.float32)
        return Prediction(
            logits=self._policy(cells, items, summary, actions).astype(jnp.float32),
            value=jnp.tanh(outcome[:, 0]),
            auxiliary=outcome[:, 1:],
            extras={"cells": cells, "summary": summary},
        )

    def _policy(self, cells: Array, items: Array | None, summary: Array, actions: Actions) -> Array:
        width, batch = self.config.channels, cells.shape[0]
        flat = cells.reshape(batch, -1, width)
        if all(field is None for field in actions[1:]):
            squeezed = nn.relu(self._dense(4, "policy_in")(flat)).reshape(batch, -1)
            logits = self._dense(self.num_actions, "policy_out", scale=0.01)(squeezed)
            return jnp.take_along_axis(logits, actions.number, axis=1)

        def project(name: str, inputs: Array) -> Array:
            return self._dense(width, f"policy_{name}", scale=0.3, bias=False)(inputs)

        # Index -1 picks the row of zeros at the end. A table is projected before its rows are
        # picked, so that the picks and all that follows are one pass over memory.
        flat = jnp.pad(flat, _BLANK_ROW)
        picks = {
            "origin": (flat, actions.origin),
            "destination": (flat, actions.destination),
            "target": (flat, actions.target),
            "item": (items if items is None else jnp.pad(items, _BLANK_ROW), actions.item),
        }
        tables = {name: (t, i) for name, (t, i) in picks.items() if t is not None and i is not None}
        hidden = self._dense(width, "policy_summary")(summary)[:, None]
        for name, (table, index) in tables.items():
            hidden += rows(project(name, table), index)
        if actions.features is not None:
            hidden += project("features", actions.features)
        if actions.kind is not None:
            hidden += project("kind", jax.nn.one_hot(actions.kind, self.num_action_kinds))
        logits = self._dense(1, "policy_out", scale=0.01, bias=False)(nn.relu(hidden))[..., 0]
        # How well the piece or card suits the cell: a product, which a small MLP learns slowly.
        mover = tables.get("origin") or tables.get("item")
        if mover is not None and "destination" in tables:
            query = rows(self._dense(width, "policy_query", scale=0.01)(mover[0]), mover[1])
            products = barrier(query * rows(*tables["destination"]))
            logits += jnp.sum(products, axis=-1) / width**0.5
        return logits

    def _dense(self, size: int, name: str, scale: float = 1.0, bias: bool = True) -> nn.Dense:
        return nn.Dense(size, bias, self.config.precision, kernel_init=_init(scale), name=name)


class _Block(nn.Module):
    """Starts close to the identity, which keeps deep stacks stable without normalisation."""

    config: NetworkConfig
    pools: bool

    @nn.compact
    def __call__(self, x: Array) -> Array:
        width, dtype = self.config.channels, self.config.precision
        conv = functools.partial(nn.Conv, width, (3, 3), dtype=dtype, conv_general_dilated=convolve)
        dense = functools.partial(nn.Dense, width, False, dtype, kernel_init=_init(0.1))
        entry = barrier(nn.relu(x))
        hidden = conv(kernel_init=_init(2.0), name="first")(entry)
        if self.pools:
            hidden += barrier(dense(name="global")(_pool(entry)))[:, None, None]
        if self.pools and self.config.line_pooling:
            hidden += barrier(dense(name="rows")(entry.mean(axis=2, keepdims=True)))
            hidden += barrier(dense(name="columns")(entry.mean(axis=1, keepdims=True)))
        hidden = conv(kernel_init=_init(0.1), name="second")(barrier(nn.relu(hidden)))
        return x + hidden / self.config.blocks**0.5


def _init(scale: float) -> nn.initializers.Initializer:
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


def _pool(cells: Array) -> Array:
    return jnp.concatenate([cells.mean(axis=(1, 2)), _peak(cells)], axis=-1)


@jax.custom_jvp
def _peak(cells: Array) -> Array:
    """The maximum of [B, H, W, C] over the board."""
    return cells.max(axis=(1, 2))


@_peak.defjvp
def _peak_slope(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    # JAX's own rule divides by the number of cells that equal the maximum. XLA may compute the
    # cells twice with different rounding, and then none does and the gradient is NaN.
    peak = _peak(primals[0])
    rounding = max(1e-6, float(jnp.finfo(peak.dtype).eps))
    at_peak = primals[0] >= peak[:, None, None] * (1 - rounding)  # Cells are never negative.
    count = jnp.maximum(at_peak.sum(axis=(1, 2)), 1).astype(peak.dtype)
    return peak, jnp.sum(tangents[0] * at_peak, axis=(1, 2)) / count
