"""Self-play, replay and learning."""

from plyzero.training.config import TrainConfig, preset
from plyzero.training.learner import Batch
from plyzero.training.loop import DivergenceError

__all__ = ["Batch", "DivergenceError", "TrainConfig", "preset"]
