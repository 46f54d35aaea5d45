"""The parts of a run that a researcher may replace, and finding them by name."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Self

import flax.linen as nn
import optax
from jax import Array

from envs_jax.inputs import InputError, suggest
from envs_jax.registry import import_named
from plyzero import algorithms, networks
from plyzero.algorithms import Algorithm, Batch
from plyzero.common.options import spelling
from plyzero.networks import Prediction
from plyzero.search import Selection

#: A loss term: returns a scalar, or an array whose mean is taken.
Loss = Callable[[Prediction, Batch], Array]
#: A built-in name, `file.py:Class` or `module:Class`, a class, or an object.
AlgorithmLike = str | type[Algorithm] | Algorithm
NetworkLike = str | type[nn.Module] | nn.Module


@dataclasses.dataclass(frozen=True)
class Parts:
    """None is the default. A class takes its options from the run's."""

    algorithm: type[Algorithm] | Algorithm | None = None
    network: type[nn.Module] | nn.Module | None = None
    losses: Mapping[str, Loss] | None = None
    optimizer: optax.GradientTransformation | None = None
    selection: Selection | None = None

    @classmethod
    def named(
        cls,
        algorithm: AlgorithmLike | None = None,
        network: NetworkLike | None = None,
        **others: Any,
    ) -> Self:
        """Takes the parts as a user gives them, and imports those that they name."""
        return cls(find_algorithm(algorithm), find_network(network), **others)

    def own(self) -> list[str]:
        """Names those that are a user's code. It is not stored, so resuming needs it again."""
        given = {
            "algorithm": self.algorithm and not name_in(algorithms.BUILT_IN, self.algorithm),
            "network": self.network and self.network not in networks.BUILT_IN.values(),
            "optimizer": self.optimizer,
            "selection": self.selection,
        }
        names = [name for name, own in given.items() if own]
        return names + [f"losses[{name!r}]" for name in sorted(self.losses or {})]


def find_algorithm(given: AlgorithmLike | None) -> type[Algorithm] | Algorithm | None:
    found = _find(given, algorithms.BUILT_IN, "algorithm")
    if found is None or isinstance(found, Algorithm):
        return found
    if not (isinstance(found, type) and issubclass(found, Algorithm)):
        raise InputError(f"{given} is not a subclass of plyzero.Algorithm")
    if inspect.isabstract(found):
        raise InputError(f"{given} must define {', '.join(sorted(found.__abstractmethods__))}")
    for option in inspect.signature(found).parameters.values():
        if option.default is option.empty:
            raise InputError(f"{given}: its option {option.name} needs a default")
    return found


def find_network(given: NetworkLike | None) -> type[nn.Module] | nn.Module | None:
    found = _find(given, networks.BUILT_IN, "network")
    if found is None or isinstance(found, nn.Module):
        return found
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise InputError(f"{given} is not a Flax Linen module")
    return found


def name_in(built_in: Mapping[str, type], part: object) -> str | None:
    """The name of a built-in class, or of an object of one."""
    return next(
        (name for name, ours in built_in.items() if ours is part or ours is type(part)), None
    )


def _find(given: object, built_in: Mapping[str, type], noun: str) -> object:
    if not isinstance(given, str):
        return given
    if ":" in given:
        return import_named(given.strip())
    if spelling(given) not in built_in:
        hint = suggest(given, built_in)
        raise InputError(f"unknown {noun} {given!r} (your own is file.py:Class); {hint}")
    return built_in[spelling(given)]
