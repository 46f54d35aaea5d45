"""Telling whether a user's own parts are those that a run started with.

An optimiser or a loss is a bare function, so it is known by what it makes of fixed inputs.
"""

import math
from collections.abc import Mapping
from typing import Any

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from plyzero.algorithms import Batch
from plyzero.networks import Prediction
from plyzero.networks.interface import predict_for_training
from plyzero.store.fingerprints import Fingerprint, traits
from plyzero.training import learner
from plyzero.training.parts import Loss
from plyzero.training.trainer import Trainer, TrainState

# The updates after which an optimiser's schedule is tried, and the sizes of the gradients there.
_UPDATES, _GRADIENTS = (0, 30, 1_000, 30_000, 1_000_000), (0, 1e-3, 100, 1e-3)


def of_parts(trainer: Trainer) -> Fingerprint:
    """A class is known by its name alone, since the run holds its options."""
    parts, found = trainer.parts, Fingerprint()
    for name in "algorithm", "network", "selection":
        if (part := getattr(parts, name)) is not None:
            found |= {name: part.__name__} if isinstance(part, type) else traits(name, part)
    with jax.default_matmul_precision("highest"):
        if parts.optimizer is not None:
            params = trainer.template.weights.variables["params"]
            found["optimizer"] = _steps_taken(parts.optimizer, params)
        if parts.losses:
            found |= _losses_paid(trainer, parts.losses)
    return found


def _made_up(shapes: chex.ArrayTree, seed: int) -> Any:
    """Fractions for floats, and otherwise true or 0, which any index may be."""
    rng = np.random.RandomState(seed)  # NumPy promises never to change this one's numbers.

    def fill(x: jax.ShapeDtypeStruct) -> np.ndarray:
        if jnp.issubdtype(x.dtype, jnp.floating):
            return rng.uniform(0.1, 0.9, x.shape).astype(x.dtype)
        return np.full(x.shape, x.dtype == bool, x.dtype)

    return jax.tree.map(fill, shapes)


def _steps_taken(optimizer: optax.GradientTransformation, shapes: chex.ArrayTree) -> list[float]:
    @jax.jit
    def sizes(params: optax.Params, gradient: optax.Updates, updates: Array) -> Array:
        def step(state: optax.OptState, scale: Array) -> tuple[optax.OptState, Array]:
            gradients = jax.tree.map(lambda x: scale * (x - 0.5), gradient)
            changes, state = optimizer.update(gradients, state, params)
            return state, optax.tree.norm(changes)

        def later(path: jax.tree_util.KeyPath, x: Array) -> Array:
            return x + updates if jax.tree_util.keystr(path).endswith(".count") else x

        state = jax.tree.map_with_path(later, optimizer.init(params))
        return jax.lax.scan(step, state, jnp.array(_GRADIENTS))[1]

    params, gradient = _made_up(shapes, 0), _made_up(shapes, 1)
    return _numbers([sizes(params, gradient, np.int32(updates)) for updates in _UPDATES])


def _losses_paid(trainer: Trainer, losses: Mapping[str, Loss]) -> Fingerprint:
    def inputs(state: TrainState) -> tuple[Prediction, Batch]:
        key, context = jax.random.key(0), trainer.context(trainer.env, state.weights, state.step)
        samples = jax.tree.map(lambda x: x[0, np.zeros(8, int)], state.replay)
        samples = samples._replace(targets=context.algorithm.reanalyse(context, samples, key))
        batch = learner.make_batch(context, samples, key)
        seen = batch.observation, batch.actions
        return predict_for_training(trainer.network, context.variables, *seen, key)[0], batch

    @jax.jit
    def paid(*inputs: Any) -> dict[str, Array]:
        return {name: jnp.mean(loss(*inputs)) for name, loss in losses.items()}

    shapes = jax.eval_shape(inputs, trainer.template)
    return {f"loss {name!r}": _numbers(x) for name, x in paid(*_made_up(shapes, 0)).items()}


def _numbers(values: Any) -> list[float]:
    return [x if math.isfinite(x) else -1.0 for x in np.ravel(values).astype(float).tolist()]
