"""Yuxi as an `Env`."""

import copy
from collections.abc import Hashable, Mapping, Sequence
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from envs_jax.core import Actions, Env, Observation, random_action
from envs_jax.inputs import InputError, PathLike, suggest
from envs_jax.svg import Svg
from envs_jax.yuxi import (
    belief,
    grid,
    invariants,
    notation,
    observation,
    preview,
    render,
    rules,
    snapshot,
)
from envs_jax.yuxi.cards import BOARDS, Card, Deck, name_key
from envs_jax.yuxi.files import SHIPPED_CARDS, SHIPPED_DECKS, read_cards, read_decks
from envs_jax.yuxi.state import END_TURN, FIRST_CELL, NO_SLOT, YuxiState
from envs_jax.yuxi.tables import Tables, build_tables, look_up

_DIE_WORDS = {"first": "first", "second": "second", "none": "none", "neither": "none"}


class Yuxi(Env[YuxiState]):
    """The card game of the GDC 2021 talk, with reconstructed rules and cards of our own.

    Args:
        board: `3x3`, `4x4` or `6x4`.
        cards: a card file, by default the shipped one.
        decks: a deck file, by default the shipped one.
        exchange: whether a turn may begin by swapping a hand card with one of the deck's top two.
        die: who adds the closing die: the `first` player to move, the `second`, or `none`.
    """

    family = "yuxi"
    tables: Tables
    num_action_kinds = preview.NUM_KINDS
    opening_moves = 0
    forced_steps = 1
    playout_steps = 6

    def __init__(
        self,
        board: str,
        cards: PathLike | None = None,
        decks: PathLike | None = None,
        exchange: bool = False,
        die: str = "first",
    ) -> None:
        if board not in BOARDS:
            raise InputError(f"unknown Yuxi board {board!r}; {suggest(str(board), BOARDS)}")
        if exchange not in (True, False):
            raise InputError(f"exchange must be true or false, not {exchange!r}")
        if (holder := name_key(str(die))) not in _DIE_WORDS:
            raise InputError(f"unknown die option {die!r}; {suggest(holder, _DIE_WORDS)}")
        self.board = BOARDS[board]
        self.rules = rules.Rules(self.board, bool(exchange), _DIE_WORDS[holder])
        self.default_files = {"cards": SHIPPED_CARDS, "decks": SHIPPED_DECKS}
        self.cards = read_cards(cards)
        self.decks = read_decks(decks, self.cards, self.board)
        self.tables = build_tables(self.cards, self.decks, self.board)
        cells = self.board.rows * self.board.columns
        self.num_actions = FIRST_CELL + cells
        self.max_legal_actions = max(cells, FIRST_CELL if exchange else END_TURN + 1)
        self.num_symmetries = len(grid.symmetries(self.board))

    def with_decks(self, decks: Sequence[Deck], cards: Sequence[Card] | None = None) -> Self:
        """Returns this game with other decks, whose ids are places in `cards` or in its own."""
        other = copy.copy(self)
        other.cards, other.decks = tuple(cards or self.cards), tuple(decks)
        other.tables = build_tables(other.cards, other.decks, self.board)
        other.default_files = {}
        return other

    def compile_key(self) -> Hashable:
        """Cards and decks are left out: compiled code reads them only from `tables`."""
        return self.rules

    def init(self, key: Array) -> YuxiState:
        """Gives each player a random deck, and deals."""
        choice, deal = jax.random.split(key)
        return self.init_with_decks(
            jax.random.randint(choice, (2,), 0, self.tables.num_decks), deal
        )

    def init_with_decks(self, deck_numbers: ArrayLike | Sequence[int], key: Array) -> YuxiState:
        """Starts with two places in `decks`, by player. Pure, like `init`.

        The key alone fixes the starter and how each list is shuffled, whatever the decks.
        """
        return rules.deal(self.rules, self.tables, jnp.asarray(deck_numbers, jnp.int32), key)

    def step(self, state: YuxiState, action: ArrayLike, key: Array | None = None) -> YuxiState:
        return rules.step(self.rules, self.tables, state, jnp.asarray(action, jnp.int32), key)

    def legal_action_mask(self, state: YuxiState) -> Array:
        return rules.legal_actions(self.tables, state)

    def observe(self, state: YuxiState, player: ArrayLike | None = None) -> Observation:
        viewer = jnp.asarray(state.current_player if player is None else player, jnp.int32)
        return observation.observe(self.rules, self.tables, state, viewer)

    def resample_hidden(self, state: YuxiState, key: Array) -> YuxiState:
        return belief.resample(self.rules, self.tables, state, key)

    def describe_actions(self, state: YuxiState, actions: Array) -> Actions:
        return preview.describe(self.rules, self.tables, state, jnp.asarray(actions, jnp.int32))

    def mid_move(self, state: YuxiState) -> Array:
        return state.chosen != NO_SLOT

    def scores(self, state: YuxiState) -> Array:
        """Returns int32[2], by player, without the die."""
        return rules.scores(self.tables, state)

    def heuristic(self, state: YuxiState) -> Array:
        """Player 0's lead in score, the die's mean included, over a scale that suits the board."""
        return rules.expected_lead(self.tables, state) / (6 + len(state.units) / 2)

    def playout_action(self, state: YuxiState, key: Array) -> Array:
        """Plays a random card at a random cell. It seldom ends a turn early, and never swaps."""
        actions = np.arange(self.num_actions)
        weights = np.where((actions < END_TURN) | (actions >= FIRST_CELL), 32, actions == END_TURN)
        return random_action(self.legal_action_mask(state) * weights, key)

    def auxiliary_targets(self, state: YuxiState) -> Array:
        lead = jnp.tanh(self.heuristic(state) / 2)
        return jnp.stack([lead, -lead])[:, None]

    def invariants(self, before: YuxiState, after: YuxiState) -> Mapping[str, Array]:
        return invariants.hold(self.rules, self.tables, before, after)

    def transform(self, state: YuxiState, symmetry: Array) -> YuxiState:
        sources = look_up(grid.symmetries(self.board), symmetry)
        return state.replace(units=state.units[sources], attributes=state.attributes[:, sources])

    def transform_actions(self, state: YuxiState, actions: Array, symmetry: Array) -> Array:
        images = np.argsort(grid.symmetries(self.board)).astype(np.int32)
        cells = look_up(images, symmetry, jnp.maximum(actions - FIRST_CELL, 0))
        return jnp.where(actions >= FIRST_CELL, FIRST_CELL + cells, actions)

    def dump(self, state: YuxiState) -> str:
        return snapshot.dump(self.rules, self.cards, self.decks, state)

    def load(self, text: str) -> YuxiState:
        return snapshot.load(self.rules, self.cards, self.decks, self.tables, text)

    def move_text(self, state: YuxiState, actions: Sequence[int]) -> str:
        return notation.move_text(self.board, self.cards, state, actions)

    def normalize_move(self, move: str) -> str:
        return notation.normalize_move(self.cards, move)

    def render(self, state: YuxiState, player: int | None = None) -> Svg:
        viewer = int(state.current_player) if player is None else player
        if viewer not in (0, 1):
            raise InputError(f"player must be 0 or 1, not {player!r}")
        scores = np.asarray(self.scores(state)).tolist()
        return render.draw(self.rules, self.cards, jax.device_get(state), scores, int(viewer))
