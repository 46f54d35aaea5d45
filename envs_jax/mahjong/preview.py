"""What each action would leave a player with."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from mahjax import Action, Meld, Tile

from envs_jax.backend import barrier
from envs_jax.core import Actions
from envs_jax.mahjong import outlook, shanten, tiles
from envs_jax.mahjong.rules import ACTIONS, FIRST_KAN, IS_CALL, IS_DISCARD
from envs_jax.mahjong.state import MahjongState
from envs_jax.mahjong.tiles import IS_HONOUR, RANK, along

DISCARD, RIICHI, WIN, PON, CHI, KAN, PASS, ABORT = range(NUM_KINDS := 8)
_KIND = np.select(
    [
        IS_DISCARD,
        ACTIONS == Action.RIICHI,
        np.isin(ACTIONS, [Action.TSUMO, Action.RON]),
        np.isin(ACTIONS, [Action.PON, Action.PON_RED]),
        IS_CALL & (ACTIONS >= Action.CHI_L),
        ACTIONS <= Action.OPEN_KAN,
        ACTIONS == Action.PASS,
    ],
    [DISCARD, RIICHI, WIN, PON, CHI, KAN, PASS],
    ABORT,
)


@jax.jit
def describe(state: MahjongState, actions: Array) -> Actions:
    """Riichi, pon and chi are judged together with the discard that is likely to follow them."""
    mover = state.current_player
    view = outlook.view_of(state, mover)
    plan = outlook.plan_of(view)
    kept = view.hand - plan.discard
    best = outlook.prospects(view, kept, view.melded[0], plan.discard, view.reds[0], view.closed)
    drawn, of_tiles = tiles.drawn_by(state, mover), barrier(_tile_features(view))

    def one(action: Array) -> Actions:
        kind, is_call = jnp.asarray(_KIND)[action], jnp.asarray(IS_CALL)[action]
        own_kan = (kind == KAN) & ~is_call
        tile = jnp.select(
            [action < FIRST_KAN, own_kan],
            [action, action - FIRST_KAN],
            jnp.maximum(drawn, state.target),
        )
        named = barrier(tiles.one_hot(tile))
        called = tiles.in_melds(Meld.init(action, tile, 0)) * is_call
        laid_down = barrier(called - named * is_call + named * own_kan * view.hand)
        hand = barrier(jnp.maximum(view.hand - laid_down, 0))

        cost = 100 * (shanten.after_each(hand, -1) + named) + outlook.spare_first(view, hand)
        discard = jnp.select(
            [kind == DISCARD, (kind == PON) | (kind == CHI), (kind == KAN) | (kind == PASS)],
            [named, outlook.first_of(cost), 0],
            plan.discard,
        )
        is_red = Tile.is_tile_red(tile)
        loses_red = is_red & (kind == DISCARD)
        hand, discard = barrier((jnp.maximum(hand - discard, 0), discard))
        after = outlook.prospects(
            view,
            hand,
            view.melded[0] + laid_down + named * is_call,
            discard,
            view.reds[0] + (is_red & is_call) - loses_red,
            view.closed & ~is_call,
        )

        as_fast = after.shanten == best.shanten
        numbers = [
            *after.features,
            after.shanten < best.shanten,
            after.shanten > best.shanten,
            as_fast * 2 * jnp.log((after.acceptance + 2) / (best.acceptance + 2)),
            as_fast & (after.acceptance >= best.acceptance),
            loses_red,
            view.time_left,
            view.riichi[1:].any(),
        ]
        parts = [
            kind == np.arange(NUM_KINDS),
            jnp.stack(numbers, dtype=jnp.float32),
            discard.astype(jnp.float32) @ of_tiles,
        ]
        item = jnp.where(kind == RIICHI, -1, Tile.to_tile_type(tile))
        return Actions(action, kind, item=item, features=jnp.concatenate(parts))

    return jax.vmap(one)(actions)


def _tile_features(view: outlook.View) -> Array:
    """float32[34, F]: what it means to discard each kind."""
    hand, unseen, edge = view.hand, view.unseen, np.minimum(RANK, 8 - RANK)
    columns = [
        IS_HONOUR,
        *(~IS_HONOUR & (edge == n) for n in range(2)),
        view.value_honours[0] * unseen / 3,
        view.dora,
        along(view.dora, 1) + along(view.dora, -1),
        (hand - 1) / 2,
        (along(hand, 1) + along(hand, -1)) / 2,
        (along(hand, 2) + along(hand, -2)) / 2,
        unseen / 3,
        sum(along(unseen, n) for n in (-2, -1, 1, 2)) / 12,
        view.safe[0],
    ]
    return jnp.concatenate([jnp.stack(columns, axis=1, dtype=jnp.float32), view.danger], axis=1)
