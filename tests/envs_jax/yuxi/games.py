"""Games that the Yuxi tests share, so that each is compiled once."""

import functools
import json

import jax

from envs_jax.core import random_action
from envs_jax.yuxi import Yuxi


@functools.cache
def game(board="3x3", die="first", exchange=True):
    return Yuxi(board, exchange=exchange, die=die)


def position(env=None, **fields):
    return (env or game()).load(json.dumps(fields))


def unit(card, camp, **counters):
    return {"card": card, "camp": camp, **counters}


def after(state, *moves, env=None):
    """Makes whole moves, and returns the snapshot that they reach as a dict."""
    env = env or game()
    for move in moves:
        state = env.play(state, move)
    return json.loads(env.dump(state))


def most_decisions(env):
    return 16 * env.board.round_limit


@functools.cache
def random_games(env, games=32):
    """Returns states [decisions + 1, games] and the actions taken in them."""

    def play(key):
        def advance(state, key):
            action = random_action(env.legal_action_mask(state), key)
            return env.step(state, action, jax.random.fold_in(key, 1)), (state, action)

        keys = jax.random.split(key, most_decisions(env) + 2)
        return jax.lax.scan(advance, env.init(keys[0]), keys[1:])[1]

    keys = jax.random.split(jax.random.key(4), games)
    return jax.device_get(jax.jit(jax.vmap(play, out_axes=1))(keys))


@jax.jit
def resample(env, states, key):
    return jax.vmap(env.resample_hidden)(states, jax.random.split(key, len(states.turn)))


def pick(tree, index):
    return jax.tree.map(lambda leaf: leaf[index], tree)


def live_positions(env, count=256):
    """Returns unfinished states from random games, and the action taken in each."""
    states, actions = random_games(env)
    live = pick((states, actions), ~states.terminated)
    return pick(live, slice(0, len(live[1]) // count * count, len(live[1]) // count))
