"""What one player knows, as arrays for the network."""

from functools import partial, reduce
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.backend import barrier
from envs_jax.core import Observation
from envs_jax.lanes import batch_last
from envs_jax.yuxi import piles
from envs_jax.yuxi.cards import Weather
from envs_jax.yuxi.features import CELL_COLUMNS, COUNTER_SCALE, ITEM_COLUMNS, PARTS, POINT_SCALE
from envs_jax.yuxi.rules import Rules, expected_result, positions, scores
from envs_jax.yuxi.state import (
    DIE_FACES,
    EXCHANGE_DEPTH,
    HAND_LIMIT,
    NO_SLOT,
    QUICK_PLAYS,
    YuxiState,
)
from envs_jax.yuxi.tables import NO_CARD, Tables, look_up

#: The rows of `Observation.items` are the hand's slots, the chosen card, the top two cards of the
#: deck, and the means over the deck, the grave and the enemy's grave.
CHOSEN_ROW = HAND_LIMIT
_ZONE_OF_ROW = np.array([0] * HAND_LIMIT + [1, 2, 3, 4, 5, 6])


def observe(rules: Rules, tables: Tables, state: YuxiState, player: Array) -> Observation:
    """Returns `player`'s view. Which card the enemy has chosen stays hidden until it is played."""
    changing, vector, lists = _survey(rules, tables, state, player)
    printed = _rows(tables.cell_rows, state.units)
    planes = printed + jnp.pad(changing, ((0, 0), (0, printed.shape[1] - CELL_COLUMNS)))
    return Observation(
        planes=planes.reshape(rules.board.rows, rules.board.columns, -1),
        vector=vector,
        items=_items(tables, lists),
        counts=_counts(tables, lists),
    )


class _Lists(NamedTuple):
    """The cards that the viewer can see. A grave is what was played, less what is on the board."""

    singles: Array  # int16[10]: the hand, the chosen card and the top of the deck
    piles: Array  # int16[3, n]: the deck, and what the viewer and the enemy have played
    on_board: Array  # int16[2, cells]: the viewer's units, and the enemy's
    sizes: Array  # int32[13]: the cards behind each row of the items
    playable: Array  # bool[13]


@partial(batch_last, static=1)
def _survey(
    rules: Rules, tables: Tables, state: YuxiState, player: Array
) -> tuple[Array, Array, _Lists]:
    return (
        _changing(tables, state, player),
        _vector(rules, tables, state, player),
        _lists(rules, tables, state, player),
    )


def _rows(table: Array, cards: Array) -> Array:
    """The rows of cards. Clipping takes `NO_CARD`, read without its sign, to the blank last row."""
    return jnp.asarray(table).at[piles.ordinal(cards)].get(mode="clip")


def _squash(points: Array) -> Array:
    """Scales points: nearly linear for usual values, and below 4 for the largest."""
    return points / (POINT_SCALE + jnp.abs(points) / 4)


def _changing(tables: Tables, state: YuxiState, player: Array) -> Array:
    """Returns float32[cells, 16]: what a cell holds beyond the print of its card."""
    cells = state.cells
    mine = cells.occupied & (cells.camp == player)
    theirs = cells.occupied & ~mine
    worth = _squash(cells.worth(look_up(tables.printed, cells.card)))
    counters = (cells.armor, cells.money, cells.cd, cells.charge, cells.rest)
    attributes = [
        *(cells.weather == weather.value for weather in list(Weather)[1:]),
        ~cells.occupied,
        mine,
        theirs,
        mine * worth,
        theirs * worth,
        _squash(cells.points),
        *(counter / COUNTER_SCALE for counter in counters),
        cells.occupied & cells.asleep,
    ]
    return jnp.column_stack(attributes).astype(jnp.float32)


