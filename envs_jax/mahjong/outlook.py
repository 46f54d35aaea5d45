"""What a player can work out from their own tiles and the open ones: progress, worth and danger."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from mahjax import Action, Meld

from envs_jax.backend import barrier
from envs_jax.mahjong import shanten, tiles
from envs_jax.mahjong.state import MahjongState
from envs_jax.mahjong.tiles import EAST, FIRST_DRAGON, FIRST_RED, IS_ORPHAN, KINDS, RANK, along

# The draws in a whole hand.
_DRAWS = 70
_IN_SUIT = (tiles.SUIT[:, None] == np.arange(3)).astype(np.float32)


class View(NamedTuple):
    """All that a player's features are made from. Rows by player start with their own."""

    hand: Array  # int32[34], concealed
    melded: Array  # int32[4, 34]
    unseen: Array  # int32[34]
    safe: Array  # bool[4, 34]
    dora: Array  # int32[34]
    value_honours: Array  # int32[4, 34]: the han that a triplet is worth
    reds: Array  # int32[4]: red fives, in melds and in the player's own hand
    riichi: Array  # bool[4]
    closed: Array  # bool[]
    time_left: Array  # the share of the draws that is still to come
    danger: Array  # float32[34, D]; see `_danger`


class Plan(NamedTuple):
    """The discards, as tile efficiency alone judges them."""

    shanten: Array  # int32[34], after each
    acceptance: Array  # int32[34]: the unseen tiles that would then lower it
    #: int32[34]: the discard with the most acceptance at the least shanten, if one is due.
    discard: Array


def view_of(state: MahjongState, player: Array) -> View:
    seats = tiles.seats_from(player)
    # A player who is offered a win has not yet passed its tile.
    may_win = state.legal_action_mask[player, Action.RON]
    winning = may_win & tiles.one_hot(tiles.offered_to(state, player))
    safe = tiles.safe(state)[seats].at[0].min(~winning)
    unseen, safe = barrier((tiles.unseen(state, player), safe))
    riichi = (state.riichi | state.riichi_declared)[seats]
    own_wind = EAST + state.seat_wind[seats, None] == KINDS
    reds = Meld.contains_red(state.melds[seats]).sum(axis=1, dtype=jnp.int32)
    time_left = tiles.draws_left(state, player) / _DRAWS
    threats = jnp.stack(
        [
            riichi * jnp.where(seats == state.dealer, 1.5, 1),  # The dealer wins half as much more.
            ~riichi * state.meld_counts[seats] / 3,
            ~riichi * (1 - time_left) / 3,
        ]
    )
    view = View(
        hand=tiles.concealed(state, player),
        melded=tiles.in_melds(state.melds[seats]).sum(axis=1),
        unseen=unseen,
        safe=safe,
        dora=tiles.dora(state),
        value_honours=own_wind + ((KINDS == EAST) | (KINDS >= FIRST_DRAGON)).astype(np.int32),
        reds=reds.at[0].add(state.hand_with_red[player, FIRST_RED:].sum()),
        riichi=riichi,
        closed=state.is_hand_concealed[player],
        time_left=time_left,
        danger=_danger(unseen, safe[1:], threats[:, 1:]),
    )
    return barrier(view)


def plan_of(view: View) -> Plan:
    kept = jnp.maximum(view.hand - np.eye(len(KINDS), dtype=np.int32), 0)
    after, improving = jax.vmap(shanten.improving)(kept)
    due = view.hand.sum() % 3 == 2
    after = jnp.where(due & (view.hand > 0), after, shanten.IMPOSSIBLE)
    acceptance = barrier((improving * view.unseen).sum(axis=1) * (after < shanten.IMPOSSIBLE))
    cost = 200 * after - acceptance + spare_first(view, view.hand) / 100
    return barrier(Plan(after, acceptance, first_of(cost) * due))


