"""Turning what users type, in TOML or as `key=value`, into checked frozen dataclasses."""

import dataclasses
import math
import types
import typing
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar

from envs_jax.inputs import InputError, PathLike, suggest

T = TypeVar("T")
_KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


@dataclasses.dataclass(frozen=True)
class Range:
    """Annotates a numeric option with its least and greatest values."""

    low: float
    high: float = math.inf


Seed = typing.Annotated[int, Range(0, 2**32 - 1)]


def parse_value(text: str) -> Any:
    """Reads a number, a truth value or plain text."""
    text = text.strip()
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)


def parse_pairs(pairs: Iterable[str]) -> dict[str, Any]:
    """Reads `key=value` texts."""
    values = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise InputError(f"{pair!r} should be KEY=VALUE")
        values[spelling(key)] = parse_value(value)
    return values


def override(options: T, changes: Mapping[str, Any], source: PathLike, prefix: str = "") -> T:
    """Returns a dataclass with checked changes, which may be nested or have dotted keys."""
    hints = typing.get_type_hints(type(options), include_extras=True)
    for key, value in changes.items():
        name, dot, rest = spelling(key).partition(".")
        current = getattr(options, name, None)
        if name not in hints or (dot and not dataclasses.is_dataclass(current)):
            known = [prefix + option for option in _names(options)]
            same = [option for option in known if option.endswith(f".{name}")]
            hint = f"did you mean {same[0]!r}?" if same else suggest(prefix + key, known)
            raise InputError(f"{source}: unknown option {prefix + key!r}; {hint}")
        if dataclasses.is_dataclass(current):
            nested = {rest: value} if dot else value
            if not isinstance(nested, Mapping):
                raise InputError(f"{source}: {prefix + name} is a table of options")
            value = override(current, nested, source, f"{prefix}{name}.")
        else:
            value = checked(value, hints[name], f"{source}: {prefix + name}")
        options = dataclasses.replace(options, **{name: value})  # type: ignore[type-var]
    return options


def checked(value: Any, hint: Any, place: str) -> Any:
    """Returns the value as the annotated type, or raises InputError."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return None if value is None else checked(value, arguments[0], place)
    if origin is typing.Annotated:
        value, (low, high) = checked(value, arguments[0], place), dataclasses.astuple(arguments[1])
        if not low <= value <= high:
            wanted = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
            raise InputError(f"{place} must be {wanted}, not {value}")
        return value
    if origin is Literal:
        if (word := str(value).strip().lower()) not in arguments:
            raise InputError(f"{place} cannot be {value!r}; {suggest(word, arguments)}")
        return word
    if isinstance(value, str) and hint is not str:
        value = parse_value(value)  # a number in quotes
    if hasattr(value, "item"):  # a NumPy scalar
        value = value.item()
    if hint in (int, float) and type(value) in (int, float):
        if math.isfinite(value) and hint(value) == value:
            return hint(value)
    elif type(value) is hint:
        return value
    raise InputError(f"{place} must be {_KINDS[hint]}, not {value!r}")


def spelling(key: str) -> str:
    """An option's name, however it was typed."""
    return key.strip().lower().replace("-", "_")


def _names(options: Any) -> list[str]:
    names = []
    for field in dataclasses.fields(options):
        value = getattr(options, field.name)
        inner = _names(value) if dataclasses.is_dataclass(value) else None
        names += [f"{field.name}.{name}" for name in inner] if inner else [field.name]
    return names
