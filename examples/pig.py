"""Pig, a game of dice for two.

Roll a die as often as you dare, adding it to the turn's total, then hold to bank that total. A 1
loses the total and ends the turn. The first whose score and total together reach the goal wins.
"""

import jax
import jax.numpy as jnp

from envs_jax import Env, Observation, State, absorb, svg

ROLL, HOLD = 0, 1


class PigState(State):
    scores: jax.Array  # int32[2], by player
    total: jax.Array  # int32[]: what the mover has rolled this turn


class Pig(Env):
    num_actions = 2

    def __init__(self, goal=20):
        self.goal = goal

    def init(self, key):
        return PigState(
            current_player=jnp.int32(0),
            terminated=jnp.bool_(False),
            rewards=jnp.zeros(2),
            scores=jnp.zeros(2, jnp.int32),
            total=jnp.int32(0),
        )

    def step(self, state, action, key):
        mover, die = state.current_player, jax.random.randint(key, (), 1, 7)
        goes_on = (action == ROLL) & (die > 1)
        total = jnp.where(goes_on, state.total + die, 0)
        scores = state.scores.at[mover].add(jnp.where(action == HOLD, state.total, 0))
        wins = scores[mover] + total >= self.goal
        after = state.replace(
            current_player=jnp.where(goes_on, mover, 1 - mover),
            terminated=wins,
            rewards=wins * jnp.where(jnp.arange(2) == mover, 1.0, -1.0),
            scores=scores,
            total=total,
        )
        return absorb(state, after)

    def legal_action_mask(self, state):
        return jnp.ones(2, bool)

    def observe(self, state, player=None):
        player = state.current_player if player is None else player
        points = jnp.array([state.scores[player], state.scores[1 - player], state.total])
        return Observation(vector=jnp.append(points / self.goal, player == state.current_player))

    # The rest is for people, as in `plyzero play`.

    def move_name(self, state, move):
        return ("roll", "hold")[int(move)]

    def render(self, state, player=None):
        banked = [f"Player {seat} has banked {score}" for seat, score in enumerate(state.scores)]
        return svg.lines(f"First to {self.goal}", *banked, f"This turn's total is {state.total}")
