"""Ways to learn a game, a file each. `plyzero.training` runs any of them."""

from plyzero.algorithms.alphazero import AlphaZero
from plyzero.algorithms.base import Algorithm, Context, OfflineAlgorithm
from plyzero.algorithms.experience import (
    Batch,
    Decision,
    Recorded,
    Sample,
    Trajectory,
    of_mover,
    pick,
)
from plyzero.algorithms.imitation import Imitation

#: By the names that `--algorithm` takes.
BUILT_IN: dict[str, type[Algorithm]] = {"alphazero": AlphaZero, "imitation": Imitation}

__all__ = [
    "Algorithm",
    "AlphaZero",
    "Batch",
    "Context",
    "Decision",
    "Imitation",
    "OfflineAlgorithm",
    "Recorded",
    "Sample",
    "Trajectory",
    "of_mover",
    "pick",
]
