"""Edited copies of the cards that the reproduction plays."""

from pathlib import Path

from envs_jax.yuxi import files, writing
from experiments.netease import CARDS


def published() -> dict[str, writing.Fields]:
    """Each card's fields, by its name."""
    return {card.name: writing.card_fields(card) for card in files.read_cards(CARDS)}


def write(path: Path, cards: dict[str, writing.Fields]) -> Path:
    """Writes a card file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(writing.toml("card", cards.values()), "utf-8")
    return path
