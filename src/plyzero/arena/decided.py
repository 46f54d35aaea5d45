"""Telling whether a position leaves the players anything to play for."""

import numpy as np

from envs_jax import Env, State
from envs_jax.traits import chance
from plyzero.agents.batching import size_of, take
from plyzero.agents.simple import legal_masks
from plyzero.arena.games import random_keys, step_games

# How many decisions to look ahead: where there is a choice, and along a line without any.
_DEPTH, _FORCED_DEPTH = 6, 100
# A game that ends within this many decisions is played out, this many times.
_SHORT, _PLAYOUTS = 16, 32
# Bounds the memory at each depth.
_POSITIONS_AT_ONCE = 2048


def is_decided(env: Env, states: State) -> np.ndarray:
    """bool[B]: whether no choice matters, or a player is sure to win with their next whole move.

    A sure win is looked for only between two players who see everything and roll no dice.
    """
    if not size_of(states):
        return np.zeros(0, bool)
    masks = legal_masks(env, states)
    decided: np.ndarray = _ends_by_force(env, states, masks)
    decided |= _always_ends_alike(env, states, masks)
    if env.num_players == 2 and not env.has_hidden_state and chance(env) == "none":
        mover, lead = np.asarray(states.current_player), np.zeros(len(masks))
        for player in mover, 1 - mover:
            decided |= _wins(env, states, masks, player, lead, _DEPTH)
    return decided


def _wins(
    env: Env, states: State, masks: np.ndarray, player: np.ndarray, lead: np.ndarray, depth: int
) -> np.ndarray:
    """bool[B]: whether `player` wins by the end of their next whole move, against any defence.

    `lead` is how far their return is already ahead of the other player's.
    """

    def wins_after(tried: np.ndarray) -> np.ndarray:
        """bool[B, num_actions]: the same after each action that is marked in `tried`."""
        wins, branches = np.zeros_like(tried), np.argwhere(tried)
        for first in range(0, len(branches), _POSITIONS_AT_ONCE):
            game, action = branches[first : first + _POSITIONS_AT_ONCE].T
            no_chance, own = np.zeros((len(game), 2), np.uint32), player[game]
            after, legal, mid_move = step_games(env, take(states, game), action, no_chance, action)
            ahead = lead[game] + (1 - 2 * own) * (after.rewards[:, 0] - after.rewards[:, 1])
            won = np.asarray(after.terminated & (ahead > 0))
            gets_the_move = ~attacks[game] & (after.current_player == own)
            on = np.asarray(~after.terminated & (mid_move | gets_the_move))
            if depth > 1 and on.any():
                won[on] = _wins(env, take(after, on), legal[on], own[on], ahead[on], depth - 1)
            wins[game, action] = won
        return wins

    attacks = np.asarray(states.current_player) == player
    # One defence that holds is enough, and the first nearly always does.
    tried = masks & (attacks[:, None] | (masks.cumsum(axis=1) == 1))
    wins = wins_after(tried)
    wins |= wins_after(masks & ~tried & wins.any(axis=1, keepdims=True))
    return np.where(attacks, wins.any(axis=1), (wins == masks).all(axis=1))


def _ends_by_force(env: Env, states: State, masks: np.ndarray) -> np.ndarray:
    """bool[B]: whether the game ends before anybody has a choice, however the dice fall."""
    rng, games = np.random.default_rng(0), np.arange(len(masks))
    for _ in range(_PLAYOUTS if chance(env) == "any" else 1):
        games = games[_follow_forced(env, take(states, games), masks[games], rng, _FORCED_DEPTH)]
    return np.isin(np.arange(len(masks)), games)


def _follow_forced(
    env: Env, states: State, masks: np.ndarray, rng: np.random.Generator, depth: int
) -> np.ndarray:
    """bool[B]: whether forced decisions lead to the end, with one sample of chance."""
    ends = np.array(states.terminated)
    if depth and (forced := ~ends & (masks.sum(axis=1) == 1)).any():
        actions = masks[forced].argmax(axis=1)
        keys = random_keys(rng, len(actions))
        after = step_games(env, take(states, forced), actions, keys, np.zeros_like(actions))
        ends[forced] = _follow_forced(env, after.states, after.masks, rng, depth - 1)
    return ends


def _always_ends_alike(env: Env, states: State, masks: np.ndarray) -> np.ndarray:
    """bool[B]: whether random play always ends soon, and always with the same returns."""
    rng = np.random.default_rng(0)
    first = _play_out(env, states, masks, rng)
    games = np.flatnonzero(~np.isnan(first[:, 0]))
    for _ in range(_PLAYOUTS - 1):
        again = _play_out(env, take(states, games), masks[games], rng)
        games = games[(again == first[games]).all(axis=1)]
    return np.isin(np.arange(len(masks)), games)


def _play_out(env: Env, states: State, masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[B, players]: the returns under random play, or NaN where the game lasts too long."""
    returns, games = np.zeros((len(masks), env.num_players)), np.arange(len(masks))
    for _ in range(_SHORT):
        if not games.size:
            break
        actions = np.argmax(masks * (1 + rng.random(masks.shape)), axis=1)
        after = step_games(env, states, actions, random_keys(rng, len(games)), np.zeros_like(games))
        returns[games] += after.states.rewards
        playing = ~after.states.terminated
        states, masks, games = take(after.states, playing), after.masks[playing], games[playing]
    returns[games] = np.nan
    return returns
