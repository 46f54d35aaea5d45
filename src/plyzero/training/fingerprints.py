"""Telling whether a user's own parts are those that a run started with.

An optimiser or a loss is a bare function, so it is known by what it makes of fixed inputs.
"""

import math
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from plyzero.networks.interface import predict_for_training
from plyzero.store.fingerprints import Fingerprint, traits
from plyzero.training import learner
from plyzero.training.trainer import Plugins, Trainer

# The updates after which an optimiser's schedule is tried, and the sizes of the gradients there.
_UPDATES, _GRADIENTS = (0, 30, 1_000, 30_000, 1_000_000), (0, 1e-3, 100, 1e-3)


def of_parts(trainer: Trainer, plugins: Plugins) -> Fingerprint:
    found: Fingerprint = {}
    for name in "network", "selection":
        if (part := getattr(plugins, name)) is not None:
            found |= traits(name, part)
    with jax.default_matmul_precision("highest"):
        if plugins.optimizer is not None:
            params = trainer.template.weights.variables["params"]
            found["optimizer"] = _steps_taken(plugins.optimizer, params)
        if plugins.losses:
            found |= _losses_paid(trainer, plugins.losses)
    return found


def _made_up(shapes: Any, seed: int) -> Any:
    """Fractions for floats, and otherwise true or 0, which any index may be."""
    luck = np.random.RandomState(seed)  # NumPy promises never to change this one's numbers.

    def fill(x: Any) -> np.ndarray:
        if jnp.issubdtype(x.dtype, jnp.floating):
            return luck.uniform(0.1, 0.9, x.shape).astype(x.dtype)
        return np.full(x.shape, x.dtype == bool, x.dtype)

    return jax.tree.map(fill, shapes)


def _steps_taken(optimizer: optax.GradientTransformation, shapes: Any) -> list[float]:
    @jax.jit
    def sizes(params: Any, slope: Any, updates: Array) -> Array:
        def step(state: Any, scale: Array) -> tuple[Any, Array]:
            gradients = jax.tree.map(lambda x: scale * (x - 0.5), slope)
            changes, state = optimizer.update(gradients, state, params)
            return state, optax.tree.norm(changes)

        def later(path: Any, x: Any) -> Any:
            return x + updates if jax.tree_util.keystr(path).endswith(".count") else x

        state = jax.tree.map_with_path(later, optimizer.init(params))
        return jax.lax.scan(step, state, jnp.array(_GRADIENTS))[1]

    params, slope = _made_up(shapes, 0), _made_up(shapes, 1)
    return _numbers([sizes(params, slope, np.int32(updates)) for updates in _UPDATES])


def _losses_paid(trainer: Trainer, losses: Mapping[str, learner.Loss]) -> Fingerprint:
    def inputs(variables: Any, replay: Any) -> Any:
        key, samples = jax.random.key(0), jax.tree.map(lambda x: x[0, np.zeros(8, int)], replay)
        batch = learner.make_batch(trainer.env, samples, False, key)
        seen = batch.observation, batch.actions
        return predict_for_training(trainer.network, variables, *seen, key)[0], batch

    @jax.jit
    def paid(*inputs: Any) -> dict[str, Array]:
        return {name: jnp.mean(loss(*inputs)) for name, loss in losses.items()}

    shapes = jax.eval_shape(inputs, trainer.template.weights.variables, trainer.template.replay)
    return {f"loss {name!r}": _numbers(x) for name, x in paid(*_made_up(shapes, 0)).items()}


def _numbers(values: Any) -> list[float]:
    return [x if math.isfinite(x) else -1.0 for x in np.ravel(values).astype(float).tolist()]
