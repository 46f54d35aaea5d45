"""AlphaZero in JAX for games with many moves a turn, exact rules or hidden cards."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plyzero.agents import Agent, AgentError, load_agent, make_agent
    from plyzero.analysis.comparing import Comparison, compare
    from plyzero.arena import MatchError, MatchResult, match
    from plyzero.benchmarks import BenchResult, bench
    from plyzero.networks import NetworkConfig, Prediction, ResNet
    from plyzero.runtime import prepare
    from plyzero.search import Gumbel, Puct, Selection
    from plyzero.serve import play
    from plyzero.store import Run
    from plyzero.sweeps import SweepResult, sweep
    from plyzero.training import Batch, DivergenceError, HostError, TrainConfig, connect, preset
    from plyzero.training.api import train

__all__ = [
    "Agent",
    "AgentError",
    "Batch",
    "BenchResult",
    "Comparison",
    "DivergenceError",
    "Gumbel",
    "HostError",
    "MatchError",
    "MatchResult",
    "NetworkConfig",
    "Prediction",
    "Puct",
    "ResNet",
    "Run",
    "Selection",
    "SweepResult",
    "TrainConfig",
    "bench",
    "compare",
    "connect",
    "load_agent",
    "make_agent",
    "match",
    "play",
    "prepare",
    "preset",
    "sweep",
    "train",
]


# Where the public names live, the quickest to import first.
_HOMES = "runtime serve sweeps networks search store agents arena training training.api"
_HOMES += " analysis.comparing benchmarks"


def __getattr__(name: str) -> Any:
    """Imports on first use, so that a command that only reads files does not wait for Flax."""
    if name in ("tactics", "xiangqi", "yuxi"):
        return importlib.import_module(f"plyzero.{name}")
    for home in _HOMES.split() if name in __all__ else ():
        if name in vars(module := importlib.import_module(f"plyzero.{home}")):
            return vars(module)[name]
    raise AttributeError(f"module 'plyzero' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
