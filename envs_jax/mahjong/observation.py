"""What a player observes: a row for each of the 34 kinds of tile, and a vector."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from mahjax import Action

from envs_jax.core import Observation
from envs_jax.mahjong import outlook, shanten, tiles
from envs_jax.mahjong.state import PLAYERS, MahjongState


@jax.jit
def observe(state: MahjongState, player: Array) -> Observation:
    view, seats = outlook.view_of(state, player), tiles.seats_from(player)
    plan = outlook.plan_of(view)
    kept = view.hand - plan.discard
    best = outlook.prospects(view, kept, view.melded[0], plan.discard, view.reds[0], view.closed)
    drawn, offered = tiles.drawn_by(state, player), tiles.offered_to(state, player)
    held_reds = state.hand_with_red[player, tiles.FIRST_RED :]
    turns = np.arange(1, state.river.shape[1] + 1)[:, None]

    by_kind = [
        view.hand,
        (held_reds[:, None] * (tiles.FIVES[:, None] == tiles.KINDS)).sum(axis=0),
        tiles.one_hot(jnp.maximum(drawn, offered)),
        view.unseen - 2,
        view.dora,
        jnp.where(plan.shanten < shanten.IMPOSSIBLE, 1 + plan.shanten, 0) / 2,
        plan.acceptance / 20,
        best.improving,
        *view.melded,
        *view.safe,
        *(tiles.discards(state) * turns).max(axis=1)[seats] / 12,
    ]

    own_actions = state.legal_action_mask[player] & (player == state.current_player)
    may_win = own_actions[Action.RON] | own_actions[Action.TSUMO]
    exposure = view.danger[:, -3]
    numbers = [
        *best.features,
        view.time_left,
        *(view.time_left < share for share in (0.1, 0.25, 0.5)),
        state.kyotaku / 2,
        (state.dora_indicators[1:] >= 0).sum(),
        drawn >= 0,
        offered >= 0,
        own_actions[Action.RIICHI],
        2 * may_win,
        may_win * (((view.hand + view.melded[0]) * view.dora).sum() + view.reds[0]),
        state.furiten_by_pass[player],
        view.riichi[1:].any(),
        (plan.discard * exposure).sum(),
        jnp.where(view.hand > 0, exposure, jnp.inf).min(),
    ]
    by_player = [
        state.seat_wind[player] == np.arange(PLAYERS),
        view.riichi,
        state.ippatsu[seats],
        state.meld_counts[seats] / 3,
        ((view.melded * view.dora).sum(axis=1) + view.reds) / 3,
        ((view.melded >= 3) * view.value_honours).sum(axis=1) / 2,
    ]
    vector = jnp.concatenate([jnp.stack(numbers, dtype=jnp.float32), *by_player])
    # Counts go up to 4. The rest shrinks with them, lest so many numbers drown out the vector.
    return Observation(vector=vector, items=jnp.stack(by_kind, axis=1, dtype=jnp.float32) / 4)
