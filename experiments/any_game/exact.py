"""OpenSpiel's exact exploitability of an agent in the examples' Kuhn and Leduc poker."""

import functools
from collections.abc import Callable, Iterator

import jax
import numpy as np
import pyspiel

from envs_jax import Env, State
from plyzero.agents.searching import SearchingAgent

_NAMES = {2: "kuhn_poker", 3: "leduc_poker"}  # By the number of actions.


def exploitability(env: Env, agent: SearchingAgent, draws: int = 1) -> float:
    """Half of NashConv, in chips a hand, of the moves that the agent really makes.

    A search is random, so it needs many `draws` at each information state. The policy needs one.
    """
    game, legal, states = _information_states(env)
    count = len(legal)
    repeated = jax.tree.map(lambda x: np.repeat(x, draws, axis=0), states)
    found = agent.analyse(env, repeated, jax.random.key(0))
    if agent.config.sample:
        weights = np.asarray(found.weights, float)[..., None]
        chances = np.sum(weights * np.eye(env.num_actions)[np.asarray(found.actions)], axis=1)
    else:
        chances = np.eye(env.num_actions)[np.asarray(found.action)]
    chances = chances.reshape(count, draws, -1).mean(axis=1)
    policy = {
        name: [(action, row[action] / row[actions].sum()) for action in actions]
        for (name, actions), row in zip(legal.items(), chances, strict=True)
    }
    return float(pyspiel.exploitability(game, policy))


@functools.cache
def _information_states(env: Env) -> tuple[pyspiel.Game, dict[str, list[int]], State]:
    """OpenSpiel's game, the legal actions at its information states, and our state for each."""
    game = pyspiel.load_game(_NAMES[env.num_actions])
    start, step = jax.jit(env.init)(jax.random.key(0)), jax.jit(env.step)
    found = {}
    for deal in _deals(game.new_initial_state()):
        ours = start.replace(cards=np.array(deal.history(), np.int32))
        for theirs, state in _decisions(deal, ours, step):
            found[theirs.information_state_string()] = theirs.legal_actions(), state
    states = jax.tree.map(lambda *x: np.stack(x), *(state for _, state in found.values()))
    return game, {name: actions for name, (actions, _) in found.items()}, states


def _deals(state: pyspiel.State) -> list[pyspiel.State]:
    if not state.is_chance_node():
        return [state]
    return [deal for card in state.legal_actions() for deal in _deals(state.child(card))]


def _decisions(
    theirs: pyspiel.State, ours: State, step: Callable[..., State], key: jax.Array | None = None
) -> Iterator[tuple[pyspiel.State, State]]:
    """Plays both games side by side, and holds them to the same movers and the same returns."""
    key = jax.random.key(0) if key is None else key
    if theirs.is_terminal():
        assert ours.terminated and ours.rewards.tolist() == theirs.returns()
    elif theirs.is_chance_node():
        for card in theirs.legal_actions():
            turned = ours.replace(public=np.int32(card))
            yield from _decisions(theirs.child(card), turned, step, key)
    else:
        assert ours.current_player == theirs.current_player()
        yield theirs, ours
        for action in theirs.legal_actions():
            after = jax.device_get(step(ours, action, key))
            yield from _decisions(theirs.child(action), after, step, key)
