"""The games as they were when the published results were measured."""

from typing import Any

from envs_jax.yuxi.files import FIRST_EDITION


def as_published(game: str) -> dict[str, Any]:
    """A game's options: Yuxi's results are from the first edition of its cards."""
    return {"cards": FIRST_EDITION} if game.lower().startswith("yuxi-") else {}
