"""Edited copies of the shipped card file."""

import json
import tomllib
from pathlib import Path
from typing import Any

from envs_jax.yuxi.files import SHIPPED_CARDS


def shipped() -> dict[str, dict[str, Any]]:
    """Each card's fields, by its name."""
    return {card["name"]: card for card in tomllib.loads(SHIPPED_CARDS.read_text("utf-8"))["card"]}


def write(path: Path, cards: dict[str, dict[str, Any]]) -> Path:
    """Writes a card file."""
    lines = ["version = 1"]
    for card in cards.values():
        lines += ["", "[[card]]", *(f"{key} = {json.dumps(value)}" for key, value in card.items())]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([*lines, ""]), "utf-8")
    return path
