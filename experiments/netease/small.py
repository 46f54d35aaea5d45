"""The small 3×3 runs on which methods are compared, since each is trained with several seeds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from envs_jax.yuxi import Yuxi
from envs_jax.yuxi.cards import Deck

BOARD = "3x3"


class Size(NamedTuple):
    """Every option of one size."""

    options: dict[str, Any]
    seeds: tuple[int, ...]
    steps: int
    games: int  # in a match


_SMOKE = {"network": {"blocks": 1, "channels": 4}, "search.sims": 2, "selfplay.games": 8}
_FULL = {
    "network": {"blocks": 6, "channels": 128},
    "search": {"sims": 32, "considered": 8, "worlds": 2},
    "selfplay.games": 4096,
    "learner": {"batch": 2048, "replay": 1_000_000, "learning_rate": 1e-3},
}
_CPU = {
    "network": {"channels": 32, "pointwise": True},
    "search": {"sims": 6, "value_scale": 1},
    "selfplay.td_lambda": 0.85,
    "learner": {
        "replay": 100_000,
        "window": 0.25,
        "learning_rate": 8e-3,
        "decay_updates": 1000,
        "averaging": 0.99,
    },
}
SIZES = {
    "smoke": Size(_SMOKE, seeds=(1,), steps=5, games=8),
    "cpu": Size(_CPU, seeds=(1, 2, 3), steps=300, games=2000),
    "full": Size(_FULL, seeds=(1, 2, 3), steps=2000, games=20_000),
}


def split_decks(env: Yuxi) -> tuple[Sequence[Deck], Sequence[Deck]]:
    """The decks to train on, and every fourth by name, which is held out. Boards share names."""
    decks = sorted(env.decks, key=lambda deck: deck.name)
    return [deck for n, deck in enumerate(decks) if n % 4], decks[::4]
