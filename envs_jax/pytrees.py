"""How states and games pass through `jit`. The author of a game needs none of this."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Hashable, Set
from typing import TYPE_CHECKING, Any, Self, cast, dataclass_transform

import jax

if TYPE_CHECKING:
    from envs_jax.core import Env

# What a game has worked out about itself, and forgets when it changes.
_DERIVED = ("_identity", "_opening_moves")


@dataclass_transform(frozen_default=True)
class Record:
    """Makes each subclass a frozen dataclass whose fields are the leaves of a pytree."""

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True)(cls))

    def replace(self, **changes: object) -> Self:
        """Returns a copy with the given fields changed."""
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]


class CompiledIn:
    """An object whose attributes, all but `tables`, are constants of the code compiled for it."""

    def __setattr__(self, name: str, value: Any) -> None:
        """A game that changes must not go on using the code that was compiled for it."""
        super().__setattr__(name, value)
        if name != "tables":
            for derived in _DERIVED:
                vars(self).pop(derived, None)

    def __copy__(self) -> Self:
        """A copy is about to be changed, so it must not inherit the default `compile_key`."""
        other = object.__new__(type(self))
        vars(other).update({name: v for name, v in vars(self).items() if name not in _DERIVED})
        return other


def register(kind: type[Env], declarations: Set[str]) -> None:
    """Makes a class of games a pytree whose only child is `tables`.

    Two instances share compiled code if they agree in `compile_key` and in `declarations`.
    """
    jax.tree_util.register_pytree_node(kind, functools.partial(_flatten, declarations), _unflatten)


def static_key(env: Env) -> Hashable:
    """Returns a value that is equal for games that share compiled code, inside `jit` and out."""
    return type(env), _static(env).key


def untraced(env: Env) -> Env:
    """Returns the game that `jit` was given, whose `tables` are arrays and not tracers."""
    return _unflatten(_static(env), (vars(env).get("_untraced_tables", env.tables),))


@dataclasses.dataclass(frozen=True)
class _Static:
    key: Hashable
    kind: type[Env] = dataclasses.field(compare=False)
    attributes: dict[str, object] = dataclasses.field(compare=False, repr=False)


def _static(env: Env) -> _Static:
    return cast(_Static, jax.tree_util.flatten_one_level(env)[1])


def _flatten(declarations: Set[str], env: Env) -> tuple[tuple[object], _Static]:
    key, attributes = env.compile_key(), dict(vars(env))
    own = ((name, attributes[name]) for name in declarations & attributes.keys())
    declared = frozenset((name, value) for name, value in own if isinstance(value, Hashable))
    return (env.tables,), _Static((key, declared), type(env), attributes)


def _unflatten(static: _Static, children: tuple[object]) -> Env:
    env = object.__new__(static.kind)
    vars(env).update(static.attributes, tables=children[0])
    if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(children)):
        given = static.attributes.get("tables", static.kind.tables)
        vars(env).setdefault("_untraced_tables", given)
    return env
