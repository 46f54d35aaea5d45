"""Listing and making whole moves on the host, for any game."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.dependence import steps_without_key
from envs_jax.inputs import InputError, suggest

if TYPE_CHECKING:
    from envs_jax.core import Env, S, State

_TRIAL_ROLLS = 64


def legal_actions(env: Env, state: State) -> list[int]:
    return np.flatnonzero(_mask(env, state)).tolist()


def decision_paths(env: Env, state: State, rolls: bool) -> Iterator[tuple[int, ...]]:
    """Yields the decisions of each whole move.

    In a game that `rolls`, a move stops at a roll, since what may follow depends on the result.
    """
    for action in legal_actions(env, state):
        after, certain = (
            _try_rolls(env, state, action) if rolls else (_step(env, state, action, None), True)
        )
        if certain and not after.terminated and env.mid_move(after):
            yield from ((action, *rest) for rest in decision_paths(env, after, rolls))
        else:
            yield (action,)


def decisions_of(env: Env, state: State, move: str) -> tuple[int, ...]:
    """Returns the decisions of a move that a person typed. Raises InputError if it is illegal."""
    legal, spelt = env.whole_moves(state), env.normalize_move(str(move))
    if (actions := legal.get(spelt)) is None:
        if not legal:
            raise InputError(f"cannot play {move!r}: the game is over")
        hint = suggest(spelt, _sharing_most(spelt, legal))
        raise InputError(f"cannot play {move!r}: not a legal move; {hint}")
    return actions


def _sharing_most(typed: str, moves: Collection[str]) -> list[str]:
    """The moves with most of the typed words. A rare word, such as a card's name, counts most."""
    shared = {move: set(move.split()) & set(typed.split()) for move in moves}
    uses = Counter(word for words in shared.values() for word in words)
    worth = {move: math.fsum(1 / uses[word] for word in words) for move, words in shared.items()}
    most = max(worth.values())
    return [move for move in moves if worth[move] == most]


def take(env: Env[S], state: S, actions: Sequence[int], key: Array | None) -> S:
    """Takes the decisions of one move. The first gets `key`, and the others keys made from it."""
    for number, action in enumerate(actions):
        step_key = key if key is None or number == 0 else jax.random.fold_in(key, number)
        # A roll too rare for `decision_paths` to have met may cut the move short.
        if number and key is not None and action not in legal_actions(env, state):
            break
        try:
            state = _step(env, state, action, step_key)
        except Exception:
            if key is None and not steps_without_key(env):
                raise InputError(
                    "this game has chance in it, so a move needs a random key, as in "
                    "play(state, move, jax.random.key(0))"
                ) from None
            raise
    return state


@jax.jit
def _step(env: Env[S], state: S, action: int, key: Array | None) -> S:
    return env.step(state, action, key)


@jax.jit
def _mask(env: Env, state: State) -> Array:
    return env.legal_action_mask(state)


@jax.jit
def _try_rolls(env: Env[S], state: S, action: int) -> tuple[S, Array]:
    """Returns one result of a decision, and whether many keys all gave that result."""
    keys = jax.random.split(jax.random.key(0), _TRIAL_ROLLS)
    results = jax.vmap(lambda key: env.step(state, action, key))(keys)
    alike = [jnp.all(leaf == leaf[0]) for leaf in jax.tree.leaves(results)]
    return jax.tree.map(lambda leaf: leaf[0], results), jnp.stack(alike).all()
