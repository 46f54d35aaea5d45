"""What the trainer and the search ask of a network."""

import dataclasses
import inspect
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from envs_jax import Actions, Env, InputError, Observation, State
from plyzero.common.options import Range
from plyzero.runtime import traces

#: A module's Flax collections: `params`, and any others such as `batch_stats`.
Variables = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class NetworkConfig:
    """The size of a built-in network."""

    blocks: Annotated[int, Range(1, 100)] = 2
    channels: Annotated[int, Range(1, 2048)] = 32
    #: Pool along rows and columns too, for pieces that act along lines.
    line_pooling: bool = False
    #: Each block's second layer looks at one cell, not 3×3, which nearly halves a block's cost.
    pointwise: bool = False
    #: Predict a value for each action too.
    action_values: bool = False
    #: The type of activations. Weights stay float32. bfloat16 gains nothing on a CPU.
    precision: Literal["float32", "bfloat16"] = "float32"


class Prediction(NamedTuple):
    """A network's answer for B positions with K actions each."""

    logits: Array  # [B, K]; those of illegal actions are ignored
    value: Array  # [B]: the mover's expected return, in the game's own units
    auxiliary: Array | None = None  # [B, N]: the mover's `Env.auxiliary_targets` to come
    extras: Mapping[str, Array] | None = None  # anything that your own loss terms read
    q: Array | None = None  # [B, K]: the same after each action


def encode(env: Env, states: State, actions: Array) -> tuple[Observation, Actions]:
    """The two arguments of a network, for B states and int32[B, K] actions."""
    return jax.vmap(_encode_one, (None, 0, 0))(env, states, actions)


@jax.jit  # Traced once, for batches of any size.
def _encode_one(env: Env, state: State, actions: Array) -> tuple[Observation, Actions]:
    return env.observe(state), env.describe_actions(state, actions)


@traces.kept
def _encode_start(env: Env, key: Array, actions: Array) -> tuple[Observation, Actions]:
    return _encode_one(env, env.init(key), actions)


def initialize(network: nn.Module, env: Env, key: Array, slots: int = 2) -> Variables:
    """Draws fresh weights. They do not depend on `slots`, but the search's saves a trace."""
    # Shapes are all that initialisation needs, so neither the game nor the network is compiled.
    one = jax.eval_shape(_encode_start, env, key, jax.ShapeDtypeStruct((slots,), jnp.int32))
    inputs = jax.tree.map(lambda x: jax.ShapeDtypeStruct((1, *x.shape), x.dtype), one)

    def call(module: nn.Module, *inputs: Any) -> None:
        prediction = module(*inputs, **_mode(network, train=False))
        if not isinstance(prediction, Prediction):
            raise InputError(f"{type(network).__name__} must return a plyzero.Prediction")
        if (prediction.logits.shape, prediction.value.shape) != ((1, slots), (1,)):
            raise InputError(f"{type(network).__name__} must return logits[B, K] and value[B]")

    return dict(network.lazy_init(key, *inputs, method=call))


def predict(
    network: nn.Module, variables: Variables, observation: Observation, actions: Actions
) -> Prediction:
    """Runs the network for play."""
    prediction: Any = network.apply(variables, observation, actions, **_mode(network, train=False))
    return prediction


def predict_for_training(
    network: nn.Module, variables: Variables, observation: Observation, actions: Actions, key: Array
) -> tuple[Prediction, Variables]:
    """Runs the network with dropout on. Also returns its updated collections other than params."""
    prediction, updated = network.apply(
        variables,
        observation,
        actions,
        **_mode(network, train=True),
        rngs={"dropout": key},
        mutable=[name for name in variables if name != "params"],
    )
    return prediction, dict(updated)


def _mode(network: nn.Module, train: bool) -> dict[str, Any]:
    """A module with dropout or batch normalisation takes an argument named `train`."""
    return {"train": train} if "train" in inspect.signature(network.__call__).parameters else {}
