"""Trying whether a game's own `render` shows a player anything that they do not observe."""

import itertools
import logging
from collections.abc import Iterator

import jax
import numpy as np
from jax import Array

from envs_jax import Env, State
from envs_jax.breaches import blaming
from envs_jax.core import is_shipped, random_action
from envs_jax.dependence import fields
from envs_jax.lookahead import resamples
from plyzero.serve.positions import first_state

_GAMES, _DECISIONS, _POSITIONS_A_GAME, _PARTS_A_FIELD = 8, 200, 4, 24
_PUBLIC = ("state.current_player", "state.terminated", "state.rewards")


def keeps_secrets(env: Env) -> bool:
    """Whether positions that a player cannot tell apart, in some random games, are drawn alike.

    If not, it says so in the log. Our own games are held to this by the tests.
    """
    if is_shipped(env.render):
        return True
    with blaming(env):
        for state, other in _pairs(env):
            for player in range(env.num_players):
                if field := _shown_secret(env, state, other, player):
                    logging.getLogger("plyzero.play").warning(
                        "%s: render(state, %d) depends on a part of %s that player %d does not "
                        "observe, so the page draws the observation instead",
                        *(type(env).__name__, player, field, player),
                    )
                    return False
    return True


def _pairs(env: Env) -> Iterator[tuple[State, State]]:
    """Unfinished positions, each with another from which to borrow secrets."""
    games = [_random_game(env, seed) for seed in range(_GAMES)]
    for seed, (game, neighbour) in enumerate(itertools.pairwise(games)):
        places = np.linspace(0, min(len(game), len(neighbour)) - 1, _POSITIONS_A_GAME).astype(int)
        for place in dict.fromkeys(places.tolist()):
            other = _resample(env, game[place], seed) if resamples(env) else neighbour[place]
            yield game[place], jax.device_get(other)
            if resamples(env):  # That world keeps the mover's secrets, which others must not see.
                yield game[place], neighbour[place]


def _random_game(env: Env, seed: int) -> list[State]:
    states = [first_state(env, seed)]
    while len(states) < _DECISIONS:
        state = jax.device_get(_decide(env, states[-1], seed * _DECISIONS + len(states)))
        if state.terminated:  # A showdown may reveal everything.
            break
        states.append(state)
    return states


def _shown_secret(env: Env, state: State, other: State, player: int) -> str | None:
    """Names a field in which the other's values change the player's picture and not their view."""
    leaves, structure = jax.tree.flatten(state)
    view, picture = np.asarray(_view(env, state, player)), env.render(state, player)
    secret = _resampled_fields(env, state) if resamples(env) else fields(state)
    for index, (name, theirs) in enumerate(zip(fields(state), jax.tree.leaves(other), strict=True)):
        if name in _PUBLIC or name not in secret:
            continue
        kept = leaves[index]
        for part in _parts(np.asarray(kept != theirs)):
            mixed = np.where(part, theirs, kept)
            twin = jax.tree.unflatten(structure, [*leaves[:index], mixed, *leaves[index + 1 :]])
            if (
                np.array_equal(_view(env, twin, player), view)
                and _draw(env, twin, player) != picture
            ):
                return name
    return None


def _parts(differs: np.ndarray) -> Iterator[np.ndarray]:
    """Masks of what differs: all of it, then a row at a time, and then single numbers."""
    places = np.argwhere(np.atleast_1d(differs)).tolist()
    starts = dict.fromkeys(tuple(p[:n]) for n in (0, 1, differs.ndim) for p in places)
    for start in itertools.islice(starts, _PARTS_A_FIELD):
        part = np.zeros_like(np.atleast_1d(differs))
        part[start] = True
        yield part.reshape(differs.shape)


def _resampled_fields(env: Env, state: State) -> list[str]:
    """Where a game says what is secret, its picture is free to show more of the rest."""
    worlds = [jax.tree.leaves(_resample(env, state, seed)) for seed in range(8)]
    leaves = zip(fields(state), jax.tree.leaves(state), *worlds, strict=True)
    return [name for name, true, *drawn in leaves if any(np.any(true != leaf) for leaf in drawn)]


def _draw(env: Env, state: State, player: int) -> str | None:
    try:
        return env.render(state, player)
    except Exception:  # It has read the impossible part of a mixed position.
        return None


@jax.jit
def _decide(env: Env, state: State, seed: int) -> State:
    choice, roll = jax.random.split(jax.random.key(seed))
    return env.step(state, random_action(env.legal_action_mask(state), choice), roll)


@jax.jit
def _resample(env: Env, state: State, seed: int) -> State:
    return env.resample_hidden(state, jax.random.key(seed))


@jax.jit
def _view(env: Env, state: State, player: int) -> Array:
    """All that a player knows, as one vector. The mover also knows the legal actions."""
    legal = env.legal_action_mask(state) & (state.current_player == player)
    parts = jax.tree.leaves((env.observe(state, player), legal))
    return jax.numpy.concatenate([part.ravel() for part in parts])
