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
)
from plyzero.algorithms.imitation import Imitation
from plyzero.algorithms.mirror_descent import MirrorDescent, lambda_errors
from plyzero.search.slots import pick

#: By the names that `--algorithm` takes.
BUILT_IN: dict[str, type[Algorithm]] = {
    "alphazero": AlphaZero,
    "mirror_descent": MirrorDescent,
    "imitation": Imitation,
}

__all__ = [
    "Algorithm",
    "AlphaZero",
    "Batch",
    "Context",
    "Decision",
    "Imitation",
    "MirrorDescent",
    "OfflineAlgorithm",
    "Recorded",
    "Sample",
    "Trajectory",
    "lambda_errors",
    "of_mover",
    "pick",
]
