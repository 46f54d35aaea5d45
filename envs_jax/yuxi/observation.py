"""What one player knows, as arrays for the network."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.core import Observation
from envs_jax.yuxi import piles
from envs_jax.yuxi.cards import Weather
from envs_jax.yuxi.features import COUNTER_SCALE, POINT_SCALE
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
_ZONE_OF_ROW = np.eye(7, dtype=np.float32)[[0] * HAND_LIMIT + [1, 2, 3, 4, 5, 6]]


def observe(rules: Rules, tables: Tables, state: YuxiState, player: Array) -> Observation:
    """Returns `player`'s view. Which card the enemy has chosen stays hidden until it is played."""
    counts = _counts(tables, state, player)
    return Observation(
        planes=_planes(tables, state, player).reshape(rules.board.rows, rules.board.columns, -1),
        vector=_vector(rules, tables, state, player),
        items=_items(rules, tables, state, player, counts),
        counts=counts,
    )


def _squash(points: Array) -> Array:
    """Scales points: nearly linear for usual values, and below 4 for the largest."""
    return points / (POINT_SCALE + jnp.abs(points) / 4)


def _planes(tables: Tables, state: YuxiState, player: Array) -> Array:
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
    changing = jnp.stack(attributes, axis=1, dtype=jnp.float32)
    return jnp.concatenate([changing, look_up(tables.unit_features, cells.card)], axis=1)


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


def _counts(tables: Tables, state: YuxiState, player: Array) -> Array:
    """Returns float32[4, card capacity]: my hand, my deck, my grave and the enemy's grave."""
    cells, capacity = state.cells, len(tables.card_features)
    lists = [
        piles.of_player(state.hands, player),
        piles.of_player(state.decks, player),
        piles.of_player(state.played, player),
        piles.of_player(state.played, 1 - player),
        state.units,
    ]
    zones = [jnp.full(len(pile), zone) for zone, pile in enumerate(lists[:4])]
    zones.append(jnp.where(cells.camp == player, 2, 3))
    cards = jnp.concatenate(lists).astype(jnp.int32)
    # Units on the board were played, but are not in the grave.
    signs = np.repeat(np.array([1, 1, 1, 1, -1], np.float32), [len(pile) for pile in lists])
    places = jnp.concatenate(zones) * capacity + jnp.maximum(cards, 0)
    counts = jnp.zeros(4 * capacity, jnp.float32).at[places].add((cards != NO_CARD) * signs)
    return counts.reshape(4, capacity)


def _items(rules: Rules, tables: Tables, state: YuxiState, player: Array, counts: Array) -> Array:
    moving = state.current_player == player
    hand = piles.of_player(state.hands, player)
    chosen = jnp.where(moving & (state.chosen != NO_SLOT), hand[state.chosen], NO_CARD)
    top = jnp.where(rules.exchange, piles.of_player(state.decks, player)[:EXCHANGE_DEPTH], NO_CARD)
    cards = jnp.concatenate([hand, chosen[None], top])
    sizes = counts[1:].sum(axis=1)
    means = counts[1:] @ tables.card_features / jnp.maximum(sizes, 1)[:, None]
    rows = jnp.concatenate([look_up(tables.card_features, cards), means])
    zones = _ZONE_OF_ROW * jnp.concatenate([cards != NO_CARD, sizes > 0])[:, None]
    playable = jnp.pad(moving & (positions(tables, state, hand) != 0), (0, len(rows) - HAND_LIMIT))
    return jnp.concatenate([zones, playable[:, None].astype(jnp.float32), rows], axis=1)
