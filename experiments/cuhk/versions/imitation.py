"""Teaching the eight selectors to make given moves, or to avoid them.

This is no `plyzero.Algorithm`, which trains one network: each selector has batches of its own.
"""

import functools
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from envs_jax.xiangqi.tables import SLOTS
from experiments.fitting import Fit
from plyzero.agents.batching import join, size_of, take
from plyzero.networks.interface import Variables
from plyzero.xiangqi.players.cuhk import boards as inputs
from plyzero.xiangqi.players.cuhk.boards import Board
from plyzero.xiangqi.players.cuhk.networks import PIECE_SELECTOR, SELECTORS, Trained


class Moves(NamedTuple):
    """Moves, and the weight of each in the cross-entropy."""

    board: Board
    action: np.ndarray
    reward: np.ndarray


class Imitator:
    """Each selector has its own Adam, and is updated whenever it has a whole batch of its moves."""

    def __init__(self, selectors: Trained, rate: float, batch: int) -> None:
        self._network, self._batch, adam = selectors.network, batch, optax.adam(rate)
        losses = {
            pieces: functools.partial(loss, self._network, pieces) for pieces in (False, True)
        }
        self._fits = [
            Fit(losses[number == PIECE_SELECTOR], adam, variables)
            for number, variables in enumerate(selectors.weights)
        ]
        self._waiting: list[list[Moves]] = [[] for _ in range(SELECTORS)]

    @property
    def selectors(self) -> Trained:
        return Trained(self._network, [fit.variables for fit in self._fits])

    def learn(self, moves: Moves) -> float | None:
        """Returns the piece selector's mean loss, if it was updated."""
        kinds, losses = SLOTS.kind[moves.action], []
        for number, fit in enumerate(self._fits):
            own = moves if number == PIECE_SELECTOR else take(moves, kinds == number)
            queue = join([*self._waiting[number], own])
            used = size_of(queue) // self._batch * self._batch
            self._waiting[number] = [take(queue, slice(used, None))]
            losses.append(
                [fit.update(take(queue, rows)) for rows in np.arange(used).reshape(-1, self._batch)]
            )
        return float(np.mean(losses[PIECE_SELECTOR])) if losses[PIECE_SELECTOR] else None


def loss(network: nn.Module, selects_pieces: bool, variables: Variables, moves: Moves) -> Array:
    """One selector's cross-entropy with the moves' origins, or with their destinations."""
    rows, piece = jnp.arange(len(moves.action)), jnp.asarray(SLOTS.piece)[moves.action]
    origins, destinations = jax.vmap(inputs.cells)(moves.board)
    if selects_pieces:
        planes, cell = jax.vmap(inputs.piece_planes)(moves.board), origins[rows, piece]
    else:
        planes = jax.vmap(inputs.move_planes)(moves.board, piece)
        cell = destinations[rows, moves.action]
    target = jax.nn.one_hot(cell, inputs.CELLS) * moves.reward[:, None]
    logits = jnp.asarray(network.apply(variables, planes))
    return -jnp.sum(target * jax.nn.log_softmax(logits), axis=1).mean()
