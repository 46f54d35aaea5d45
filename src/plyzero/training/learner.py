"""The learner: batches, the optimiser, and one update of the weights."""

import functools
from collections.abc import Mapping

import jax
import jax.numpy as jnp
import optax
from jax import Array

from envs_jax import InputError
from plyzero.algorithms import Batch, Context, Sample
from plyzero.algorithms.base import Weights
from plyzero.algorithms.config import LearnerConfig
from plyzero.algorithms.experience import of_mover
from plyzero.networks.interface import Variables, encode, predict_for_training
from plyzero.training.parts import Loss


def learning_rate(config: LearnerConfig, updates: Array) -> Array:
    """Warms up, and then decays to a floor. It needs no end, so a run can be extended at will."""
    warm = jnp.minimum((updates + 1) / (config.warmup_updates + 1), 1)
    peak = config.learning_rate * warm
    return jnp.maximum(peak / (1 + updates / config.decay_updates), peak * config.decay_floor)


def default_optimizer(config: LearnerConfig) -> optax.GradientTransformation:
    """AdamW (Loshchilov and Hutter 2019) or Muon (Jordan et al. 2024), with clipping."""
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


def _as_matrix(weight: Array) -> optax.contrib.MuonDimensionNumbers | None:
    """The last axis is the output. Biases and the narrow layers at the ends are no matrices."""
    if weight.ndim < 2 or weight.shape[-1] < 8:
        return None
    return optax.contrib.MuonDimensionNumbers(tuple(range(weight.ndim - 1)), weight.ndim - 1)


def make_batch(context: Context, samples: Sample, key: Array) -> Batch:
    """Observes stored positions, under random symmetries."""
    env, states = context.env, samples.state
    actions, legal, _ = context.legal_slots(states)
    if context.config.learner.augment and env.num_symmetries > 1:
        symmetry = jax.random.randint(key, samples.finished.shape, 0, env.num_symmetries)
        actions = jax.vmap(env.transform_actions)(states, actions, symmetry)
        states = jax.vmap(env.transform)(states, symmetry)
    outcome = of_mover(samples.outcome, samples.state)
    inputs = encode(env, states, actions)
    return Batch(states, *inputs, legal, outcome, samples.finished, samples.targets)


def update(
    context: Context,
    optimizer: optax.GradientTransformation,
    more_losses: Mapping[str, Loss],
    batch: Batch,
    key: Array,
    axis: str,
    blocks: int = 1,
) -> tuple[Weights, dict[str, Array]]:
    """Takes one step on this device's share of the batch. Returns the terms of the loss too.

    The gradient is worked out for `blocks` equal parts of the batch in turn.
    """
    weights, algorithm = context.weights, context.algorithm

    def loss(params: Variables, batch: Batch) -> tuple[Array, tuple[dict[str, Array], Variables]]:
        variables = {**weights.variables, "params": params}
        prediction, collections = predict_for_training(
            context.network, variables, batch.observation, batch.actions, key
        )
        if not isinstance(terms := algorithm.loss(context, prediction, batch), Mapping):
            raise InputError(f"{type(algorithm).__name__}.loss must return a dictionary of terms")
        terms = {**terms, **{name: term(prediction, batch) for name, term in more_losses.items()}}
        means = {name: jnp.mean(term) for name, term in terms.items()}
        return jnp.stack(list(means.values())).sum(), (means, collections)

    params = weights.variables["params"]
    gradient_of = functools.partial(jax.grad(loss, has_aux=True), params)
    if blocks == 1:
        found = gradient_of(batch)
    else:
        parts = jax.tree.map(lambda x: x.reshape(blocks, len(x) // blocks, *x.shape[1:]), batch)
        found = jax.tree.map(lambda x: x.mean(axis=0), jax.lax.map(gradient_of, parts))
    gradients, (terms, collections) = jax.lax.pmean(found, axis)
    changes, optimizer_state = optimizer.update(gradients, weights.optimizer, params)
    variables = {**collections, "params": optax.apply_updates(params, changes)}
    # Polyak averaging, with a short memory at first, or the mean would cling to the random start.
    keep = jnp.minimum(context.config.learner.averaging, weights.updates / (weights.updates + 10))
    averaged = optax.incremental_update(variables, weights.averaged, 1 - keep)
    return Weights(variables, averaged, optimizer_state, weights.updates + 1), terms
