"""Small games with secrets and dice, written as users write them."""

import jax
import jax.numpy as jnp

from envs_jax import Env, Observation, State, absorb


class NumberState(State):
    number: jax.Array


def pay(first_player):
    return jnp.array([1.0, -1.0]) * first_player


class Guess(Env):
    """Player 0 wins by naming a secret digit."""

    num_actions = 10

    def init(self, key):
        return self.position(jax.random.randint(key, (), 0, 10))

    def position(self, number):
        return NumberState(jnp.int32(0), jnp.bool_(False), jnp.zeros(2), jnp.int32(number))

    def finish(self, state, reward):
        return absorb(state, state.replace(terminated=jnp.bool_(True), rewards=pay(reward)))

    def step(self, state, action, key=None):
        return self.finish(state, jnp.where(action == state.number, 1.0, -1.0))

    def legal_action_mask(self, state):
        return jnp.ones(self.num_actions, bool)

    def observe(self, state, player=None):
        return Observation(jnp.zeros((1, 1, 1)), jnp.zeros(0))


class FairGuess(Guess):
    def resample_hidden(self, state, key):
        return state.replace(number=jax.random.randint(key, (), 0, 10))

    def compile_key(self):
        return ()


class Gamble(Guess):
    """Action 0 takes a draw. Action 1 rolls, and wins only on a six."""

    num_actions = 2

    def init(self, key):
        return self.position(0)

    def step(self, state, action, key=None):
        if key is None:
            return self.finish(state, action * -2 / 3)
        roll = jax.random.randint(key, (), 1, 7)
        ended = self.finish(state, action * jnp.where(roll == 6, 1.0, -1.0))
        return absorb(state, ended.replace(number=state.number + roll))


class Optimist(Gamble):
    def step(self, state, action, key=None):
        return self.finish(state, 1.0 * action) if key is None else super().step(state, action, key)


class Pig(Gamble):
    """Action 1 adds a roll to a shared total, and action 0 adds one. Reaching 10 wins."""

    has_hidden_state = False

    def roll(self, state, key):
        return jax.random.randint(key, (), 1, 7)

    def step(self, state, action, key=None):
        total = state.number + jnp.where(action == 1, self.roll(state, key), 1)
        rewards = pay((total >= 10) * (1.0 - 2 * state.current_player))
        return absorb(state, NumberState(1 - state.current_player, total >= 10, rewards, total))


class LoadedPig(Pig):
    def roll(self, state, key):
        return super().roll(state, jax.random.key(0) if key is None else key)


class RarePig(LoadedPig):
    """It rolls only where no random game goes."""

    def roll(self, state, key):
        return jnp.where(state.number < 0, super().roll(state, key), 2)
