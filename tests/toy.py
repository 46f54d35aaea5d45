"""A game that compiles in an instant, written as a user would write one."""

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


TINY = {
    "network": {"blocks": 1, "channels": 8},
    "search": {"sims": 4},
    "selfplay": {"games": 8, "chunk": 4},
    "learner": {"batch": 16, "replay": 96, "reuse": 2},
    "evaluation": {"games": 4, "every": 3},
}
