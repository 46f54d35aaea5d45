"""Self-play, replay and learning."""

from plyzero.training.config import (
    EvaluationConfig,
    LearnerConfig,
    SelfPlayConfig,
    TrainConfig,
    preset,
)
from plyzero.training.dry_run import Forecast
from plyzero.training.learner import Batch
from plyzero.training.loop import DivergenceError

__all__ = [
    "Batch",
    "DivergenceError",
    "EvaluationConfig",
    "Forecast",
    "LearnerConfig",
    "SelfPlayConfig",
    "TrainConfig",
    "preset",
]
