"""Dealing again all that the mover cannot see."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from mahjax import Hand
from mahjax.red_mahjong import env as red

from envs_jax.core import random_action
from envs_jax.mahjong import rules, tiles
from envs_jax.mahjong.state import PLAYERS, MahjongState
from envs_jax.mahjong.tiles import FIRST_RED, FIVES, INDICATORS, KINDS

_KIND, _COPY = np.divmod(np.arange(136), 4)
# The tiles of each pair, triplet and run, by its lowest kind.
_GROUPS = np.concatenate(
    [2 * np.eye(34), 3 * np.eye(34), sum(np.eye(34, k=n) for n in range(3))]
).astype(np.int32)


@jax.jit
def resample(state: MahjongState, key: Array) -> MahjongState:
    """Shuffles the unseen tiles among the wall and the other hands.

    A player in riichi gets a ready hand. Nobody else claims a tile that the mover is offered.
    """
    hands, deck = _deal(state, key)
    is_mover = np.arange(PLAYERS) == state.current_player
    waits = red.v_can_win(jax.vmap(Hand.to_34)(hands), KINDS)

    def others(name: str, theirs: Array) -> dict[str, Array]:
        own = getattr(state, name)
        return {name: jnp.where(is_mover.reshape(-1, *[1] * (own.ndim - 1)), own, theirs)}

    world = state.replace(
        deck=deck,
        ura_dora_indicators=jnp.where(state.dora_indicators >= 0, deck[INDICATORS - 1], -1),
        last_draw=tiles.drawn_by(state, state.current_player),
        **others("hand_with_red", hands),
        **others("legal_action_mask", jnp.zeros((), bool)),
        **others("can_win", waits),
        **others("furiten_by_discard", (waits & tiles.discards(state).any(axis=1)).any(axis=1)),
        **others("furiten_by_pass", (waits & state.passed).any(axis=1)),
    )
    return _scored_ahead(world)


def _deal(state: MahjongState, key: Array) -> tuple[Array, Array]:
    """Returns the other players' hands, and the deck. Its spent places are left blank."""
    ready_key, red_key, order_key = jax.random.split(key, 3)
    mover = state.current_player
    unseen, is_other = tiles.unseen(state, mover), np.arange(PLAYERS) != mover
    sets = 4 - state.meld_counts.astype(jnp.int32)
    groups = (sets + 1) * (is_other & (state.riichi | state.riichi_declared))
    by_player = groups, tiles.safe(state), jax.random.split(ready_key, PLAYERS)
    _, ready = jax.lax.scan(lambda left, player: _ready_hand(left, *player), unseen, by_player)

    # Ready hands take the first unseen copies of a kind. The rest fill the hands, then the wall.
    red_copy = jax.random.randint(red_key, (3,), 0, unseen[FIVES])
    red_copy = jnp.where(tiles.unseen_reds(state, mover), 4 * FIVES + red_copy, len(_KIND))
    reds = np.arange(FIRST_RED, FIRST_RED + 3, dtype=np.int8)
    faces = jnp.asarray(_KIND, jnp.int8).at[red_copy].set(reds, mode="drop")
    owner = (ready.cumsum(axis=0)[:, _KIND] <= _COPY).sum(axis=0)
    loose = (owner == PLAYERS) & (unseen[_KIND] > _COPY)
    order = jnp.argsort(jnp.where(loose, jax.random.uniform(order_key, loose.shape), 1))
    filled = jnp.cumsum(is_other * (3 * sets + 1) - ready.sum(axis=1))
    owner = jnp.where(loose, (filled[:, None] <= jnp.argsort(order)).sum(axis=0), owner)

    hands = jnp.zeros_like(state.hand_with_red).at[owner, faces].add(1, mode="drop")
    face_down = tiles.face_down(state)
    deck = jnp.where(face_down, faces[order][filled[-1] + face_down.cumsum() - 1], -1)
    return hands, deck.at[INDICATORS].max(state.dora_indicators)


def _ready_hand(left: Array, groups: Array, safe: Array, key: Array) -> tuple[Array, Array]:
    """Draws a pair and then sets, and puts one tile back. Returns what is left, and the hand.

    If the tiles that are left make no further set, the hand comes out short.
    """

    def add_group(number: Array, hand: Array) -> Array:
        n = left - hand
        pairs, runs = n * (n - 1) // 2, n * tiles.along(n, 1) * tiles.along(n, 2)
        sets = jnp.concatenate([pairs * (n - 2) // 3, runs])
        ways = jnp.concatenate([pairs * (number == 0), sets * (number > 0)])
        group = jnp.asarray(_GROUPS)[random_action(ways, jax.random.fold_in(key, number))]
        return hand + group * ((number < groups) & ways.any())

    hand = jax.lax.fori_loop(0, 5, add_group, jnp.zeros_like(left))
    # Players seldom wait in furiten.
    wait = random_action(hand * jnp.where(safe, 1, 100), jax.random.fold_in(key, 5))
    hand = jnp.maximum(hand - (wait == KINDS), 0)
    return left - hand, hand


def _scored_ahead(state: MahjongState) -> MahjongState:
    """Has mahjax score the wins that may come next, as it did before the latest tile was drawn."""
    mover, drew = state.current_player, state.last_draw >= 0
    hands = state.hand_with_red.at[mover, state.last_draw].add(-drew.astype(jnp.int8))
    scores = red.yaku_judge_for_discarded_or_kanned_tile_and_next_draw_tile(
        rules.to_mahjax(state.replace(hand_with_red=hands)),
        state.target,
        jnp.where(drew, state.last_draw, tiles.next_tile(state)),
    )
    has_yaku, fan, fu = (jnp.where(drew, score[:, 1:], score) for score in scores)
    return state.replace(has_yaku=has_yaku, fan=fan, fu=fu)
