"""Traced programs, kept between commands.

JAX's cache saves compiling a program, but only after Python has traced it again, which takes most
of a warm start. This keeps the trace as StableHLO, under a digest of all that it depends on. That
can be known only of our own code as it stands on disk, so only the `plyzero` command keeps traces,
and never one that involves a user's game, network or rule.
"""

import contextlib
import dataclasses
import enum
import functools
import hashlib
import importlib.metadata
import itertools
import json
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import jax
from jax import export

import envs_jax

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGES = Path(envs_jax.__file__).parent, Path(__file__).parents[1]
# The adapter is ours, but the rules behind it are not.
_OURS = re.compile(r"(plyzero|envs_jax)\.(?!pgx_adapter).*")
_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "mctx", "chex", "numpy")
# The oldest go first. A game's training takes about ten, and one may hold 100 MB of tables.
_MOST_KEPT, _MOST_BYTES = 300, 2**30

_folder: Path | None = None
_code = ""


class _NotOurs(Exception):
    """An argument holds something whose code we cannot vouch for."""


def keep_in(folder: Path | None) -> None:
    """Starts to keep traces, or with None stops."""
    global _folder, _code
    sources = (file.read_bytes() for package in _PACKAGES for file in sorted(package.rglob("*.py")))
    versions = [importlib.metadata.version(name) for name in _LIBRARIES]
    _folder, _code = folder, f"{hashlib.sha256(b''.join(sources)).hexdigest()} {versions}"


def kept(function: F, static: int = 0, depends_on: Any = None) -> F:
    """Wraps a function that is about to be jitted, and that is never mapped or differentiated.

    The first `static` arguments are constants, and `depends_on` is whatever else it reads.
    """

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        if _folder is None or jax.process_count() > 1:
            return function(*arguments)
        constants, (leaves, tree) = arguments[:static], jax.tree.flatten(arguments[static:])
        types = [jax.typeof(leaf) for leaf in leaves]
        try:
            words = _describe((function.__qualname__, depends_on, constants, tree))
        except _NotOurs:
            return function(*arguments)
        settings = _code, _settings(), [(t.shape, str(t.dtype), t.weak_type) for t in types]
        file = _folder / hashlib.sha256(repr((words, settings)).encode()).hexdigest()
        if (found := _read(file)) is None:
            found = _trace(lambda *x: function(*constants, *jax.tree.unflatten(tree, x)), types)
            _write(file, *found)
        layout, program = found
        return _build(layout, program.call(*leaves))

    return cast(F, call)


def _settings() -> Any:
    told = {name: value for name, value in os.environ.items() if name.startswith(("JAX_", "FLAX_"))}
    return sorted(told.items()), jax.default_backend(), jax.device_count()


def _describe(value: Any) -> Any:
    """Plain data that differs wherever two values could trace differently."""
    if value is None or isinstance(value, bool | int | float | str | enum.Enum):
        return repr(value)
    if isinstance(value, jax.tree_util.PyTreeDef):
        kind, details = value.node_data() or (None, None)
        name = kind and f"{kind.__module__}.{kind.__qualname__}"
        details = None if details is kind else details
        return name, _describe(details), [_describe(child) for child in value.children()]
    if type(value) in (tuple, list, dict):
        return [_describe(part) for part in (value.items() if type(value) is dict else value)]
    if isinstance(value, frozenset):
        return sorted(repr(_describe(part)) for part in value)
    owner = value if hasattr(value, "__qualname__") else type(value)
    if not _OURS.fullmatch(owner.__module__) or "<" in owner.__qualname__:
        raise _NotOurs
    if owner is value:  # A class or a function.
        return owner.__module__, owner.__qualname__
    if isinstance(value, tuple):
        return _describe((owner, *value))
    if not dataclasses.is_dataclass(value):
        raise _NotOurs
    fields = (field.name for field in dataclasses.fields(value) if field.repr)
    return _describe((owner, [getattr(value, name) for name in fields]))


def _trace(function: Callable[..., Any], types: list[Any]) -> tuple[Any, export.Exported]:
    layouts = []

    def flat(*leaves: Any) -> list[Any]:
        results, tree = jax.tree.flatten(function(*leaves))
        layouts.append(_layout(jax.tree.unflatten(tree, range(len(results)))))
        return results

    shapes = (jax.ShapeDtypeStruct(t.shape, t.dtype, weak_type=t.weak_type) for t in types)
    program = export.export(jax.jit(flat))(*shapes)
    return layouts[0], program


def _layout(node: Any) -> Any:
    """A pytree whose leaves are numbers, as JSON."""
    if node is None or isinstance(node, int):
        return node
    kind = type(node)
    if kind in (tuple, list):
        return [kind.__module__, kind.__name__, [_layout(child) for child in node]]
    named = node if kind is dict else node._asdict() if hasattr(node, "_asdict") else vars(node)
    return [kind.__module__, kind.__name__, {name: _layout(x) for name, x in named.items()}]


def _build(layout: Any, leaves: list[Any]) -> Any:
    if layout is None or isinstance(layout, int):
        return None if layout is None else leaves[layout]
    module, name, children = layout
    kind = getattr(sys.modules[module], name)
    if isinstance(children, list):
        return kind(_build(child, leaves) for child in children)
    return kind(**{name: _build(child, leaves) for name, child in children.items()})


def _read(file: Path) -> tuple[Any, export.Exported] | None:
    """Returns None if the file is missing, damaged or still being written."""
    try:
        digest, _, content = file.read_bytes().partition(b"\n")
    except OSError:
        return None
    if digest != hashlib.sha256(content).hexdigest().encode():
        return None
    layout, _, program = content.partition(b"\n")
    return json.loads(layout), export.deserialize(bytearray(program))


def _write(file: Path, layout: Any, program: export.Exported) -> None:
    content = json.dumps(layout).encode() + b"\n" + program.serialize()
    # A cache that cannot be written costs only time.
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(hashlib.sha256(content).hexdigest().encode() + b"\n" + content)
        newest = sorted(file.parent.iterdir(), key=os.path.getmtime, reverse=True)
        for number, size in enumerate(itertools.accumulate(map(os.path.getsize, newest))):
            if number >= _MOST_KEPT or size > _MOST_BYTES:
                newest[number].unlink()
