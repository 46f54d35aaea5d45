"""Yuxi as an `Env`."""

import copy
import functools
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from envs_jax.core import Actions, Env, Observation, Origin, random_action
from envs_jax.inputs import InputError, suggest
from envs_jax.svg import Svg
from envs_jax.traits import Traits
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
    writing,
)
from envs_jax.yuxi.cards import BOARDS, Board, Card, Deck, name_key
from envs_jax.yuxi.entries import Source
from envs_jax.yuxi.files import FIRST_EDITION, SHIPPED_CARDS, SHIPPED_DECKS, read_cards, read_decks
from envs_jax.yuxi.state import END_TURN, FIRST_CELL, NO_SLOT, FirstEditionState, YuxiState
from envs_jax.yuxi.tables import Tables, build_tables, look_up

_DIE_WORDS = {"first": "first", "second": "second", "none": "none", "neither": "none"}
_NOT_OF_CARDS = ("deck_lists", "copies", "num_decks", "belief")


class Yuxi(Env[YuxiState]):
    """The card game of the GDC 2021 talk, with reconstructed rules and cards of our own.

    Args:
        board: `3x3`, `4x4` or `6x4`.
        cards: a card file, a list of its tables, or `edition-1`; by default the shipped file.
        decks: a deck file or a list of its tables; by default the shipped one.
        exchange: whether a turn may begin by swapping a hand card with one of the deck's top two.
        die: who adds the closing die: the `first` player to move, the `second`, or `none`.
    """

    family = "yuxi"
    tables: Tables
    num_action_kinds = preview.NUM_KINDS
    opening_moves = 0
    forced_steps = 1
    plays_by_tree = True
    playout_steps = 6
    _traits = Traits(chance="ending")

    def __init__(
        self,
        board: str,
        cards: Source | None = None,
        decks: Source | None = None,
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
        sources = {"cards": cards or SHIPPED_CARDS, "decks": decks or SHIPPED_DECKS}
        self.default_files = {
            name: source
            for name, source in sources.items()
            if not isinstance(source, list) and str(source) != FIRST_EDITION
        }
        self._cards_are_default = cards is None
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
        other._cards_are_default = self._cards_are_default and other.cards == self.cards
        return other

    def options(self) -> dict[str, Any]:
        """The options that make this game again, as JSON's values and with no file."""
        return {
            "die": self.rules.die,
            "exchange": self.rules.exchange,
            "cards": [writing.card_fields(card) for card in self.cards],
            "decks": [writing.deck_fields(d, self.board.name, self.cards) for d in self.decks],
        }

    def file_texts(self) -> dict[str, str]:
        """The card file and the deck file of this game. Equal games give equal text."""
        decks = writing.deck_file({self.board.name: self.decks}, self.cards)
        return {"cards": writing.card_file(self.cards), "decks": decks}

    def origin(self) -> Origin:
        files = {f"{name}.toml": text for name, text in self.file_texts().items()}
        options = {"die": self.rules.die, "exchange": self.rules.exchange}
        return Origin(f"yuxi-{self.board.name}", options, files)

    def cards_of(self, state: YuxiState) -> tuple[Card, ...]:
        """The game's cards, unless the position comes from a snapshot of the first edition."""
        return read_cards(FIRST_EDITION) if isinstance(state, FirstEditionState) else self.cards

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
        return rules.step(
            self.rules, self._tables(state), state, jnp.asarray(action, jnp.int32), key
        )

    def legal_action_mask(self, state: YuxiState) -> Array:
        return rules.legal_actions(self._tables(state), state)

    def observe(self, state: YuxiState, player: ArrayLike | None = None) -> Observation:
        viewer = jnp.asarray(state.current_player if player is None else player, jnp.int32)
        return observation.observe(self.rules, self._tables(state), state, viewer)

    def resample_hidden(self, state: YuxiState, key: Array) -> YuxiState:
        return belief.resample(self.rules, self._tables(state), state, key)

    def describe_actions(self, state: YuxiState, actions: Array) -> Actions:
        return preview.describe(
            self.rules, self._tables(state), state, jnp.asarray(actions, jnp.int32)
        )

    def mid_move(self, state: YuxiState) -> Array:
        return state.chosen != NO_SLOT

    def scores(self, state: YuxiState) -> Array:
        """Returns int32[2], by player, without the die."""
        return rules.scores(self._tables(state), state)

    def heuristic(self, state: YuxiState) -> Array:
        """Player 0's lead in score, the die's mean included, over a scale that suits the board."""
        return rules.expected_lead(self._tables(state), state) / (6 + len(state.units) / 2)

    def playout_action(self, state: YuxiState, key: Array) -> Array:
        """Plays a random card at a random cell. It seldom ends a turn early, and never swaps."""
        actions = np.arange(self.num_actions)
        weights = np.where((actions < END_TURN) | (actions >= FIRST_CELL), 32, actions == END_TURN)
        return random_action(self.legal_action_mask(state) * weights, key)

    def auxiliary_targets(self, state: YuxiState) -> Array:
        lead = jnp.tanh(self.heuristic(state) / 2)
        return jnp.stack([lead, -lead])[:, None]

    def invariants(self, before: YuxiState, after: YuxiState) -> Mapping[str, Array]:
        return invariants.hold(self.rules, self._tables(before), before, after)

    def transform(self, state: YuxiState, symmetry: Array) -> YuxiState:
        sources = look_up(grid.symmetries(self.board), symmetry)
        return state.replace(units=state.units[sources], attributes=state.attributes[:, sources])

    def transform_actions(self, state: YuxiState, actions: Array, symmetry: Array) -> Array:
        images = np.argsort(grid.symmetries(self.board)).astype(np.int32)
        cells = look_up(images, symmetry, jnp.maximum(actions - FIRST_CELL, 0))
        return jnp.where(actions >= FIRST_CELL, FIRST_CELL + cells, actions)

    def dump(self, state: YuxiState) -> str:
        return snapshot.dump(self.rules, self.cards_of(state), self.decks, state)

    def load(self, text: str) -> YuxiState:
        """Unless cards were chosen, a snapshot of version 1 keeps those that it was played with."""
        data = snapshot.parse(text)
        if not (self._cards_are_default and data.get("version") == 1):
            return snapshot.load(self.rules, self.cards, self.decks, self.tables, data)
        cards, tables = read_cards(FIRST_EDITION), _first_edition_tables(self.board)
        state = snapshot.load(self.rules, cards, self.decks, tables, data)
        mended = snapshot.holds_mended_cards(self.cards, state)
        return FirstEditionState(**vars(state)) if mended else state

    def move_text(self, state: YuxiState, actions: Sequence[int]) -> str:
        return notation.move_text(self.board, self.cards, state, actions)

    def normalize_move(self, move: str) -> str:
        return notation.normalize_move(self.cards, move)

    def ending(self, state: YuxiState) -> str:
        if not state.terminated:
            return super().ending(state)
        return rules.ending(self.rules, self._tables(state), jax.device_get(state))

    def render(self, state: YuxiState, player: int | None = None) -> Svg:
        return self.render_moves(state, {}, player)

    def render_moves(
        self, state: YuxiState, colours: Mapping[str, str], player: int | None = None
    ) -> Svg:
        viewer = int(state.current_player) if player is None else player
        if viewer not in (0, 1):
            raise InputError(f"player must be 0 or 1, not {player!r}")
        cards, scores = self.cards_of(state), np.asarray(self.scores(state)).tolist()
        return render.draw(self.rules, cards, jax.device_get(state), scores, int(viewer), colours)

    def move_name(self, state: YuxiState, move: str) -> str:
        return notation.move_name(self.cards_of(state), state, move)

    def _tables(self, state: YuxiState) -> Tables:
        if not isinstance(state, FirstEditionState):
            return self.tables
        kept = {name: getattr(self.tables, name) for name in _NOT_OF_CARDS}
        return _first_edition_tables(self.board)._replace(**kept)


@functools.cache
def _first_edition_tables(board: Board) -> Tables:
    return build_tables(read_cards(FIRST_EDITION), (), board)
