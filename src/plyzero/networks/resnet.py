"""The residual network for games with a board, with the global pooling of Wu 2019 (KataGo)."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from envs_jax import Actions, InputError, Observation
from envs_jax.backend import barrier
from plyzero.networks.interface import NetworkConfig, Prediction
from plyzero.networks.kernels import convolve, rows
from plyzero.networks.layers import BuiltInNetwork, uniform

_BLANK_ROW = ((0, 0), (0, 1), (0, 0))


class ResNet(BuiltInNetwork):
    """A convolutional trunk with global pooling, a value head, and a head that scores each action.

    Where the game describes its actions, no weight depends on the size of the board. The
    prediction's `extras` hold `cells` [B, H, W, C] and `summary` [B, 2 C], for further heads.
    """

    @nn.compact
    def __call__(self, observation: Observation, actions: Actions) -> Prediction:
        width = self.config.channels
        if observation.planes is None:
            raise InputError("the resnet needs a game with planes; use the mlp")
        context, items = observation.vector, None
        if context is None:
            context = jnp.zeros((len(actions.number), 0))
        if observation.items is not None:
            items = nn.relu(self.dense(2 * width, "item_in")(observation.items))
            present = jnp.abs(observation.items).sum(axis=-1, keepdims=True) > 0
            items = nn.relu(self.dense(width, "item_out")(items)) * present
            context = jnp.concatenate([context, items.sum(axis=1) / 4], axis=-1)
        x = self.dense(width, "stem")(observation.planes)
        if context.shape[-1]:
            context = nn.relu(self.dense(2 * width, "context")(context))
            x += self.dense(width, "context_to_cells")(context)[:, None, None]
        for number in range(self.config.blocks):
            x = _Block(self.config, pools=number % 2 == 0, name=f"block_{number}")(x)
        cells = nn.relu(x)

        pooled = jnp.concatenate([_pool(cells), context], axis=-1)
        summary = nn.relu(self.dense(2 * width, "summary")(pooled))
        trunk = cells, items, summary, actions
        advantages = self._by_action("advantage", *trunk) if self.config.action_values else None
        extras = {"cells": cells, "summary": summary}
        return self.predict(summary, self._by_action("policy", *trunk), advantages, extras)

    @nn.nowrap
    def _by_action(
        self, head: str, cells: Array, items: Array | None, summary: Array, actions: Actions
    ) -> Array:
        """Scores each action from the cells and the item that it involves."""
        width, batch = self.config.channels, cells.shape[0]
        flat = cells.reshape(batch, -1, width)
        if all(field is None for field in actions[1:]):
            squeezed = nn.relu(self.dense(4, f"{head}_in")(flat)).reshape(batch, -1)
            logits = self.dense(self.num_actions, f"{head}_out", scale=0.01)(squeezed)
            return jnp.take_along_axis(logits, actions.number, axis=1)

        def project(name: str, inputs: Array) -> Array:
            return self.dense(width, f"{head}_{name}", scale=0.3, bias=False)(inputs)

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
        hidden = self.dense(width, f"{head}_summary")(summary)[:, None]
        for name, (table, index) in tables.items():
            hidden += rows(project(name, table), index)
        if actions.features is not None:
            hidden += project("features", actions.features)
        if actions.kind is not None:
            hidden += project("kind", jax.nn.one_hot(actions.kind, self.num_action_kinds))
        logits = self.dense(1, f"{head}_out", scale=0.01, bias=False)(nn.relu(hidden))[..., 0]
        # How well the piece or card suits the cell: a product, which a small MLP learns slowly.
        mover = tables.get("origin") or tables.get("item")
        if mover is not None and "destination" in tables:
            query = rows(self.dense(width, f"{head}_query", scale=0.01)(mover[0]), mover[1])
            products = barrier(query * rows(*tables["destination"]))
            logits += jnp.sum(products, axis=-1) / width**0.5
        return logits


class _Block(nn.Module):
    """Starts close to the identity, which keeps deep stacks stable without normalisation."""

    config: NetworkConfig
    pools: bool

    @nn.compact
    def __call__(self, x: Array) -> Array:
        width, dtype = self.config.channels, self.config.precision
        conv = functools.partial(nn.Conv, width, (3, 3), dtype=dtype, conv_general_dilated=convolve)
        dense = functools.partial(nn.Dense, width, False, dtype, kernel_init=uniform(0.1))
        entry = nn.relu(x)
        hidden = conv(kernel_init=uniform(2.0), name="first")(entry)
        if self.pools:
            hidden += dense(name="global")(_pool(entry))[:, None, None]
        if self.pools and self.config.line_pooling:
            hidden += dense(name="rows")(entry.mean(axis=2, keepdims=True))
            hidden += dense(name="columns")(entry.mean(axis=1, keepdims=True))
        second = functools.partial(nn.Dense, width, dtype=dtype) if self.config.pointwise else conv
        hidden = second(kernel_init=uniform(0.1), name="second")(nn.relu(hidden))
        return x + hidden / self.config.blocks**0.5


def _pool(cells: Array) -> Array:
    return jnp.concatenate([cells.mean(axis=(1, 2)), _peak(cells)], axis=-1)


@jax.custom_jvp
def _peak(cells: Array) -> Array:
    """The maximum of [B, H, W, C] over the board."""
    return cells.max(axis=(1, 2))


@_peak.defjvp
def _peak_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    # JAX's own rule divides by the number of cells that equal the maximum. XLA may compute the
    # cells twice with different rounding, and then none does and the gradient is NaN.
    peak = _peak(primals[0])
    rounding = max(1e-6, float(jnp.finfo(peak.dtype).eps))
    at_peak = primals[0] >= peak[:, None, None] * (1 - rounding)  # Cells are never negative.
    count = jnp.maximum(at_peak.sum(axis=(1, 2)), 1).astype(peak.dtype)
    return peak, jnp.sum(tangents[0] * at_peak, axis=(1, 2)) / count
