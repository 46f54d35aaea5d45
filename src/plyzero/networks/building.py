"""Making a network of any class for a game, from its options."""

import dataclasses
import functools
import inspect
from collections.abc import Hashable
from typing import Any, cast

import flax.linen as nn
import jax

from envs_jax import Env, InputError
from plyzero.common.options import option_values
from plyzero.networks.interface import NetworkConfig
from plyzero.networks.layers import BuiltInNetwork
from plyzero.networks.mlp import MLP
from plyzero.networks.resnet import ResNet

#: By the names that `--network` takes.
BUILT_IN: dict[str, type[nn.Module]] = {"resnet": ResNet, "mlp": MLP}
# The fields that the game fills in, where a module has them.
_OF_THE_GAME = ("num_actions", "num_action_kinds", "num_players", "reward_scale")


def default_network(env: Env) -> type[nn.Module]:
    """The ResNet for a game with a board, and otherwise the MLP."""
    planes = jax.eval_shape(lambda: env.observe(env.init(jax.random.key(0))).planes)
    return MLP if planes is None else ResNet


def default_options(kind: type[nn.Module]) -> Any:
    """A dataclass of a network's options, which for a user's own class are its fields."""
    return NetworkConfig() if kind in BUILT_IN.values() else _options_class(cast(Hashable, kind))()


def options_of(network: nn.Module) -> dict[str, Any]:
    """The options with which `build` makes this network again."""
    sizes = option_values(network.config) if isinstance(network, BuiltInNetwork) else {}
    own = {field.name for field in _own_fields(type(network))}
    values = option_values(network).items()
    return sizes | {name: value for name, value in values if name.partition(".")[0] in own}


def build(kind: type[nn.Module], options: Any, env: Env, reward_scale: float) -> nn.Module:
    """Takes the options in the form that `default_options` gives."""
    own = {field.name: getattr(options, field.name) for field in _own_fields(kind)}
    if issubclass(kind, BuiltInNetwork):
        return kind.for_game(env, options, reward_scale).clone(**own)
    for name in kind.__dataclass_fields__.keys() & _OF_THE_GAME:
        own[name] = reward_scale if name == "reward_scale" else getattr(env, name)
    return kind(**own)


def _own_fields(kind: type[nn.Module]) -> list[dataclasses.Field]:
    taken = {*_OF_THE_GAME, "parent", "name"}  # Flax adds the last two.
    if issubclass(kind, BuiltInNetwork):
        taken |= BuiltInNetwork.__dataclass_fields__.keys()
    return [field for field in dataclasses.fields(kind) if field.init and field.name not in taken]


@functools.cache
def _options_class(kind: type[nn.Module]) -> type:
    annotations: dict[str, Any] = {}
    for base in reversed(kind.__mro__):
        annotations |= inspect.get_annotations(base)
    fields = []
    for field in _own_fields(kind):
        factory = field.default_factory
        default = field.default if factory is dataclasses.MISSING else factory()
        if default is dataclasses.MISSING:
            raise InputError(
                f"{kind.__name__}: its field {field.name} needs a default; "
                f"the game fills in only {', '.join(_OF_THE_GAME)}"
            )
        fields.append((field.name, annotations[field.name], _constant(default)))
    bases = (NetworkConfig,) if issubclass(kind, BuiltInNetwork) else ()
    options = dataclasses.make_dataclass(kind.__name__, fields, bases=bases, frozen=True)
    options.__module__ = kind.__module__  # Where annotations that are text get their meaning.
    return options


def _constant(value: Any) -> Any:
    return dataclasses.field(default_factory=lambda: value)
