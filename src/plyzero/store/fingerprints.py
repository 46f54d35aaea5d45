"""Telling whether a game is the one that a run started with.

Code is never stored. An object is known by its class and its attributes.
"""

import dataclasses
import enum
import functools
import hashlib
import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax import Env
from envs_jax.core import is_shipped, random_action
from plyzero.search.dynamics import choose

#: Text, or numbers that may differ by rounding, by what they describe.
Fingerprint = dict[str, str | list[float]]
_DEEPEST, _LONGEST = 8, 40
_DECISIONS = 1000


def of_game(env: Env) -> Fingerprint:
    """The private attributes of our own games follow from the public ones."""
    ours = is_shipped(type(env))
    declared = {name: inspect.getattr_static(env, name) for name in dir(type(env))}
    attributes = {name: v for name, v in declared.items() if name[0] != "_" and _is_plain(v)}
    attributes |= {name: v for name, v in vars(env).items() if not (ours and name[0] == "_")}
    attributes["opening_moves"] = env.opening_moves
    found: Fingerprint = {"game": type(env).__name__}
    for name in sorted(attributes.keys() - {"default_files", "_identity", "_opening_moves"}):
        found |= traits(f"game.{name}", attributes[name])
    return found


def of_rules(env: Env) -> Fingerprint:
    """What a few random games come to, which notices a change in a user's code.

    Another release of jax or another device may draw other games, so it is not compared.
    """
    if is_shipped(type(env)):
        return {}
    name = f"set of rules, as random games show (jax {jax.__version__}, {jax.default_backend()})"
    return {name: _play(env, jax.random.key(0)).ravel().tolist()}


@jax.jit
def _play(env: Env, key: Array) -> Array:
    def decide(state: Any, key: Array) -> tuple[Any, Array]:
        choice, chance, restart = jax.random.split(key, 3)
        mask = env.legal_action_mask(state)
        after = env.step(state, random_action(mask, choice), chance)
        seen = sum(jnp.abs(part).sum() for part in jax.tree.leaves(env.observe(state)))
        metrics = jnp.array([*after.rewards, after.terminated, mask.sum(), seen], jnp.float32)
        return choose(after.terminated, env.init(restart), after), metrics

    metrics = jax.lax.scan(decide, env.init(key), jax.random.split(key, _DECISIONS))[1]
    return jnp.linspace(1, 2, _DECISIONS) @ metrics  # Weighted, so that wins and losses differ.


def difference(stored: Fingerprint, found: Fingerprint) -> str | None:
    """The first thing that differs. A later release may know more of an object, or less."""
    for name, new in found.items():
        old = stored.get(name, new)
        if isinstance(old, list) and isinstance(new, list):
            if len(old) != len(new) or not np.allclose(old, new, rtol=1e-3, atol=1e-12):
                return f"another {name}"
        elif old != new:
            legible = not f"{old}".startswith("#") and not f"{new}".startswith("#")
            return f"{name} {old}, not {new}" if legible else f"other {name}"
    return None


def _is_plain(value: Any) -> bool:
    return not hasattr(value, "__get__")


def _attributes(value: Any) -> dict[str, Any] | None:
    """Those of an object that is known by them. Flax adds `parent` and `name` to each module."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = {field.name for field in dataclasses.fields(value) if field.compare}
        names -= {"parent", "name"} if "parent" in value.__dataclass_fields__ else set()
        return {name: getattr(value, name, None) for name in sorted(names)}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return dict(value._asdict())
    if hasattr(value, "__dict__") and not callable(value) and not inspect.ismodule(value):
        return None if isinstance(value, enum.Enum | Array | Mapping) else dict(vars(value))
    return None


def traits(name: str, value: Any, depth: int = 0) -> Fingerprint:
    if depth < 2 and (attributes := _attributes(value)) is not None:
        found: Fingerprint = {name: type(value).__name__}
        for attribute, part in attributes.items():
            found |= traits(f"{name}.{attribute}", part, depth + 1)
        return found
    text = " ".join(_words(value, _DEEPEST))
    return {name: text if len(text) <= _LONGEST and "#" not in text else _digest(text.encode())}


def _words(value: Any, depth: int) -> Iterator[str]:
    """Spells a value alike in every process, so never with an address."""
    parts: Any = ()
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if value is None or isinstance(value, int | float | str | bytes | enum.Enum | np.dtype | range):
        yield repr(value)
    elif isinstance(value, np.ndarray | Array):
        is_key = jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key)
        array = np.asarray(jax.random.key_data(value) if is_key else value)
        yield f"{array.shape}{'' if array.dtype.hasobject else _digest(array.tobytes())}"
    elif isinstance(value, set | frozenset):
        yield from sorted(" ".join(_words(member, depth - 1)) for member in value)
    elif isinstance(value, Mapping):
        parts = sorted(value.items(), key=lambda item: list(_words(item[0], 2)))
    elif isinstance(value, list | tuple):
        parts = value
    elif isinstance(value, functools.partial):
        parts = value.func, value.args, value.keywords
    elif inspect.isfunction(value):
        yield value.__name__
        captured = inspect.getclosurevars(value).nonlocals.values()
        parts = [v for v in captured if isinstance(v, int | float | str | np.ndarray | Array)]
    else:
        yield getattr(value, "__name__", type(value).__name__)
        parts = (_attributes(value) or {}).values()
    for part in parts if depth else ():
        yield from _words(part, depth - 1)
        yield ","


def _digest(data: bytes) -> str:
    return f"#{hashlib.sha256(data).hexdigest()[:16]}"
