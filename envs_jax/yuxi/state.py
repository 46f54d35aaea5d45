"""A position of Yuxi, and the numbering of its decisions."""

import dataclasses
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from envs_jax.core import State
from envs_jax.yuxi.cards import Board, Weather
from envs_jax.yuxi.tables import NO_CARD, Printed

HAND_LIMIT = 7
OPENING_HAND = 4
QUICK_PLAYS = 2
EXCHANGE_DEPTH = 2
DIE_FACES = 6
NO_SLOT = -1
NO_DECK = -1

# Actions: a hand slot, the end of the turn, `slot * 2 + depth` for an exchange, or a cell.
END_TURN = HAND_LIMIT
FIRST_SWAP = END_TURN + 1
FIRST_CELL = FIRST_SWAP + HAND_LIMIT * EXCHANGE_DEPTH


def card_limit(board: Board) -> int:
    """The most cards that a player may own: a deck, and a hand that a snapshot may add to it."""
    return board.deck_size + HAND_LIMIT


class Cells(NamedTuple):
    """The board: each field is int32[cells]. An empty cell has `NO_CARD`, its weather and zeros."""

    card: Array
    camp: Array
    points: Array
    armor: Array
    money: Array
    cd: Array
    charge: Array
    rest: Array
    weather: Array

    @property
    def occupied(self) -> Array:
        """Whether each cell holds a unit."""
        return self.card != NO_CARD

    @property
    def asleep(self) -> Array:
        """Whether each cell's unit, if it has one, triggers nothing."""
        return (self.rest > 0) | (self.weather == Weather.ICE.value)

    def point_value(self, printed: Printed) -> Array:
        """What one point scores in each cell: 2 for a misty unit in fog, otherwise 1."""
        return 1 + printed.misty * (self.weather == Weather.FOG.value)

    def worth(self, printed: Printed) -> Array:
        """What each cell adds to its camp's score."""
        return self.points * self.point_value(printed) + self.money


class YuxiState(State):
    """A position. Lists of cards are padded at the end with `NO_CARD`.

    Graves are not stored: a grave holds the cards that a player has played, less those that are
    still on the board.
    """

    units: Array  # int16[cells]: the card in each cell, row by row from a1
    attributes: Array  # int8[8, cells]: the fields of `Cells` after `card`
    hands: Array  # int16[2, 7], ascending
    decks: Array  # int16[2, card limit], top first
    played: Array  # int16[2, card limit], ascending
    deck_numbers: Array  # int32[2], or NO_DECK
    starter: Array  # int32[]: the player who took the first turn
    turn: Array  # int32[]: turns before this one
    chosen: Array  # int32[]: the hand slot that awaits a position, or NO_SLOT
    main_played: Array  # bool[]
    quick_played: Array  # int32[]
    may_swap: Array  # bool[]
    last_turn_passed: Array  # bool[]: the previous turn played no card
    die_sign: Array  # int32[]: 1 if player 0 adds the die, -1 if player 1 does, 0 if neither
    die_roll: Array  # int32[]: 0 until the die is rolled

    @property
    def cells(self) -> Cells:
        """The board of one game, by named field."""
        return Cells(self.units.astype(jnp.int32), *jnp.asarray(self.attributes, jnp.int32))

    def with_cells(self, cells: Cells) -> "YuxiState":
        """Returns this position with another board."""
        return self.replace(
            units=cells.card.astype(jnp.int16), attributes=jnp.stack(cells[1:]).astype(jnp.int8)
        )


class FirstEditionState(YuxiState):
    """A position that release 0.1 saved, and that plays on with the cards of that release."""

    # JAX compares dataclasses by their fields and not their class. Without one of its own, this
    # state would be given code that was compiled for today's cards, or the other way round.
    first_edition: None = dataclasses.field(default=None, metadata={"static": True})