def spare_first(view: View, hand: Array) -> Array:
    """[34], below 100: a rough order in which to part with tiles that are equally efficient."""
    near = 2 * hand + along(hand, 1) + along(hand, -1) + (along(hand, 2) + along(hand, -2)) / 2
    central = ~tiles.IS_HONOUR * (1 + np.minimum(RANK, 8 - RANK)) / 8
    return near + central + 2 * view.dora + view.value_honours[0] / 4


def first_of(cost: Array) -> Array:
    """int32[34]: one tile of the kind that costs least."""
    return (barrier(cost.argmin()) == KINDS).astype(jnp.int32)


class Prospects(NamedTuple):
    """How a hand stands while it waits for a draw."""

    shanten: Array
    improving: Array  # bool[34]
    acceptance: Array
    features: list[Array]  # numbers near [0, 1]


def prospects(
    view: View, hand: Array, melded: Array, discard: Array, reds: Array, closed: Array
) -> Prospects:
    """Judges the concealed and the melded tiles that a player would have after a discard."""
    distance, improving = shanten.improving(hand)
    live, whole = barrier((improving * view.unseen, hand + melded))
    honours = view.value_honours[0]

    def total(values: Array) -> Array:
        return barrier(values.astype(jnp.float32).sum())

    acceptance, ready = total(live), distance == 0
    orphans, by_suit = total(whole * IS_ORPHAN), whole @ _IN_SUIT
    off_suit, simple_melds = by_suit.sum() - by_suit.max(), total(melded * IS_ORPHAN) == 0
    honour_han, dora = total(honours * (whole >= 3)), total(whole * view.dora) + reds
    # An open hand cannot declare riichi, so it needs one of the common yaku to win at all.
    has_yaku = (honour_han > 0) | (orphans == 0) | (off_suit == 0)
    near_yaku = has_yaku | (simple_melds & (orphans <= 2)) | (off_suit <= 2)
    features = [
        *(distance == n for n in range(4)),
        distance / 4,
        jnp.log1p(acceptance) / 3,
        ready * jnp.minimum(acceptance, 12) / 6,
        (distance == 1) * acceptance / 20,
        ready & (total(improving & (view.safe[0] | (discard > 0))) > 0),  # furiten
        total(live * IS_ORPHAN) / (acceptance + 1),
        total(live * view.dora) / (acceptance + 1),
        dora / 2,
        honour_han,
        total(honours * (hand == 2) * view.unseen) / 2,
        total(hand >= 2) / 4,
        total(whole >= 3) / 3,
        orphans / 5,
        orphans == 0,
        off_suit / 6,
        (off_suit <= 1),
        closed,
        ~closed & has_yaku,
        ~closed & ~near_yaku,
        total(hand) / 13,
        total(hand * (view.danger[:, 0] == 0)) * view.riichi[1:].any() / 4,
    ]
    return Prospects(distance, improving, acceptance, features)


def _danger(unseen: Array, safe: Array, threats: Array) -> Array:
    """How exposed a discard of each kind is, to opponents who are weighed as [3 ways, 3 players].

    It counts the ways in which unseen tiles could wait for it without furiten, which covers the
    defender's rules of thumb: genbutsu, suji and kabe. The columns are, against riichi, whether it
    is unsafe at all and its two-sided, closed and paired waits; and then all its waits against
    riichi, against open hands, and against the rest.
    """
    left, unsafe = unseen / 4, 1.0 - safe
    above, below = along(left, 1) * along(left, 2), along(left, -1) * along(left, -2)
    two_sided = above * along(unsafe, 3) + below * along(unsafe, -3)
    closed = along(left, 1) * along(left, -1) + above * (RANK == 6) + below * (RANK == 2)
    waits = [unsafe * ways for ways in (two_sided, closed, left * (left + 0.25))]
    any_wait = waits[0] + (waits[1] + waits[2]) / 4
    against_riichi = [(threats[0, :, None] * ways).sum(axis=0) for ways in (unsafe, *waits)]
    against_each = [(threat[:, None] * any_wait).sum(axis=0) for threat in threats]
    return jnp.stack(against_riichi + against_each, axis=1)
