"""Games and judges whose right answers are known."""

import jax
import jax.numpy as jnp

from envs_jax import Env, Observation, State, absorb
from plyzero.agents.searching import NetworkAgent, _Plan
from plyzero.search import SearchConfig
from plyzero.store import records
from plyzero.store.replays import Recorder

SAFE, CARD, DIE, OTHER_DIE = range(4)


class WagerState(State):
    card: jax.Array  # 1 or -1, face down
    turn: jax.Array
    tipped: jax.Array  # -1 until the first decision of a move


class Wager(Env):
    """Each of two players makes a move of two decisions. The first is to pay a tip of 0.2 or not.

    The second takes a sure 0.25, a hidden card of 0.25 or -0.25, or one of two dice that each pay
    -0.25 or 0.75. Only the tip and the card are mistakes.
    """

    num_actions = 4

    def compile_key(self):
        return ()

    def init(self, key):
        card = jax.random.rademacher(key, ())
        start = jnp.int32(0), jnp.bool_(False), jnp.zeros(2)
        return WagerState(*start, card, jnp.int32(0), jnp.int32(-1))

    def step(self, state, action, key):
        first, mover = state.tipped < 0, state.current_player
        dice = 0.25 + 0.5 * jax.random.rademacher(key, (2,))
        won = jnp.where(first, -0.2 * action, jnp.array([0.25, state.card / 4, *dice])[action])
        after = state.replace(
            current_player=jnp.where(first, mover, 1 - mover),
            terminated=~first & (state.turn == 1),
            rewards=jnp.where(jnp.arange(2) == mover, won, -won),
            turn=state.turn + ~first,
            tipped=jnp.where(first, action, -1),
        )
        return absorb(state, after)

    def legal_action_mask(self, state):
        return jnp.arange(4) < jnp.where(state.tipped < 0, 2, 4)

    def observe(self, state, player=None):
        return Observation(vector=jnp.array([state.turn, state.tipped], jnp.float32))

    def resample_hidden(self, state, key):
        return state.replace(card=jax.random.rademacher(key, ()))

    def mid_move(self, state):
        return state.tipped >= 0


class Opinionated(NetworkAgent):
    """In the place of a network it has fixed logits for the actions, and values of 0."""

    def __init__(self, logits, **options):
        super().__init__(None, jnp.array(logits, jnp.float32), SearchConfig(**options))

    def _plan(self, env):
        return _Plan(_fixed_logits, None, self.config, None), (self.variables,)


def _fixed_logits(env, setting, logits):
    return lambda states, actions, keys: (logits[actions], jnp.zeros(len(actions)))


def save(path, env, *games):
    """Each game is the arguments of `Recorder.record`, by name."""
    with records.writing(path) as write:
        for game in games:
            write(Recorder(env).record(**{"players": ["Ann", "Bo"], **game}))
    return path
