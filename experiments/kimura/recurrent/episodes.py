"""Plays episodes. Training, greedy evaluation and the random floor share one compiled program."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from envs_jax.tactics.state import TacticsState
from experiments.kimura.recurrent import game
from experiments.kimura.recurrent.network import Network
from plyzero.networks.interface import Variables


class Episode(NamedTuple):
    """Red's moves in one game. Those from `length` on are padding."""

    board: Array  # bool[HORIZON, FEATURES]
    legal: Array  # bool[HORIZON, 3, TOKENS]
    choices: Array  # int32[HORIZON, 3]: origin, destination and target
    length: Array  # int32[]
    reward: Array  # float32[]: 1 if the last move destroyed Blue, else 0


@functools.partial(jax.jit, static_argnames=("network", "copies"))
def play(
    network: Network,
    copies: int,
    weights: Variables,
    starts: TacticsState,
    key: Array,
    epsilon: float,
    temperature: float,
) -> Episode:
    """Plays each start `copies` times, and returns episodes [starts, copies].

    Each emission is uniform over what is legal with chance `epsilon`. Otherwise it is drawn from
    the softmax of the scores at `temperature`, where 0 takes the best.
    """
    apply: Callable[..., Any] = network.apply
    shape = len(starts.turn), copies, game.HORIZON, 3
    draws = jax.random.uniform(key, (*shape, game.TOKENS + 1), minval=1e-9)
    explores, gumbel = draws[..., 0] < epsilon, -jnp.log(-jnp.log(draws[..., 1:]))

    def move(state: TacticsState, noise: tuple[Array, Array]) -> tuple[TacticsState, Episode]:
        explores, gumbel = noise
        board = game.board(state)
        hidden = apply(weights, board, method="read")
        masks: list[Array] = []
        choices = [jnp.int32(game.NONE)]

        def emit(candidates: Array) -> Array:
            nonlocal hidden
            step, legal = len(masks), game.as_mask(candidates)
            hidden, scores = apply(weights, hidden, choices[-1], legal, method="emit")
            noisy = jnp.where(explores[step], gumbel[step], scores + temperature * gumbel[step])
            masks.append(legal)
            choices.append(jnp.argmax(jnp.where(legal, noisy, -jnp.inf)))
            return choices[-1]

        selected = game.select(state, emit(game.action_tokens(state)[0]))
        _, destinations, targets = game.action_tokens(selected)
        targets = jnp.where(destinations == emit(destinations), targets, -1)
        after = game.advance(selected, jnp.argmax(targets == emit(targets)))
        made = jnp.stack(choices[1:])
        return after, Episode(board, jnp.stack(masks), made, ~state.terminated, after.rewards[0])

    def episode(start: TacticsState, noise: tuple[Array, Array]) -> Episode:
        _, moves = jax.lax.scan(move, start, noise)
        return moves._replace(length=moves.length.sum(), reward=moves.reward.sum())

    return jax.vmap(jax.vmap(episode, (None, 0)))(starts, (explores, gumbel))
