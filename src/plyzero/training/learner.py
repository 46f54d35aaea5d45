"""The learner: batches, losses and one update of the weights."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array

from envs_jax import Actions, Env, Observation
from plyzero.networks import Prediction
from plyzero.networks.interface import Variables, encode, predict_for_training
from plyzero.search.slots import ILLEGAL, legal_slots
from plyzero.training.config import LearnerConfig
from plyzero.training.replay import Sample


class Batch(NamedTuple):
    """B positions after augmentation, with their targets for the mover."""

    state: Any
    observation: Observation
    actions: Actions  # [B, K]
    legal: Array  # bool[B, K]
    policy: Array  # [B, K]
    value: Array  # [B]
    auxiliary: Array  # [B, N]


#: A loss term: returns a scalar, or an array whose mean is taken.
Loss = Callable[[Prediction, Batch], Array]


class Weights(NamedTuple):
    """What an update changes."""

    variables: Variables
    averaged: Variables  # what plays, and what is stored as the agent
    optimizer: Any
    updates: Array  # int32[]


def learning_rate(config: LearnerConfig, updates: Array) -> Array:
    """Warms up, and then decays to a floor. It needs no end, so a run can be extended at will."""
    warm = jnp.minimum((updates + 1) / (config.warmup_updates + 1), 1)
    peak = config.learning_rate * warm
    return jnp.maximum(peak / (1 + updates / config.decay_updates), peak * config.decay_floor)


def default_optimizer(config: LearnerConfig) -> optax.GradientTransformation:
    """AdamW or Muon, with clipping."""
    schedule = functools.partial(learning_rate, config)
    if config.optimizer == "muon":
        # With `consistent_rms` a rate means about what it does to AdamW.
        rule = optax.contrib.muon(
            schedule,
            beta=0.9,
            weight_decay=config.weight_decay,
            adam_b2=0.99,
            muon_weight_dimension_numbers=lambda params: jax.tree.map(_as_matrix, params),
            consistent_rms=0.2,
        )
    else:
        rule = optax.adamw(schedule, b2=0.99, weight_decay=config.weight_decay)
    return optax.chain(optax.clip_by_global_norm(5.0), rule)


def _as_matrix(weight: Array) -> Any:
    """The last axis is the output. Biases and the narrow layers at the ends are no matrices."""
    if weight.ndim < 2 or weight.shape[-1] < 8:
        return None
    return optax.contrib.MuonDimensionNumbers(tuple(range(weight.ndim - 1)), weight.ndim - 1)


def make_batch(env: Env, samples: Sample, augment: bool, key: Array) -> Batch:
    """Observes stored positions. A slot keeps its target when its action is flipped or turned."""
    states = samples.state
    actions, legal, _ = legal_slots(env, states, samples.policy.shape[1])
    if augment and env.num_symmetries > 1:
        symmetry = jax.random.randint(key, samples.value.shape, 0, env.num_symmetries)
        actions = jax.vmap(env.transform_actions)(states, actions, symmetry)
        states = jax.vmap(env.transform)(states, symmetry)
    policy = samples.policy.astype(jnp.float32)
    return Batch(
        states, *encode(env, states, actions), legal, policy, samples.value, samples.auxiliary
    )


def standard_losses(config: LearnerConfig) -> dict[str, Loss]:
    """AlphaZero's two terms, and one for the game's auxiliary targets."""

    def policy(prediction: Prediction, batch: Batch) -> Array:
        logits = jnp.where(batch.legal, prediction.logits, ILLEGAL)
        return -jnp.sum(batch.policy * jax.nn.log_softmax(logits), axis=1)

    def value(prediction: Prediction, batch: Batch) -> Array:
        return config.value_weight * jnp.square(prediction.value - batch.value)

    def auxiliary(prediction: Prediction, batch: Batch) -> Array:
        if prediction.auxiliary is None:
            return jnp.zeros(())
        return config.auxiliary_weight * jnp.square(prediction.auxiliary - batch.auxiliary).sum(1)

    return {"policy": policy, "value": value, "auxiliary": auxiliary}


def update(
    network: nn.Module,
    optimizer: optax.GradientTransformation,
    losses: Mapping[str, Loss],
    averaging: float,
    weights: Weights,
    batch: Batch,
    key: Array,
    axis: str,
    blocks: int = 1,
) -> tuple[Weights, dict[str, Array]]:
    """Takes one step on this device's share of the batch. Returns the loss terms too.

    The gradient is worked out for `blocks` equal parts of the batch in turn.
    """

    def total(params: Any, batch: Batch) -> tuple[Array, tuple[dict[str, Array], Variables]]:
        variables = {**weights.variables, "params": params}
        prediction, others = predict_for_training(
            network, variables, batch.observation, batch.actions, key
        )
        terms = {name: jnp.mean(loss(prediction, batch)) for name, loss in losses.items()}
        return jnp.stack(list(terms.values())).sum(), (terms, others)

    params = weights.variables["params"]
    slope = functools.partial(jax.grad(total, has_aux=True), params)
    if blocks == 1:
        found = slope(batch)
    else:
        parts = jax.tree.map(lambda x: x.reshape(blocks, len(x) // blocks, *x.shape[1:]), batch)
        found = jax.tree.map(lambda x: x.mean(axis=0), jax.lax.map(slope, parts))
    gradients, (terms, others) = jax.lax.pmean(found, axis)
    changes, optimizer_state = optimizer.update(gradients, weights.optimizer, params)
    variables = {**others, "params": optax.apply_updates(params, changes)}
    # A short memory at first, or the mean would cling to the random start.
    keep = jnp.minimum(averaging, weights.updates / (weights.updates + 10))
    averaged = optax.incremental_update(variables, weights.averaged, 1 - keep)
    return Weights(variables, averaged, optimizer_state, weights.updates + 1), terms
