"""The options that a run starts from, for its game, its device and its algorithm."""

import dataclasses
from pathlib import Path
from typing import Any

import jax

from envs_jax import InputError
from envs_jax.inputs import read_toml, suggest
from plyzero import kits
from plyzero.algorithms import BUILT_IN, Algorithm, AlphaZero
from plyzero.common.options import override
from plyzero.training.config import TrainConfig
from plyzero.training.parts import AlgorithmLike, find_algorithm

_COMMON = Path(__file__).with_name("presets.toml")
_DEVICES = ("cpu", "accelerator")


def preset(
    family: str, platform: str | None = None, algorithm: AlgorithmLike | None = None
) -> TrainConfig:
    """The options for a family of games.

    Args:
      family: As in `Env.family`.
      platform: `cpu`, `gpu` or `tpu`. The default is the one found.
      algorithm: The default is the one that the family's kit prefers, or AlphaZero.
    """
    device = "cpu" if (platform or jax.default_backend()) == "cpu" else "accelerator"
    given = find_algorithm(algorithm) or preferred_algorithm(family) or AlphaZero
    config = TrainConfig(algorithm=given if isinstance(given, Algorithm) else given())
    # A subclass of one of our algorithms starts from its tables.
    names = [name for name, kind in BUILT_IN.items() if isinstance(config.algorithm, kind)]
    files = _tables(family)
    for name in None, *names:
        for file, tables in files:
            changes = (tables.get(name, {}) if name else tables).get(device, {})
            config = override(config, changes, file)
    config = override(config, config.algorithm.defaults, f"{type(config.algorithm).__name__}")
    # An algorithm that was given as an object holds its options already.
    return dataclasses.replace(config, algorithm=given) if isinstance(given, Algorithm) else config


def preferred_algorithm(family: str) -> Algorithm | type[Algorithm] | None:
    """The one that the family's kit names, if it does."""
    return find_algorithm(_tables(family)[-1][1].get("algorithm"))


def _tables(family: str) -> list[tuple[Path, dict[str, Any]]]:
    """Those for every game, and then the family's."""
    common = read_toml(_COMMON)
    file = kits.presets_file(family)
    own = read_toml(file) if file else common.get(family, {})
    for key in own.keys() - {"algorithm", *_DEVICES, *BUILT_IN}:
        raise InputError(f"{file}: unknown table {key!r}; {suggest(key, [*_DEVICES, *BUILT_IN])}")
    return [(_COMMON, common["default"]), (file or _COMMON, own)]
