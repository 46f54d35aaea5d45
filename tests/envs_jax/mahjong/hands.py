"""Hands for the tests. They are played one by one, so that only one `step` is compiled."""

import functools

import jax
import numpy as np
from mahjax import Action

from envs_jax import moves
from envs_jax.mahjong import Mahjong, rules
from envs_jax.mahjong.notation import NAMES
from plyzero.agents.batching import join, take

ENV = Mahjong()
greedy = jax.jit(rules.rule_based_action)


def step(state, action):
    return jax.device_get(moves.take(ENV, state, [int(action)], None))


def legal(state):
    return moves.legal_actions(ENV, state)


def start(seed):
    return jax.device_get(ENV.init(jax.random.key(seed)))


@functools.cache
def played(seed):
    """The states of a hand, and its actions: greedy's, but with every kan and more calls."""
    rng, states, actions = np.random.default_rng(seed), [start(seed)], []
    while not (state := states[-1]).terminated:
        action = int(greedy(state, jax.random.key(len(states))))
        kans = [a for a in legal(state) if Action.is_selfkan(a) or a == Action.OPEN_KAN]
        if kans or (state.target >= 0 and rng.random() < 0.15):
            action = rng.choice(kans or legal(state))
        actions.append(action)
        states.append(step(state, action))
    return states, actions


def decisions(hands=10):
    """Each is a state, its action, and the state after it."""
    for states, actions in map(played, range(hands)):
        yield from zip(states, actions, states[1:], strict=False)


@functools.cache
def sample(count=48):
    """A batch of unfinished states, in which the rare kinds of decision come first."""
    rng = np.random.default_rng(0)
    states = [state for state, _, _ in decisions()]
    rarity = [(max(set(legal(s)) - {Action.PASS}), s.riichi.any(), s.n_kan.any()) for s in states]
    order = np.argsort([rarity.count(kind) * rng.random() for kind in rarity])
    return join([take(states[n], np.newaxis) for n in order[:count]])


def counts(text):
    return np.bincount([NAMES.index(name) for name in text.split()], minlength=len(NAMES))


def with_hand(state, player, text, waits=""):
    hands, can_win = np.array(state.hand_with_red), np.array(state.can_win)
    hands[player], can_win[player] = counts(text), counts(waits)[:34]
    return state.replace(hand_with_red=hands, can_win=can_win)


def same(first, second):
    return all(jax.tree.leaves(jax.tree.map(np.array_equal, first, second)))
