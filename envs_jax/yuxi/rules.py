"""The course of a game: the deal, legal decisions, turns and the ending."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.core import absorb
from envs_jax.lanes import batch_last
from envs_jax.yuxi import chain, effects, grid, piles
from envs_jax.yuxi.cards import Aim, Board, Weather
from envs_jax.yuxi.state import (
    DIE_FACES,
    END_TURN,
    EXCHANGE_DEPTH,
    FIRST_CELL,
    FIRST_SWAP,
    HAND_LIMIT,
    NO_SLOT,
    OPENING_HAND,
    QUICK_PLAYS,
    Cells,
    YuxiState,
    card_limit,
)
from envs_jax.yuxi.tables import NO_CARD, Tables, look_up

#: How much of the die the starter adds to their lead.
DIE_RULES = {"first": 1, "second": -1, "none": 0}
_PLAYERS = np.arange(2, dtype=np.int32)
_SLOTS = np.arange(HAND_LIMIT, dtype=np.int32)


class Rules(NamedTuple):
    """The options of a game, which compiled code treats as constant."""

    board: Board
    exchange: bool
    die: str  # first, second or none


def deal(rules: Rules, tables: Tables, deck_numbers: Array, key: Array) -> YuxiState:
    """Tosses for the start, shuffles two decks and deals. The starter has drawn for turn 1."""
    coin, shuffle = jax.random.split(key)
    starter = jax.random.bernoulli(coin).astype(jnp.int32)
    decks = piles.shuffle(look_up(tables.deck_lists, deck_numbers), shuffle)
    return start(rules, decks, deck_numbers, starter)


def start(rules: Rules, decks: Array, deck_numbers: Array, starter: Array) -> YuxiState:
    """Deals from int16[2, deck size], top first. A `NO_CARD` there is a card that is missing."""
    board = rules.board
    decks = jnp.pad(decks, ((0, 0), (0, HAND_LIMIT)), constant_values=NO_CARD)
    no_hands = jnp.full((2, HAND_LIMIT), NO_CARD, jnp.int16)
    hands, decks = piles.draw(no_hands, decks, OPENING_HAND + (starter == _PLAYERS))
    size = board.rows * board.columns
    zero, false = jnp.zeros((), jnp.int32), jnp.zeros((), bool)
    return YuxiState(
        current_player=starter,
        terminated=false,
        rewards=jnp.zeros(2, jnp.float32),
        units=jnp.full(size, NO_CARD, jnp.int16),
        attributes=jnp.zeros((len(Cells._fields) - 1, size), jnp.int8),
        hands=hands,
        decks=decks,
        played=jnp.full((2, card_limit(board)), NO_CARD, jnp.int16),
        deck_numbers=deck_numbers,
        starter=starter,
        turn=zero,
        chosen=jnp.int32(NO_SLOT),
        main_played=false,
        quick_played=zero,
        may_swap=jnp.bool_(rules.exchange),
        last_turn_passed=false,
        die_sign=die_sign(rules.die, starter),
        die_roll=zero,
    )


def positions(tables: Tables, state: YuxiState, cards: Array) -> Array:
    """Returns the bitboard of cells where the mover may play each card, or 0 if it may not."""
    cells, printed = state.cells, look_up(tables.printed, cards)
    allies = cells.occupied & (cells.camp == state.current_player)
    exposed = cells.occupied & ~allies & (cells.weather != Weather.FOG.value)
    empty, own, enemy = grid.pack(~cells.occupied), grid.pack(allies), grid.pack(exposed)
    aims = {Aim.EMPTY: empty, Aim.UNIT: own | enemy, Aim.ALLY: own, Aim.ENEMY: enemy}
    has_play = jnp.where(printed.quick == 1, state.quick_played < QUICK_PLAYS, ~state.main_played)
    anywhere = (1 << len(cells.card)) - 1
    return jnp.where(has_play & (cards != NO_CARD), effects.case(printed.aim, aims, anywhere), 0)


@batch_last
def legal_actions(tables: Tables, state: YuxiState) -> Array:
    """Returns bool[actions]. Of equal cards in a hand, only the first may be named."""
    hand = piles.of_player(state.hands, state.current_player)
    top = piles.of_player(state.decks, state.current_player)[:EXCHANGE_DEPTH]
    distinct, cells = piles.is_first_copy(hand), positions(tables, state, hand)
    swaps = state.may_swap & distinct[:, None] & (top != NO_CARD)
    choices = jnp.concatenate([distinct & (cells != 0), jnp.ones(1, bool), swaps.ravel()])
    chosen_cells = jnp.sum(jnp.where(state.chosen == _SLOTS, cells, 0))
    return jnp.concatenate(
        [choices & (state.chosen == NO_SLOT), grid.unpack(chosen_cells, len(state.units))]
    )


def step(
    rules: Rules, tables: Tables, state: YuxiState, action: Array, key: Array | None
) -> YuxiState:
    """Takes one decision."""
    return traced_step(rules, tables, state, action, key)[0]


def traced_step(
    rules: Rules, tables: Tables, state: YuxiState, action: Array, key: Array | None
) -> tuple[YuxiState, chain.Trace]:
    """Also says what happened. All kinds of decision share one path, as vmap runs every branch."""
    roll = None if key is None else 1 + (jax.random.bits(key) % DIE_FACES).astype(jnp.int32)
    return _decide(rules, tables, state, action, roll)


@partial(batch_last, static=1)
def _decide(
    rules: Rules, tables: Tables, state: YuxiState, action: Array, roll: Array | None
) -> tuple[YuxiState, chain.Trace]:
    mover = state.current_player
    places, ends = action >= FIRST_CELL, action == END_TURN
    hands, decks = state.hands, state.decks
    if rules.exchange:
        hands, decks = _swap(state, action)

    card = jnp.where(places, piles.in_slot(piles.of_player(hands, mover), state.chosen), NO_CARD)
    quick = look_up(tables.printed.quick, card) == 1
    is_mover = mover == _PLAYERS
    hands = jnp.where(places & is_mover[:, None] & (state.chosen == _SLOTS), NO_CARD, hands)
    cell = jnp.maximum(action - FIRST_CELL, 0)
    event = chain.Event(mover, card.astype(jnp.int32), cell, ends)
    cells, draws, trace = chain.resolve(rules.board, tables, state.cells, event)

    over = ends & (cells.occupied.all() | ends_regardless(rules, state, has_passed(state)))
    next_turn = ends & ~over
    hands, decks = piles.draw(hands, decks, draws + (next_turn & ~is_mover))
    player = mover ^ next_turn
    can_swap = piles.of_player((hands[:, 0] != NO_CARD) & (decks[:, 0] != NO_CARD), player)
    after = state.with_cells(cells).replace(
        current_player=player,
        terminated=over,
        hands=hands,
        decks=decks,
        played=piles.insert(state.played, jnp.where(is_mover, card, NO_CARD)),
        turn=state.turn + next_turn,
        chosen=jnp.where(action < END_TURN, action, NO_SLOT),
        main_played=~ends & (state.main_played | places & ~quick),
        quick_played=jnp.where(ends, 0, state.quick_played + quick),
        may_swap=next_turn & can_swap & rules.exchange,
        last_turn_passed=jnp.where(ends, has_passed(state), state.last_turn_passed),
    )
    return absorb(state, _pay_out(tables, after, roll)), trace


def has_passed(state: YuxiState) -> Array:
    """Whether the mover has played no card in this turn so far."""
    return ~state.main_played & (state.quick_played == 0)


def ends_regardless(rules: Rules, state: YuxiState, passes: Array | bool) -> Array:
    """Whether this turn is the last even if the board is not full."""
    return (state.turn >= 2 * rules.board.round_limit - 1) | (passes & state.last_turn_passed)


def cause_of_ending(rules: Rules, state: YuxiState) -> str:
    """Says which rule ended a finished game."""
    if np.all(state.units != NO_CARD):
        return "The board is full"
    if ends_regardless(rules, state, passes=False):
        return f"Round {rules.board.round_limit} was the last"
    return "Both players passed"


def ending(rules: Rules, tables: Tables, state: YuxiState) -> str:
    """Says why a finished game ended, and with what score."""
    cause = cause_of_ending(rules, state)
    totals, die = jax.jit(scores)(tables, state).tolist(), ""
    if state.die_sign:
        holder, roll = int(state.die_sign < 0), int(state.die_roll)
        if not roll:
            return f"{cause}: it stands {totals[0]} to {totals[1]} before player {holder}'s roll"
        totals[holder] += roll
        die = f", counting player {holder}'s roll of {roll}"
    if totals[0] == totals[1]:
        return f"{cause}: a draw at {totals[0]} each{die}"
    return f"{cause}: player {np.argmax(totals)} wins {max(totals)} to {min(totals)}{die}"


def scores(tables: Tables, state: YuxiState) -> Array:
    """Returns int32[2], by player, without the die."""
    cells = state.cells
    worth = cells.worth(look_up(tables.printed, cells.card))
    return jnp.sum(jnp.where(cells.camp == _PLAYERS[:, None], worth, 0), axis=1)


def die_sign(die: str, starter: Array | int) -> Array:
    """Returns `YuxiState.die_sign` under one of the `DIE_RULES`."""
    return jnp.asarray(DIE_RULES[die] * (1 - 2 * starter), jnp.int32)


def expected_lead(tables: Tables, state: YuxiState) -> Array:
    """Returns player 0's lead with the die's mean, or with its face once it is rolled."""
    first, second = scores(tables, state)
    die = jnp.where(state.die_roll > 0, state.die_roll, (DIE_FACES + 1) / 2)
    return (first - second + state.die_sign * die).astype(jnp.float32)


def expected_result(lead: Array, sign: Array) -> Array:
    """Returns the mean reward of a player who ends `lead` ahead and adds `sign` times the die."""
    results = sum(jnp.sign(lead + sign * face) for face in range(1, DIE_FACES + 1))
    return jnp.asarray(results, jnp.float32) / DIE_FACES


def _swap(state: YuxiState, action: Array) -> tuple[Array, Array]:
    """Returns the hands and decks after an action, which may be an exchange."""
    mover = state.current_player
    swaps = ((action >= FIRST_SWAP) & (action < FIRST_CELL) & (mover == _PLAYERS))[:, None]
    slot, depth = jnp.divmod(action - FIRST_SWAP, EXCHANGE_DEPTH)
    given, taken = state.hands[mover, slot], state.decks[mover, depth]
    return (
        jnp.where(swaps & (slot == _SLOTS), taken, state.hands),
        jnp.where(swaps & (depth == np.arange(state.decks.shape[1])), given, state.decks),
    )


def _pay_out(tables: Tables, state: YuxiState, roll: Array | None) -> YuxiState:
    """Pays a game that has just ended. Without a roll, the die pays the mean over its faces."""
    first, second = scores(tables, state)
    sign = state.die_sign
    if roll is None:
        result, roll = expected_result(first - second, sign), jnp.zeros((), jnp.int32)
    else:
        roll = jnp.abs(sign) * roll
        result = jnp.sign(first - second + sign * roll).astype(jnp.float32)
    return state.replace(
        rewards=jnp.where(state.terminated, jnp.stack([result, -result]), 0),
        die_roll=jnp.where(state.terminated, roll, 0),
    )
