"""Teaching the eight selectors to make given moves, or to avoid them."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from envs_jax.xiangqi.tables import SLOTS
from plyzero.agents.batching import join, size_of, take
from plyzero.xiangqi.players.cuhk import boards as inputs
from plyzero.xiangqi.players.cuhk.boards import Board
from plyzero.xiangqi.players.cuhk.networks import PIECE_SELECTOR, SELECTORS, Selector, Trained


class Moves(NamedTuple):
    """Moves, and the target that each is given in the cross-entropy."""

    board: Board
    action: Any
    reward: Any


class Imitator:
    """Each selector has its own Adam, and is updated whenever it has a whole batch of its moves."""

    def __init__(self, selectors: Trained, rate: float, batch: int) -> None:
        self._network, self._weights = selectors.network, list(selectors.weights)
        self._moments = [optax.scale_by_adam().init(weights) for weights in self._weights]
        self._waiting: list[list[Moves]] = [[] for _ in range(SELECTORS)]
        self.rate, self._batch = rate, batch

    @property
    def selectors(self) -> Trained:
        return Trained(self._network, list(self._weights))

    def learn(self, moves: Moves) -> float | None:
        """Returns the piece selector's mean loss, if it was updated."""
        kinds, losses = SLOTS.kind[moves.action], []
        for number in range(SELECTORS):
            own = moves if number == PIECE_SELECTOR else take(moves, kinds == number)
            queue = join([*self._waiting[number], own])
            used = size_of(queue) // self._batch * self._batch
            self._waiting[number] = [take(queue, slice(used, None))]
            for first in range(0, used, self._batch):
                self._weights[number], self._moments[number], loss = update(
                    self._network,
                    number == PIECE_SELECTOR,
                    self._weights[number],
                    self._moments[number],
                    self.rate,
                    take(queue, slice(first, first + self._batch)),
                )
                losses += [loss] * (number == PIECE_SELECTOR)
        return float(np.mean(losses)) if losses else None


@functools.partial(jax.jit, static_argnums=(0, 1))
def update(
    network: Selector, selects_pieces: bool, weights: Any, moments: Any, rate: float, moves: Moves
) -> tuple[Any, Any, Array]:
    """One step of Adam for one selector."""
    rows, piece = jnp.arange(len(moves.action)), jnp.asarray(SLOTS.piece)[moves.action]
    origins, destinations = jax.vmap(inputs.cells)(moves.board)
    if selects_pieces:
        planes, cell = jax.vmap(inputs.piece_planes)(moves.board), origins[rows, piece]
    else:
        planes = jax.vmap(inputs.move_planes)(moves.board, piece)
        cell = destinations[rows, moves.action]
    target = jax.nn.one_hot(cell, inputs.CELLS) * moves.reward[:, None]

    def loss(weights: Any) -> Array:
        logits: Any = network.apply(weights, planes)
        return -jnp.sum(target * jax.nn.log_softmax(logits), axis=1).mean()

    value, slope = jax.value_and_grad(loss)(weights)
    changes, moments = optax.scale_by_adam().update(slope, moments)
    return jax.tree.map(lambda w, change: w - rate * change, weights, changes), moments, value
