"""Finding a game by its name."""

import functools
import importlib
import importlib.metadata
import importlib.util
import inspect
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import EntryPoint
from pathlib import Path
from types import ModuleType
from typing import Any

from envs_jax.core import Env
from envs_jax.extras import needs_extra
from envs_jax.inputs import InputError, suggest

#: Another distribution registers its games here, as `name = "module:Class"`.
ENTRY_POINT_GROUP = "envs_jax.games"
# Name: (the class, its fixed positional arguments). A game is imported when it is first made.
_GAMES: dict[str, tuple[str, tuple[int | str, ...]]] = {
    "tactics": ("envs_jax.tactics:MapTactics", ()),
    "tactics-6x6": ("envs_jax.tactics:RandomTactics", (6,)),
    "tactics-8x8": ("envs_jax.tactics:RandomTactics", (8,)),
    "xiangqi": ("envs_jax.xiangqi:Xiangqi", ()),
    "yuxi-3x3": ("envs_jax.yuxi:Yuxi", ("3x3",)),
    "yuxi-4x4": ("envs_jax.yuxi:Yuxi", ("4x4",)),
    "yuxi-6x4": ("envs_jax.yuxi:Yuxi", ("6x4",)),
    "mahjong": ("envs_jax.mahjong:Mahjong", ()),
}


def names() -> list[str]:
    """Lists the built-in games, and then those that other installed distributions register."""
    return list(dict.fromkeys([*_GAMES, *_installed_games()]))


def make(name: str, **options: Any) -> Env:
    """Makes one of `names()`, Pgx's `pgx:ID`, or your own `module:Class` or `file.py:Class`."""
    game, arguments = _find(name)
    if not (isinstance(game, type) and issubclass(game, Env)):
        raise InputError(f"{name} is not a subclass of envs_jax.Env")
    if inspect.isabstract(game):
        raise InputError(f"{name} must define {', '.join(sorted(game.__abstractmethods__))}")
    _check_options(
        name, list(inspect.signature(game).parameters.values())[len(arguments) :], options
    )
    return game(*arguments, **options)


def to_pettingzoo(game: str | Env, *, render_mode: str | None = None, **options: Any) -> Any:
    """Wraps a game, or what `make(game, **options)` makes, as a PettingZoo `AECEnv`."""
    with needs_extra("pettingzoo", "the PettingZoo adapter"):
        from envs_jax.pettingzoo_adapter import PettingZooGame
    if options and not isinstance(game, str):
        raise InputError("options go with a game's name, not with a game already made")
    return PettingZooGame(make(game, **options) if isinstance(game, str) else game, render_mode)


def is_built_in(name: str) -> bool:
    """Whether this names a registered game or Pgx's, and so cannot choose the code to import."""
    name = name.lower()
    return name in _GAMES or name.startswith("pgx:") or name in _installed_games()


def entry_points(group: str) -> Mapping[str, Sequence[EntryPoint]]:
    """Lists what the installed distributions register in a group, by name. It imports nothing."""
    return _entry_points(group, tuple(sys.path))


def load_entry_point(points: Sequence[EntryPoint], noun: str) -> object:
    """Imports the one entry point of a name. A failure is one line that names its distribution."""
    point, owners = points[0], " and ".join(p.dist.name for p in points if p.dist)
    if len(points) > 1:
        raise InputError(f"{owners} each register the {noun} {point.name!r}; keep only one")
    try:
        return point.load()
    except Exception as error:
        reason = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(
            f"cannot load the {noun} {point.name!r} of the package {owners} "
            f"({point.value}): {reason}"
        ) from error


def import_named(location: str) -> Any:
    """Imports `module:name` or `file.py:name`. Call it only on text that the user typed."""
    source, _, attribute = location.rpartition(":")
    if not (source.endswith(".py") or all(map(str.isidentifier, source.split(".")))):
        raise InputError(f"{location!r} should be module:name or file.py:name")
    try:
        module = _import_file(source) if source.endswith(".py") else importlib.import_module(source)
    except (ImportError, OSError, SyntaxError) as error:
        raise InputError(f"cannot import {source}: {error}") from None
    if not hasattr(module, attribute):
        public = [name for name in vars(module) if not name.startswith("_")]
        raise InputError(f"{source} has no {attribute!r}; {suggest(attribute, public)}")
    return getattr(module, attribute)


def _find(name: str) -> tuple[object, tuple[int | str, ...]]:
    """Returns a game's class, and the positional arguments that its name fixes."""
    key = name.lower()
    if key in _GAMES:
        location, arguments = _GAMES[key]
        return import_named(location), arguments
    if key.startswith("pgx:"):
        return import_named("envs_jax.pgx_adapter:PgxGame"), (key[4:].strip(),)
    if ":" in name:
        return import_named(name), ()
    if points := _installed_games().get(key):
        return load_entry_point(points, "game"), ()
    raise InputError(f"unknown game {name!r}; {suggest(name, names())}")


def _installed_games() -> dict[str, Sequence[EntryPoint]]:
    """A name with a colon is left out, since `make` would take it for code to import."""
    registered = entry_points(ENTRY_POINT_GROUP)
    return {name.lower(): points for name, points in registered.items() if ":" not in name}


@functools.cache
def _entry_points(group: str, search_path: tuple[str, ...]) -> dict[str, list[EntryPoint]]:
    """This reads every distribution's metadata, so the answer is kept until the path changes."""
    found: dict[str, list[EntryPoint]] = {}
    for point in sorted(importlib.metadata.entry_points(group=group), key=lambda p: p.name):
        found.setdefault(point.name, []).append(point)
    return found


def _import_file(source: str) -> ModuleType:
    path = Path(source).expanduser().resolve()
    name = f"_user_{path.stem}_{abs(hash(path)):x}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _check_options(name: str, parameters: list[inspect.Parameter], options: dict[str, Any]) -> None:
    if any(p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL) for p in parameters):
        return
    known = [p.name for p in parameters]
    for option in options:
        if option not in known:
            hint = suggest(option, known) if known else "it takes none"
            raise InputError(f"{name} has no option {option!r}; {hint}")
    for parameter in parameters:
        if parameter.default is parameter.empty and parameter.name not in options:
            raise InputError(f"{name} needs the option {parameter.name!r}")
