"""Gradient descent for the papers' small networks, which are no policies for `plyzero.train`."""

import functools
from collections.abc import Callable
from typing import Generic, TypeVar

import jax
import optax
from jax import Array

from plyzero.networks.interface import Variables

B = TypeVar("B")


class Fit(Generic[B]):
    """Variables that follow the gradient of a loss, one batch at a time."""

    def __init__(
        self,
        loss: Callable[[Variables, B], Array],
        optimizer: optax.GradientTransformation,
        variables: Variables,
    ) -> None:
        self.variables, self._state = variables, optimizer.init(variables)
        self._update = functools.partial(_update, loss, optimizer)

    def update(self, batch: B) -> Array:
        """Makes one update, and returns the loss before it."""
        self.variables, self._state, value = self._update(self.variables, self._state, batch)
        return value


@functools.partial(jax.jit, static_argnums=(0, 1))
def _update(
    loss: Callable[[Variables, B], Array],
    optimizer: optax.GradientTransformation,
    variables: Variables,
    state: optax.OptState,
    batch: B,
) -> tuple[Variables, optax.OptState, Array]:
    value, gradient = jax.value_and_grad(loss)(variables, batch)
    updates, state = optimizer.update(gradient, state, variables)
    return optax.apply_updates(variables, updates), state, value
