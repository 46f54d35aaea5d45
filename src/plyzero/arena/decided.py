"""Telling whether a position leaves the players anything to play for."""

from typing import Any

import numpy as np

from envs_jax import Env
from plyzero.agents.batching import size_of, take
from plyzero.agents.simple import legal_masks
from plyzero.arena.games import Stepped, step_games

# How many decisions to look ahead: where there is a choice, and along a line without any.
_DEPTH, _FORCED_DEPTH = 6, 100
# A game that ends within this many decisions is played out, this many times.
_SHORT, _PLAYOUTS = 16, 32
# Bounds the memory at each depth.
_POSITIONS_AT_ONCE = 2048


def is_decided(env: Env, states: Any) -> np.ndarray:
    """bool[B]: whether a player is sure to win with their next whole move, or no choice matters.

    This is the referee's view. It sees what is hidden, and takes one sample of any chance.
    """
    if not size_of(states):
        return np.zeros(0, bool)
    masks, mover = legal_masks(env, states), states.current_player
    won, lost = (_wins(env, states, masks, player, _DEPTH) for player in (mover, 1 - mover))
    decided: np.ndarray = won | lost | _ends_by_force(env, states, masks, _FORCED_DEPTH)
    decided |= _always_ends_alike(env, states, masks)
    return decided


def _wins(env: Env, states: Any, masks: np.ndarray, player: np.ndarray, depth: int) -> np.ndarray:
    """bool[B]: whether `player` wins by the end of their next whole move, against any defence."""
    attacks = states.current_player == player
    # One defence that holds is enough, and the first nearly always does.
    tried = masks & (attacks[:, None] | (masks.cumsum(axis=1) == 1))
    wins = _wins_after(env, states, tried, player, depth)
    wins |= _wins_after(env, states, masks & ~tried & wins.any(1, keepdims=True), player, depth)
    return np.where(attacks, wins.any(axis=1), (wins == masks).all(axis=1))


def _wins_after(
    env: Env, states: Any, tried: np.ndarray, player: np.ndarray, depth: int
) -> np.ndarray:
    """bool[B, num_actions]: the same after each action that is marked in `tried`."""
    wins, branches = np.zeros_like(tried), np.argwhere(tried)
    for first in range(0, len(branches), _POSITIONS_AT_ONCE):
        game, action = branches[first : first + _POSITIONS_AT_ONCE].T
        (after, masks, mid_move), own = _step(env, take(states, game), action), player[game]
        won = after.terminated & (after.rewards[np.arange(len(game)), own] > 0)
        gets_the_move = (states.current_player[game] != own) & (after.current_player == own)
        on = ~after.terminated & (mid_move | gets_the_move)
        if depth > 1 and on.any():
            won[on] = _wins(env, take(after, on), masks[on], own[on], depth - 1)
        wins[game, action] = won
    return wins


def _ends_by_force(env: Env, states: Any, masks: np.ndarray, depth: int) -> np.ndarray:
    """bool[B]: whether the game ends before either agent would be asked for a decision."""
    ends = np.array(states.terminated)
    if depth and (forced := ~ends & (masks.sum(axis=1) == 1)).any():
        after = _step(env, take(states, forced), masks[forced].argmax(axis=1))
        ends[forced] = _ends_by_force(env, after.states, after.masks, depth - 1)
    return ends


def _step(env: Env, states: Any, actions: np.ndarray) -> Stepped:
    return step_games(env, states, actions, np.zeros((len(actions), 2), np.uint32), actions)


def _always_ends_alike(env: Env, states: Any, masks: np.ndarray) -> np.ndarray:
    """bool[B]: whether random play always ends soon, and always with the same return."""
    rng = np.random.default_rng(0)
    first = _play_out(env, states, masks, rng)
    games = np.flatnonzero(~np.isnan(first))
    for _ in range(_PLAYOUTS - 1):
        games = games[_play_out(env, take(states, games), masks[games], rng) == first[games]]
    return np.isin(np.arange(len(masks)), games)


def _play_out(env: Env, states: Any, masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Player 0's return under random play, or NaN where the game lasts too long."""
    returns, games = np.zeros(len(masks)), np.arange(len(masks))
    for _ in range(_SHORT):
        if not games.size:
            break
        actions = np.argmax(masks * (1 + rng.random(masks.shape)), axis=1)
        chance = rng.integers(2**32, size=(len(games), 2), dtype=np.uint32)
        after = step_games(env, states, actions, chance, np.zeros_like(games))
        returns[games] += after.states.rewards[:, 0]
        playing = ~after.states.terminated
        states, masks, games = take(after.states, playing), after.masks[playing], games[playing]
    returns[games] = np.nan
    return returns
