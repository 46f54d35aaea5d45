"""The runner, which gives any algorithm devices, hosts, checkpoints, a log and evaluations."""

from plyzero.training.config import TrainConfig
from plyzero.training.dry_run import Forecast
from plyzero.training.hosts import HostError, connect
from plyzero.training.loop import DivergenceError
from plyzero.training.presets import preset

__all__ = ["DivergenceError", "Forecast", "HostError", "TrainConfig", "connect", "preset"]
