"""Stored agents: a network's weights, and what is needed to play with them."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import numpy as np

from envs_jax import Env
from envs_jax.inputs import InputError, PathLike
from plyzero.common.options import override
from plyzero.networks import BUILT_IN, building
from plyzero.networks.interface import Variables, initialize
from plyzero.store import tensors

FORMAT_VERSION = 2
FILE_NAME = "agent.safetensors"


@dataclasses.dataclass(frozen=True)
class StoredAgent:
    """An agent file, read but not yet fitted to a game."""

    path: Path
    arrays: dict[str, np.ndarray]
    header: dict[str, Any]

    @property
    def built_in_network(self) -> type[nn.Module] | None:
        """Its network's class, if that is one of ours."""
        described = self.header["network"]
        named = (kind for kind in BUILT_IN.values() if kind.__name__ == described["class"])
        return next(named, None) if "config" in described else None

    @property
    def learned_by_mirror_descent(self) -> bool:
        """Whether that built-in algorithm trained it last."""
        return bool(self.header.get("algorithm") == "mirror_descent")

    @property
    def reward_scale(self) -> float:
        """The size of a large return, as it learned them."""
        return float(self.header.get("reward_scale", 1))

    def network_options(self, kind: type[nn.Module]) -> Any:
        """Those that it was made with, for `building.build`."""
        described = self.header["network"]
        stored = described.get("config") or described.get("options", {})
        return override(building.default_options(kind), stored, self.path)

    def check(
        self, env: Env, network: nn.Module | type[nn.Module] | None = None
    ) -> nn.Module | type[nn.Module]:
        """Refuses another game, or the lack of a user's own network. Returns the one to use."""
        family, version = self.header["family"], self.header["family_version"]
        if family != env.family:
            raise InputError(f"{self.path}: this agent plays {family}, not {env.family}")
        if version != env.version:
            raise InputError(f"{self.path}: made for {family} version {version}, not {env.version}")
        if (network := network or self.built_in_network) is None:
            # Opening a file never imports what the file names.
            raise InputError(
                f"{self.path}: made with your own network, {self.header['network']['class']};"
                " pass it as network=, or name it as AGENT:network=file.py:Class"
            )
        return network

    def fit(
        self, env: Env, network: nn.Module | type[nn.Module] | None = None
    ) -> tuple[nn.Module, Variables]:
        """Returns the network and its weights, or says why they cannot play this game."""
        if isinstance(network := self.check(env, network), type):
            network = building.build(network, self.network_options(network), env, self.reward_scale)
        return network, tensors.fill(_weights.eval_shape(network, env), self.arrays, self.path)


@functools.partial(jax.jit, static_argnums=0)  # Traced once for all the agents of a run.
def _weights(network: nn.Module, env: Env) -> Variables:
    return initialize(network, env, jax.random.key(0))


def save_agent(
    path: PathLike, env: Env, network: nn.Module, variables: Variables, **details: Any
) -> None:
    """Writes an agent. `details` go in its header."""
    key = "config" if type(network) in BUILT_IN.values() else "options"
    description = {"class": type(network).__name__, key: building.options_of(network)}
    header = {"family": env.family, "family_version": env.version, "network": description}
    tensors.save(path, "agent", FORMAT_VERSION, variables, header | details)


def read_agent(path: PathLike) -> StoredAgent:
    """Reads an agent file, or the latest agent of a run folder."""
    file = Path(path).expanduser()
    if file.is_dir():
        file /= FILE_NAME
        if not file.exists():
            raise InputError(f"{path}: not a run folder: it has no {FILE_NAME}")
    elif not file.exists():
        raise InputError(f"{path}: no such run folder or agent file; this needs a trained network")
    return StoredAgent(file, *tensors.load(file, "agent", FORMAT_VERSION))
