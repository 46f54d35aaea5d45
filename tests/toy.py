"""Games that compile in an instant, written as a user would write them."""

import jax
import jax.numpy as jnp

from envs_jax import Env, Observation, State, absorb


class PileState(State):
    stones: jax.Array


class Pile(Env):
    """Take 1 to 3 stones; taking the last wins. Whoever takes exactly 2 moves again."""

    num_actions = 3
    opening_moves = 0
    has_hidden_state = False

    def init(self, key):
        return self.position(jax.random.randint(key, (), 5, 12))

    def position(self, stones, player=0):
        return PileState(jnp.int32(player), jnp.bool_(False), jnp.zeros(2), jnp.int32(stones))

    def step(self, state, action, key=None):
        stones, mover = state.stones - action - 1, state.current_player
        rewards = jnp.where(jnp.arange(2) == mover, 1.0, -1.0) * (stones == 0)
        player = jnp.where(action == 1, mover, 1 - mover)
        return absorb(state, PileState(player, stones == 0, rewards.astype(jnp.float32), stones))

    def legal_action_mask(self, state):
        return jnp.arange(3) < jnp.maximum(state.stones, 1)

    def observe(self, state, player=None):
        return Observation(jax.nn.one_hot(state.stones, 12).reshape(1, 1, 12), jnp.zeros(0))

    def compile_key(self):
        return ()


class TrioState(State):
    turn: jax.Array
    shift: jax.Array


class Trio(Env):
    """Three players open one of three boxes in turn, twice each. Nothing is hidden.

    Box `(action + shift) % 3` pays nothing if it is 0, and 3 to the mover if it is 1. If it is 2,
    it pays 1 to the mover and 4 to the next player. Selfish play returns 6 each, and random 16/3.
    """

    num_players = 3
    num_actions = 3
    has_hidden_state = False

    def init(self, key):
        shift = jax.random.randint(key, (), 0, 3)
        return TrioState(jnp.int32(0), jnp.bool_(False), jnp.zeros(3), jnp.int32(0), shift)

    def step(self, state, action, key):  # It asks for a key, and never uses it.
        boxes = jnp.array([[0.0, 0, 0], [3, 0, 0], [1, 4, 0]])
        rewards = jnp.roll(boxes[(action + state.shift) % 3], state.current_player)
        turn = state.turn + 1
        return absorb(state, TrioState(turn % 3, turn == 6, rewards, turn, (state.shift + 1) % 3))

    def legal_action_mask(self, state):
        return jnp.ones(3, bool)

    def observe(self, state, player=None):
        parts = jax.nn.one_hot(state.shift, 3), jax.nn.one_hot(state.turn, 6)
        return Observation(vector=jnp.concatenate(parts))

    def compile_key(self):
        return ()


class SolitaireState(State):
    turn: jax.Array
    die: jax.Array


class Solitaire(Env):
    """Three times, score the die on show (action 0) or a fresh roll (action 1).

    Random play returns 10.5, and best play 12.75. A player who saw the rolls would get 13.42.
    """

    num_players = 1
    num_actions = 2
    has_hidden_state = False

    def init(self, key):
        die = jax.random.randint(key, (), 1, 7)
        return SolitaireState(jnp.int32(0), jnp.bool_(False), jnp.zeros(1), jnp.int32(0), die)

    def step(self, state, action, key):
        fresh, shown = jax.random.randint(key, (2,), 1, 7)
        rewards = jnp.where(action == 0, state.die, fresh)[None].astype(jnp.float32)
        turn = state.turn + 1
        after = state.replace(terminated=turn == 3, rewards=rewards, turn=turn, die=shown)
        return absorb(state, after)

    def legal_action_mask(self, state):
        return jnp.ones(2, bool)

    def observe(self, state, player=None):
        parts = jax.nn.one_hot(state.die - 1, 6), jax.nn.one_hot(state.turn, 3)
        return Observation(vector=jnp.concatenate(parts))

    def compile_key(self):
        return ()


TINY = {
    "network": {"blocks": 1, "channels": 8},
    "search": {"sims": 4},
    "selfplay": {"games": 8, "chunk": 4},
    "learner": {"batch": 16, "replay": 96, "reuse": 2},
    "evaluation": {"games": 4, "every": 3},
}
