"""Leduc hold'em, with OpenSpiel's rules and action numbers.

The deck has two jacks, two queens and two kings. Each of two players antes a chip and is dealt a
card. They bet, one public card is turned, and they bet again. A raise is 2 chips in the first round
and 4 in the second, and a round allows two. A pair with the public card wins, or else the higher
card.
"""

import jax
import jax.numpy as jnp

from envs_jax import Env, Observation, State, absorb

FOLD, CALL, RAISE = 0, 1, 2


class LeducState(State):
    cards: jax.Array  # int32[2], by player: from 0 to 5, and card // 2 is the rank
    public: jax.Array  # int32[]: -1 until it is turned
    stakes: jax.Array  # float32[2], by player: chips in the pot
    history: jax.Array  # int32[2, 4], by round: the actions so far, then -1

    @property
    def round(self):
        return jnp.int32(self.public >= 0)


class Leduc(Env):
    num_actions = 3
    has_hidden_state = True
    public_moves = True

    def init(self, key):
        return LeducState(
            current_player=jnp.int32(0),
            terminated=jnp.bool_(False),
            rewards=jnp.zeros(2),
            cards=jax.random.permutation(key, 6)[:2],
            public=jnp.int32(-1),
            stakes=jnp.ones(2),
            history=jnp.full((2, 4), -1, jnp.int32),
        )

    def step(self, state, action, key):
        mover, turn = state.current_player, jnp.sum(state.history[state.round] >= 0)
        raised_by = (action == RAISE) * 2 * (state.round + 1)
        stakes = state.stakes.at[mover].set(state.stakes.max() + raised_by)
        stakes = jnp.where(action == FOLD, state.stakes, stakes)

        round_ends = (action == CALL) & (turn > 0)
        turns_card = round_ends & (state.round == 0)
        in_deck = ~jnp.isin(jnp.arange(6), state.cards)
        public = jax.random.choice(key, 6, p=in_deck / 4)

        ranks = state.cards // 2
        strength = ranks + 3 * (ranks == state.public // 2)
        lead = jnp.where(action == FOLD, 2 * mover - 1, jnp.sign(strength[0] - strength[1]))
        over = (action == FOLD) | (round_ends & (state.round == 1))
        after = state.replace(
            current_player=jnp.where(turns_card, 0, 1 - mover),
            terminated=over,
            rewards=over * lead * stakes.min() * jnp.array([1, -1]),
            public=jnp.where(turns_card, public, state.public),
            stakes=stakes,
            history=state.history.at[state.round, turn].set(action),
        )
        return absorb(state, after)

    def legal_action_mask(self, state):
        facing_raise = state.stakes[0] != state.stakes[1]
        raises = jnp.sum(state.history[state.round] == RAISE)
        return jnp.array([facing_raise, True, raises < 2])

    def observe(self, state, player=None):
        """A player sees their own card, the public one and all the betting. Suits never matter."""
        player = state.current_player if player is None else player
        ranks = jax.nn.one_hot(jnp.array([state.cards[player], state.public]) // 2, 3)
        betting = state.history[..., None] == jnp.array([CALL, RAISE])
        return Observation(vector=jnp.concatenate([ranks.ravel(), betting.ravel()]))
