"""The bridge to mahjax's `red_mahjong`, which holds all the rules.

Its `no_red_mahjong` is quicker, but in 0.1.6 it points three dora indicators at the wrong tile,
overlooks called runs when it scores a hand, and allows only one kan.
"""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import mahjax
import numpy as np
from jax import Array
from mahjax import Action, Hand
from mahjax.red_mahjong import env as red

from envs_jax import backend
from envs_jax.mahjong import tiles
from envs_jax.mahjong.state import MahjongState

ACTIONS = np.arange(Action.NUM_ACTION)
FIRST_KAN = 37
IS_DISCARD = (ACTIONS < FIRST_KAN) | (ACTIONS == Action.TSUMOGIRI)
IS_CALL = (ACTIONS >= Action.PON) & (ACTIONS < Action.PASS)
_FIELDS = {field.name for field in dataclasses.fields(MahjongState)}
_DEFAULT = mahjax.default_state()
_ONE_HAND = mahjax.make("red_mahjong", round_mode="single")


@jax.jit
def deal(key: Array) -> MahjongState:
    return from_mahjax(_ONE_HAND.init(key), jnp.zeros_like(_DEFAULT.players.can_win))


def legal_actions(state: MahjongState) -> Array:
    """A player who may win a discard is asked only about that, and afterwards about calling it.

    mahjax asks both at once unless another player has a stronger claim, which gives that away.
    """
    own = state.legal_action_mask[state.current_player]
    return own & ~(IS_CALL & own[Action.RON])


@jax.jit
def step(state: MahjongState, action: Array) -> MahjongState:
    after = backend.choose(cpu=_game_by_game, accelerator=_all_at_once)(state, action)
    tile = jnp.where(action == Action.TSUMOGIRI, state.last_draw, action)
    discarded = tiles.one_hot(tile) & jnp.asarray(IS_DISCARD)[action]
    after = after.replace(passed=state.passed | (state.riichi[:, None] & discarded))

    # In two cases the table stays as it is. At an abortive draw, mahjax would deal again. At the
    # first of the two questions above, it would take a pass as the answer to both.
    mover, claims = state.current_player, state.legal_action_mask
    offered = red._claims_open_to(claims, mover)
    may_call = (action == Action.PASS) & offered[Action.RON] & (offered & IS_CALL).any()
    may_call &= ~state.terminated
    still = state.replace(
        terminated=state.terminated | (action == Action.KYUUSHU),
        rewards=jnp.zeros_like(state.rewards),
        legal_action_mask=claims.at[mover, Action.RON].min(~may_call),
        furiten_by_pass=state.furiten_by_pass.at[mover].max(may_call),
    )
    return jax.tree.map(lambda *x: jnp.where(still.terminated | may_call, *x), still, after)


def rule_based_action(state: MahjongState, key: Array) -> Array:
    """The choice of mahjax's rule-based player."""
    return mahjax.rule_based_player(to_mahjax(state), key).astype(jnp.int32)


def to_mahjax(state: MahjongState) -> mahjax.State:
    """The same position as mahjax's state, with no history and no rewards."""

    def filled(part: Any, *others: str) -> Any:
        names = vars(part).keys() & _FIELDS - {*others}
        return part.replace(**{name: getattr(state, name) for name in names})

    return filled(_DEFAULT, "rewards").replace(
        current_player=state.current_player.astype(jnp.int8),
        legal_action_mask=legal_actions(state),
        players=filled(_DEFAULT.players).replace(hand=jax.vmap(Hand.to_34)(state.hand_with_red)),
        round_state=filled(_DEFAULT.round_state),
    )


def from_mahjax(table: mahjax.State, passed: Array) -> MahjongState:
    def fields(table: mahjax.State) -> dict[str, Array]:
        return vars(table) | vars(table.players) | vars(table.round_state)

    found, default = fields(table), fields(_DEFAULT)
    own = {name: jnp.asarray(found[name], default[name].dtype) for name in _FIELDS & found.keys()}
    return MahjongState(**own, passed=passed).replace(
        current_player=table.current_player.astype(jnp.int32),
        terminated=table.round_state.terminated_round,
    )


@jax.jit
def _all_at_once(state: MahjongState, action: Array) -> MahjongState:
    """As mahjax's `step` does, works out every kind of action and keeps one."""
    table = red._dispatch_action_auto(to_mahjax(state), action, jax.random.key(0))
    return from_mahjax(red._finalize_step_state(table), state.passed)


@jax.custom_batching.sequential_vmap
@jax.jit
def _game_by_game(state: MahjongState, action: Array) -> MahjongState:
    """Works out only the kind of action that was taken, which `jax.vmap` would not allow.

    mahjax's `verify_step` does so too, but also compiles the deals of later hands.
    """
    branches = [  # In the order of ACTION_FUN_MAP.
        lambda table: red._discard(table, action),
        lambda table: red._kan(table, action),
        red._riichi,
        red._ron,
        red._tsumo,
        lambda table: red._pon(table, action),
        lambda table: red._chi(table, action),
        red._pass,
    ]
    table = jax.lax.switch(red.ACTION_FUN_MAP[action], branches, to_mahjax(state))
    return from_mahjax(red._finalize_step_state(table), state.passed)
