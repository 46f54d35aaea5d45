"""Turning what users type, in TOML or as `key=value`, into checked frozen dataclasses.

msgspec converts and checks the values. This module adds dotted names, forgiving spelling, and
messages that say what was wanted.
"""

import dataclasses
import functools
import inspect
import math
import sys
import types
import typing
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import inspect as kinds

from envs_jax.inputs import InputError, PathLike, suggest

T = TypeVar("T")
_SCALARS: dict[type[kinds.Type], str] = {
    kinds.IntType: "a whole number",
    kinds.FloatType: "a number",
    kinds.BoolType: "true or false",
    kinds.StrType: "text",
    kinds.NoneType: "none",
}


def Range(low: float, high: float = math.inf) -> msgspec.Meta:
    """Bounds a numeric option, ends included: `Annotated[int, Range(1, 100)]`."""
    ends = [None if math.isinf(end) else int(end) if end % 1 == 0 else end for end in (low, high)]
    return msgspec.Meta(ge=ends[0], le=ends[1])


Seed = Annotated[int, Range(0, 2**32 - 1)]


def spelling(key: str) -> str:
    """An option's name, however it was typed."""
    return key.strip().lower().replace("-", "_")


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


def option_values(options: Any) -> dict[str, Any]:
    """A dataclass's options by their dotted names, as `override` takes them.

    An option is a field that is annotated as a number, a truth value, text, a `Literal`, or a
    tuple or union of those. A field that holds a dataclass has that dataclass's options.
    """
    values: dict[str, Any] = {}
    for name, hint in _fields(options).items():
        value = getattr(options, name)
        if hint is None:
            values |= {f"{name}.{key}": inner for key, inner in option_values(value).items()}
        else:
            values[name] = value
    return values


def override(options: T, changes: Mapping[str, Any], source: PathLike, prefix: str = "") -> T:
    """Returns a dataclass with checked changes, which may be nested or have dotted keys."""
    hints = _fields(options)
    names = {spelling(name): name for name in hints}
    changed: dict[str, Any] = {}
    for key, value in changes.items():
        head, dot, rest = spelling(key).partition(".")
        if (name := names.get(head)) is None or (dot and hints[name] is not None):
            known = [prefix + option for option in option_values(options)]
            same = [option for option in known if option.endswith(f".{head}")]
            hint = f"did you mean {same[0]!r}?" if same else suggest(prefix + key, known)
            hint = hint if known else "there are none to choose from"
            raise InputError(f"{source}: unknown option {prefix + key!r}; {hint}")
        current = changed.get(name, getattr(options, name))
        if hints[name] is None:
            if not isinstance(table := {rest: value} if dot else value, Mapping):
                raise InputError(f"{source}: {prefix + name} is a table of options")
            changed[name] = override(current, table, source, f"{prefix}{name}.")
        elif not (isinstance(value, float) and math.isinf(value) and value == current):
            changed[name] = checked(value, hints[name], f"{source}: {prefix + name}")
    try:
        return dataclasses.replace(options, **changed)  # type: ignore[type-var]
    except ValueError as error:  # from the class's own __post_init__
        raise InputError(f"{source}: {error}") from None


def checked(value: Any, hint: Any, place: str) -> Any:
    """Returns the value as the annotated type, or raises InputError."""
    kind = _kind(hint)
    if hasattr(value, "tolist"):  # from NumPy or JAX
        value = value.tolist()
    try:
        return msgspec.convert(_tidy(value, kind), hint, strict=False)
    except ValueError:
        raise InputError(f"{place} {_complaint(value, kind)}") from None