def _vector(rules: Rules, tables: Tables, state: YuxiState, player: Array) -> Array:
    board, cells = rules.board, state.cells
    size = len(cells.card)
    moving = state.current_player == player
    score = scores(tables, state)
    mine, theirs = piles.of_player(score, player), piles.of_player(score, 1 - player)
    die = state.die_sign * (1 - 2 * player)
    lead = mine - theirs + die * (DIE_FACES + 1) / 2
    empty = jnp.sum(~cells.occupied)
    turns_left = 2 * board.round_limit - 1 - state.turn
    hands, decks = piles.size(state.hands), piles.size(state.decks)
    values = [
        moving,
        moving & (state.chosen != NO_SLOT),
        moving & state.may_swap,
        ~state.main_played,
        1 - state.quick_played / QUICK_PLAYS,
        state.last_turn_passed,
        state.starter == player,
        die > 0,
        die < 0,
        turns_left / (2 * board.round_limit),
        *(turns_left == n for n in range(3)),
        mine / (2 * size),
        theirs / (2 * size),
        _squash(lead) / 2,
        jnp.tanh(lead / 3),
        expected_result(mine - theirs, die),
        empty / size,
        empty % 2,
        *(empty == n for n in range(4)),
        *(piles.of_player(hands, who) / HAND_LIMIT for who in (player, 1 - player)),
        *(piles.of_player(decks, who) / board.deck_size for who in (player, 1 - player)),
    ]
    return jnp.stack(values, dtype=jnp.float32)


def _lists(rules: Rules, tables: Tables, state: YuxiState, player: Array) -> _Lists:
    moving = state.current_player == player
    hand, deck = piles.of_player(state.hands, player), piles.of_player(state.decks, player)
    chosen = jnp.where(moving, piles.in_slot(hand, state.chosen), NO_CARD)
    top = jnp.where(rules.exchange, deck[:EXCHANGE_DEPTH], NO_CARD)
    singles = jnp.concatenate([hand, chosen[None], top])
    sides = player, 1 - player
    whole = jnp.stack([deck, *(piles.of_player(state.played, side) for side in sides)])
    on_board = jnp.stack([jnp.where(state.cells.camp == s, state.units, NO_CARD) for s in sides])
    pile_sizes = piles.size(whole) - jnp.pad(piles.size(on_board), (1, 0))
    sizes = jnp.concatenate([singles != NO_CARD, pile_sizes])
    playable = jnp.pad(moving & (positions(tables, state, hand) != 0), (0, len(sizes) - HAND_LIMIT))
    return _Lists(singles, whole, on_board, sizes, playable)


def _counts(tables: Tables, lists: _Lists) -> Array:
    """Returns float32[4, card capacity]: my hand, my deck, my grave and the enemy's grave."""
    capacity = len(tables.card_features)
    parts = [lists.singles[:HAND_LIMIT], *lists.piles, *lists.on_board]
    zones, signs = np.repeat([[0, 1, 2, 3, 2, 3], [1, 1, 1, 1, -1, -1]], list(map(len, parts)), 1)
    cards = jnp.concatenate(parts).astype(jnp.int32)
    places = zones * capacity + jnp.maximum(cards, 0)
    zeros = jnp.zeros(4 * capacity, jnp.int8).at[places]
    changes = (cards != NO_CARD) * signs.astype(np.int8)
    counts = zeros.add(changes, mode="promise_in_bounds", wrap_negative_indices=False)
    return counts.astype(jnp.float32).reshape(4, capacity)


def _items(tables: Tables, lists: _Lists) -> Array:
    """Each row is its zone, whether it may be played, and the mean features of its cards."""

    def total(cards: Array) -> Array:
        # Added one at a time, the rows are never copied out of their table.
        return barrier(reduce(jnp.add, [_rows(tables.item_rows, card) for card in cards.T]))

    in_piles = total(lists.piles) - jnp.pad(total(lists.on_board), ((1, 0), (0, 0)))
    singles = jnp.pad(lists.singles, (0, len(in_piles)), constant_values=NO_CARD)
    parts = _rows(tables.item_rows, singles) + jnp.pad(in_piles, ((len(lists.singles), 0), (0, 0)))
    scale = 1 / (PARTS * jnp.maximum(lists.sizes, 1))
    column = np.arange(parts.shape[1])
    in_zone = (column == _ZONE_OF_ROW[:, None]) & (lists.sizes > 0)[:, None]
    playable = (column == ITEM_COLUMNS - 1) & lists.playable[:, None]
    return jnp.where(in_zone | playable, 1, parts * scale[:, None])
