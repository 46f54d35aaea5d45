"""Telling whether a game or a part of a user's own is the one that a run started with.

Code is never stored. An object is known by its class and its attributes, and an optimiser or a
loss, which is a bare function, by what it makes of fixed inputs.
"""

import dataclasses
import enum
import functools
import hashlib
import inspect
import math
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from envs_jax import Env
from envs_jax.core import is_shipped, random_action
from plyzero.networks.interface import predict_for_training
from plyzero.search.dynamics import choose
from plyzero.training import learner
from plyzero.training.trainer import Plugins, Trainer

#: Text, or numbers that may differ by rounding, by what they describe.
Fingerprint = dict[str, str | list[float]]
_DEEPEST, _LONGEST = 8, 40
_DECISIONS = 1000
# The updates after which an optimiser's schedule is tried, and the sizes of the gradients there.
_UPDATES, _GRADIENTS = (0, 30, 1_000, 30_000, 1_000_000), (0, 1e-3, 100, 1e-3)


def of_game(env: Env[Any]) -> Fingerprint:
    """The private attributes of our own games follow from the public ones."""
    ours = is_shipped(type(env))
    declared = {name: inspect.getattr_static(env, name) for name in dir(type(env))}
    attributes = {name: v for name, v in declared.items() if name[0] != "_" and _is_plain(v)}
    attributes |= {name: v for name, v in vars(env).items() if not (ours and name[0] == "_")}
    attributes["opening_moves"] = env.opening_moves
    found: Fingerprint = {"game": type(env).__name__}
    for name in sorted(attributes.keys() - {"default_files", "_identity", "_opening_moves"}):
        found |= _traits(f"game.{name}", attributes[name])
    return found


def of_rules(env: Env[Any]) -> Fingerprint:
    """What a few random games come to, which notices a change in a user's code.

    Another release of jax or another device may draw other games, so it is not compared.
    """
    if is_shipped(type(env)):
        return {}
    name = f"set of rules, as random games show (jax {jax.__version__}, {jax.default_backend()})"
    return {name: _play(env, jax.random.key(0)).ravel().tolist()}


@jax.jit
def _play(env: Env[Any], key: Array) -> Array:
    def decide(state: Any, key: Array) -> tuple[Any, Array]:
        choice, chance, restart = jax.random.split(key, 3)
        mask = env.legal_action_mask(state)
        after = env.step(state, random_action(mask, choice), chance)
        seen = sum(jnp.abs(part).sum() for part in jax.tree.leaves(env.observe(state)))
        figures = jnp.array([*after.rewards, after.terminated, mask.sum(), seen], jnp.float32)
        return choose(after.terminated, env.init(restart), after), figures

    figures = jax.lax.scan(decide, env.init(key), jax.random.split(key, _DECISIONS))[1]
    return jnp.linspace(1, 2, _DECISIONS) @ figures  # Weighted, so that wins and losses differ.


def of_parts(trainer: Trainer, plugins: Plugins) -> Fingerprint:
    found: Fingerprint = {}
    for name in "network", "selection":
        if (part := getattr(plugins, name)) is not None:
            found |= _traits(name, part)
    with jax.default_matmul_precision("highest"):
        if plugins.optimizer is not None:
            params = trainer.template.weights.variables["params"]
            found["optimizer"] = _steps_taken(plugins.optimizer, params)
        if plugins.losses:
            found |= _losses_paid(trainer, plugins.losses)
    return found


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


def _traits(name: str, value: Any, depth: int = 0) -> Fingerprint:
    if depth < 2 and (attributes := _attributes(value)) is not None:
        found: Fingerprint = {name: type(value).__name__}
        for attribute, part in attributes.items():
            found |= _traits(f"{name}.{attribute}", part, depth + 1)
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


def _made_up(shapes: Any, seed: int) -> Any:
    """Fractions for floats, and otherwise true or 0, which any index may be."""
    luck = np.random.RandomState(seed)  # NumPy promises never to change this one's numbers.

    def fill(x: Any) -> np.ndarray:
        if jnp.issubdtype(x.dtype, jnp.floating):
            return luck.uniform(0.1, 0.9, x.shape).astype(x.dtype)
        return np.full(x.shape, x.dtype == bool, x.dtype)

    return jax.tree.map(fill, shapes)


def _steps_taken(optimizer: optax.GradientTransformation, shapes: Any) -> list[float]:
    @jax.jit
    def sizes(params: Any, slope: Any, updates: Array) -> Array:
        def step(state: Any, scale: Array) -> tuple[Any, Array]:
            gradients = jax.tree.map(lambda x: scale * (x - 0.5), slope)
            changes, state = optimizer.update(gradients, state, params)
            return state, optax.tree.norm(changes)

        def later(path: Any, x: Any) -> Any:
            return x + updates if jax.tree_util.keystr(path).endswith(".count") else x

        state = jax.tree.map_with_path(later, optimizer.init(params))
        return jax.lax.scan(step, state, jnp.array(_GRADIENTS))[1]

    params, slope = _made_up(shapes, 0), _made_up(shapes, 1)
    return _numbers([sizes(params, slope, np.int32(updates)) for updates in _UPDATES])


def _losses_paid(trainer: Trainer, losses: Mapping[str, learner.Loss]) -> Fingerprint:
    def inputs(variables: Any, replay: Any) -> Any:
        key, samples = jax.random.key(0), jax.tree.map(lambda x: x[0, np.zeros(8, int)], replay)
        batch = learner.make_batch(trainer.env, samples, False, key)
        seen = batch.observation, batch.actions
        return predict_for_training(trainer.network, variables, *seen, key)[0], batch

    @jax.jit
    def paid(*inputs: Any) -> dict[str, Array]:
        return {name: jnp.mean(loss(*inputs)) for name, loss in losses.items()}

    shapes = jax.eval_shape(inputs, trainer.template.weights.variables, trainer.template.replay)
    return {f"loss {name!r}": _numbers(x) for name, x in paid(*_made_up(shapes, 0)).items()}


def _numbers(values: Any) -> list[float]:
    return [x if math.isfinite(x) else -1.0 for x in np.ravel(values).astype(float).tolist()]