def _tidy(value: Any, kind: kinds.Type) -> Any:
    """Forgives case and quotes, and reads `64,64` as a tuple. Refuses NaN and infinity."""
    if value is None:
        return None
    members = {type(member): member for member in _members(kind)}
    if isinstance(literal := members.get(kinds.LiteralType), kinds.LiteralType):
        for choice in literal.values:
            if str(choice).lower() == str(value).strip().lower():
                return choice
    if kinds.NoneType in members and str(value).strip().lower() == "none":
        return None
    if isinstance(value, str) and kinds.StrType not in members:
        value = parse_value(value)
    for member in members.values():
        if items := _items(member):
            if isinstance(value, str):
                value = [item.strip() for item in value.strip("[]()").split(",") if item.strip()]
            values = value if isinstance(value, list | tuple) else [value]
            return [_tidy(item, items[n % len(items)]) for n, item in enumerate(values)]
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError
    return value


def _complaint(value: Any, kind: kinds.Type) -> str:
    """What is wrong with a value that msgspec refused."""
    match [member for member in _members(kind) if not isinstance(member, kinds.NoneType)]:
        case [kinds.LiteralType(values=choices)]:
            return f"cannot be {value!r}; {suggest(str(value).strip(), map(str, choices))}"
        case [kinds.IntType() | kinds.FloatType() as number]:
            given = parse_value(value) if isinstance(value, str) else value
            whole = isinstance(number, kinds.IntType)
            if type(given) in (int, float) and (given % 1 == 0 if whole else given % 1 < 1):
                return f"must be {_bounds(number) or _describe(number)}, not {given}"
            return f"must be {_SCALARS[type(number)]}, not {value!r}"
    return f"must be {_describe(kind)}, not {value!r}"


def _describe(kind: kinds.Type) -> str:
    """What an option takes, in words. Raises KeyError for a type that is no option."""
    match kind:
        case kinds.UnionType():
            words = [*map(_describe, kind.types)]
            return " or ".join(w for w in words if w != "a whole number" or "a number" not in words)
        case kinds.LiteralType():
            return " or ".join(map(repr, kind.values))
        case kinds.VarTupleType():
            return f"a list, each item {_describe(kind.item_type)}"
        case kinds.TupleType():
            return f"a list of {' and '.join(map(_describe, kind.item_types))}"
        case kinds.IntType() | kinds.FloatType() if bounds := _bounds(kind):
            return f"{_SCALARS[type(kind)]} ({bounds})"
    return _SCALARS[type(kind)]


def _bounds(kind: kinds.IntType | kinds.FloatType) -> str:
    if kind.ge is not None and kind.le is not None:
        return f"from {kind.ge:,} to {kind.le:,}"
    ends = {"at least": kind.ge, "above": kind.gt, "at most": kind.le, "below": kind.lt}
    return " and ".join(f"{word} {end:,}" for word, end in ends.items() if end is not None)


def _members(kind: kinds.Type) -> tuple[kinds.Type, ...]:
    return kind.types if isinstance(kind, kinds.UnionType) else (kind,)


def _items(kind: kinds.Type) -> tuple[kinds.Type, ...]:
    """The types of a tuple's items. Other types have none."""
    if isinstance(kind, kinds.VarTupleType):
        return (kind.item_type,)
    return kind.item_types if isinstance(kind, kinds.TupleType) else ()


def _fields(options: Any) -> dict[str, Any]:
    """The annotation of each option, and None for each field that holds a dataclass."""
    fields: dict[str, Any] = {}
    cls: type = type(options)
    for name in (field.name for field in dataclasses.fields(options) if field.init):
        value = getattr(options, name)
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            fields[name] = None
        elif (hint := _annotation(cls, name)) is not None:
            fields[name] = hint
    return fields


@functools.cache
def _annotation(cls: type, name: str) -> Any:
    """A field's annotation, if the field is an option.

    Each is resolved alone, since another may name a type that only a type checker imports.
    """
    owner = next(base for base in cls.__mro__ if name in inspect.get_annotations(base))
    alone = types.SimpleNamespace(__annotations__={name: inspect.get_annotations(owner)[name]})
    namespace = getattr(sys.modules.get(owner.__module__), "__dict__", {})
    try:
        hint = typing.get_type_hints(alone, namespace, include_extras=True)[name]
        _describe(_kind(hint))
    except (NameError, AttributeError, TypeError, KeyError):
        return None
    return hint


_kind = functools.cache(kinds.type_info)
