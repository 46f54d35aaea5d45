"""Games of one's own, for the page."""

import jax
import jax.numpy as jnp

from envs_jax import Actions, Env, Observation, State, absorb, svg
from tests.toy import Pile


class Heap(Pile):
    """Take the last stone.

    Whoever takes two moves again.
    """

    def __init__(self, size=40):
        self.size = size

    def init(self, key):
        return self.position(self.size)

    def move_name(self, state, move):
        return f"take {int(move) + 1}"

    def render(self, state, player=None):
        return svg.lines(f"<b>{state.stones}</b> stones")

    def compile_key(self):
        return self.size


class TableState(State):
    cards: jax.Array  # by player
    bids: jax.Array  # by player, or -1


class Auction(Env):
    """Four players each hold a card and make a sealed bid, which is paid if it is that card."""

    num_players, num_actions, has_hidden_state = 4, 4, True

    def init(self, key):
        cards = jax.random.permutation(key, 4)
        return TableState(jnp.int32(0), jnp.bool_(False), jnp.zeros(4), cards, jnp.full(4, -1))

    def step(self, state, action, key=None):
        mover = state.current_player
        bids, over = state.bids.at[mover].set(action), mover == 3
        rewards = over * (bids == state.cards) * 5.0
        return absorb(state, TableState((mover + 1) % 4, over, rewards, state.cards, bids))

    def legal_action_mask(self, state):
        return jnp.ones(4, bool)

    def observe(self, state, player=None):
        player = state.current_player if player is None else player
        return Observation(vector=jnp.array([state.cards[player], state.bids[player]], float))

    def render(self, state, player=None):
        return svg.lines(f"You hold {state.cards[player]}")

    def compile_key(self):
        return ()


class RowState(State):
    stones: jax.Array  # by cell: its owner, or -1


class Row(Env):
    """Fill three cells. Whoever takes the middle one loses at once."""

    num_actions = 3

    def init(self, key):
        return RowState(jnp.int32(0), jnp.bool_(False), jnp.zeros(2), jnp.full(3, -1))

    def step(self, state, action, key=None):
        mover = state.current_player
        rewards = (action == 1) * jnp.where(jnp.arange(2) == mover, -1.0, 1.0)
        stones = state.stones.at[action].set(mover)
        return absorb(state, RowState(1 - mover, jnp.bool_(action == 1), rewards, stones))

    def legal_action_mask(self, state):
        return (state.stones < 0) | state.terminated

    def observe(self, state, player=None):
        return Observation(jax.nn.one_hot(state.stones, 2)[None])

    def describe_actions(self, state, actions):
        return Actions(actions, destination=actions)

    def compile_key(self):
        return ()
