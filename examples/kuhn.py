"""Kuhn poker, the smallest game in which it pays to bluff.

Each of two players antes a chip and is dealt one of three cards. They pass or bet a chip in turn.
Passing after a bet folds. Otherwise the higher card takes the pot.
"""

import jax
import jax.numpy as jnp

from envs_jax import Env, Observation, State, absorb, svg

PASS, BET = 0, 1


class KuhnState(State):
    cards: jax.Array  # int32[2], by player: 0 is the jack, 1 the queen and 2 the king
    history: jax.Array  # int32[3]: the actions so far, then -1


class Kuhn(Env):
    num_actions = 2
    has_hidden_state = True
    public_moves = True

    def init(self, key):
        return KuhnState(
            current_player=jnp.int32(0),
            terminated=jnp.bool_(False),
            rewards=jnp.zeros(2),
            cards=jax.random.permutation(key, 3)[:2],
            history=jnp.full(3, -1, jnp.int32),
        )

    def step(self, state, action, key=None):
        mover, turn = state.current_player, jnp.sum(state.history >= 0)
        facing_bet = jnp.any(state.history == BET)
        folds, calls = facing_bet & (action == PASS), facing_bet & (action == BET)
        over = facing_bet | ((turn == 1) & (action == PASS))

        winner = jnp.where(folds, 1 - mover, jnp.argmax(state.cards))
        chips = jnp.where(calls, 2.0, 1.0)
        after = state.replace(
            current_player=1 - mover,
            terminated=over,
            rewards=over * jnp.where(jnp.arange(2) == winner, chips, -chips),
            history=state.history.at[turn].set(action),
        )
        return absorb(state, after)  # A finished game stays as it is.

    def legal_action_mask(self, state):
        return jnp.ones(2, bool)

    def observe(self, state, player=None):
        """A player sees their own card and all the betting."""
        player = state.current_player if player is None else player
        card = jax.nn.one_hot(state.cards[player], 3)
        betting = jax.nn.one_hot(state.history, 2).ravel()
        return Observation(vector=jnp.concatenate([card, betting]))

    # The rest is for people, as in `plyzero play`.

    def move_name(self, state, move):
        return (("pass", "bet"), ("fold", "call"))[BET in state.history][int(move)]

    def render(self, state, player=None):
        player = state.current_player if player is None else player
        return svg.lines(f"You hold the {('jack', 'queen', 'king')[state.cards[player]]}")
