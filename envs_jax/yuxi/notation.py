"""Cells and whole moves as text: `CARD@b2`, `end` and `swap CARD 1`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from envs_jax.yuxi.cards import Board, Card, name_key
from envs_jax.yuxi.state import END_TURN, EXCHANGE_DEPTH, FIRST_CELL, FIRST_SWAP, Cells, YuxiState


class Move(NamedTuple):
    """A whole move. A play has a card and a cell, a swap a card and a depth, and `end` neither."""

    card: str = ""
    cell: str = ""
    depth: int = 0  # 1 for the deck's top card


def cell_names(board: Board) -> list[str]:
    """Names the cells in order: a1 is at the top left, and b1 is to its right."""
    return [
        f"{column}{row + 1}" for row in range(board.rows) for column in "abcdef"[: board.columns]
    ]


def cells_by_name(board: Board, state: YuxiState) -> dict[str, Cells]:
    """Each cell of one position, with plain numbers for its fields."""
    columns = np.vstack([state.units, state.attributes]).T.tolist()
    return {name: Cells(*values) for name, values in zip(cell_names(board), columns, strict=True)}


def move_text(board: Board, cards: Sequence[Card], state: YuxiState, actions: Sequence[int]) -> str:
    """Writes the whole move that these decisions complete."""
    hand, last = np.asarray(state.hands)[int(state.current_player)], int(actions[-1])
    if last == END_TURN:
        return "end"
    if last >= FIRST_CELL:
        slot = int(actions[0] if len(actions) > 1 else state.chosen)
        return f"{cards[hand[slot]].name}@{cell_names(board)[last - FIRST_CELL]}"
    slot, depth = divmod(last - FIRST_SWAP, EXCHANGE_DEPTH)
    return f"swap {cards[hand[slot]].name} {depth + 1}"


def parse_move(move: str) -> Move:
    """Reads what `move_text` wrote."""
    if "@" in move:
        card, _, cell = move.rpartition("@")
        return Move(card, cell)
    if move == "end":
        return Move()
    card, _, depth = move.removeprefix("swap ").rpartition(" ")
    return Move(card, depth=int(depth))


def move_name(cards: Sequence[Card], state: YuxiState, move: str) -> str:
    """Names a legal move in words, from what its mover knows."""
    card, cell, depth = parse_move(move)
    if depth:
        taken = np.asarray(state.decks)[int(state.current_player), depth - 1]
        return f"Swap {card} for {cards[taken].name}"
    if card:
        return f"{card} on {cell}"
    return "End turn" if state.main_played or state.quick_played else "Pass"


def normalize_move(cards: Sequence[Card], move: str) -> str:
    """Respells a move typed in any case and spacing. An unknown card's name stays as it is."""
    names = {name_key(card.name): card.name for card in cards}
    text = name_key(move)
    if "@" in text:
        name, _, cell = text.rpartition("@")
        return f"{names.get(name.strip(), name)}@{cell.replace(' ', '')}"
    if text.startswith("swap "):
        name, _, depth = text.removeprefix("swap ").rpartition(" ")
        return f"swap {names.get(name, name)} {depth}"
    return text
