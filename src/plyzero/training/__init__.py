"""Self-play, replay and learning."""

from plyzero.training.config import (
    DatasetConfig,
    EvaluationConfig,
    LearnerConfig,
    SelfPlayConfig,
    TrainConfig,
    preset,
)
from plyzero.training.dry_run import Forecast
from plyzero.training.hosts import HostError, connect
from plyzero.training.learner import Batch
from plyzero.training.loop import DivergenceError

__all__ = [
    "Batch",
    "DatasetConfig",
    "DivergenceError",
    "EvaluationConfig",
    "Forecast",
    "HostError",
    "LearnerConfig",
    "SelfPlayConfig",
    "TrainConfig",
    "connect",
    "preset",
]
