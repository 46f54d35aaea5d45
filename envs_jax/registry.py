"""Finding a game by its name."""

import importlib
import importlib.util
import inspect
import sys
from pathlib import Path
from typing import Any

from envs_jax.core import Env
from envs_jax.extras import needs_extra
from envs_jax.inputs import InputError, suggest

# Name: (the class, its fixed positional arguments). A game is imported when it is first made.
_GAMES: dict[str, tuple[str, tuple[Any, ...]]] = {
    "tactics": ("envs_jax.tactics:MapTactics", ()),
    "tactics-6x6": ("envs_jax.tactics:RandomTactics", (6,)),
    "tactics-8x8": ("envs_jax.tactics:RandomTactics", (8,)),
    "xiangqi": ("envs_jax.xiangqi:Xiangqi", ()),
    "yuxi-3x3": ("envs_jax.yuxi:Yuxi", ("3x3",)),
    "yuxi-4x4": ("envs_jax.yuxi:Yuxi", ("4x4",)),
    "yuxi-6x4": ("envs_jax.yuxi:Yuxi", ("6x4",)),
}


def names() -> list[str]:
    """Lists the built-in games."""
    return list(_GAMES)


def make(name: str, **options: Any) -> Env:
    """Makes our game, Pgx's from `pgx:ID`, or yours from `module:Class` or `file.py:Class`."""
    if name.lower() in _GAMES:
        location, arguments = _GAMES[name.lower()]
    elif name.lower().startswith("pgx:"):
        location, arguments = "envs_jax.pgx_adapter:PgxGame", (name[4:].strip().lower(),)
    elif ":" in name:
        location, arguments = name, ()
    else:
        raise InputError(f"unknown game {name!r}; {suggest(name, _GAMES)}")
    game = import_named(location)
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
    """Whether `make` makes this game without importing anything that the name chooses."""
    return name.lower() in _GAMES or name.lower().startswith("pgx:")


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


def _import_file(source: str) -> Any:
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
