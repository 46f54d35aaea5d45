"""Reading the words of a card file, and effects such as `play if behind: here, boost 2`.

A function here records each mistake in `problems` and goes on, so that a designer sees all of them.
"""

import re
from collections.abc import Mapping
from enum import IntEnum
from typing import Any, TypeVar

from envs_jax.inputs import suggest
from envs_jax.yuxi.cards import (
    MAX_COUNTER,
    RING_CELLS,
    Area,
    Condition,
    Effect,
    Multiplier,
    Operation,
    Pick,
    Side,
    Title,
    Trigger,
    Weather,
    name_key,
)

E = TypeVar("E", bound=IntEnum)
T = TypeVar("T")

_SPELLINGS = {"allies": "ally", "enemies": "enemy", "armour": "armor"}
_FILLERS = {"a", "an", "the", "at", "least", "or", "more"}
_NUMBER = re.compile(r"[+-]?[0-9]{1,9}")
_CONDITIONS = "behind, a weather, '2 enemies', '2 wild allies' or '2 money'"


def vocabulary(enum: type[E]) -> dict[str, E]:
    """Maps each word of an enum to its member."""
    return {member.name.lower(): member for member in enum}


_TRIGGERS, _TITLES, _WEATHERS = vocabulary(Trigger), vocabulary(Title), vocabulary(Weather)
_OPERATIONS: dict[str, Operation | Weather] = {**vocabulary(Operation), **_WEATHERS}
_TARGETS: dict[str, tuple[str, IntEnum]] = {
    member.name.lower(): (enum.__name__.lower(), member)
    for enum in (Area, Side, Pick, Title)
    for member in enum
}


def look_up(word: str, known: Mapping[str, T], what: str, problems: list[str]) -> T | None:
    """Returns the meaning of a word, or None after suggesting the nearest valid one."""
    word = name_key(word)
    if word not in known:
        problems.append(f"unknown {what} {word!r}; {suggest(word, known)}")
    return known.get(word)


def parse_effect(text: str, is_unit: bool, problems: list[str]) -> Effect | None:
    """Reads `[TRIGGER] [if CONDITION]: TARGET, OPERATION`. Returns None if it has a mistake."""
    before = len(problems)
    head, _, body = name_key(text).rpartition(":")
    target, action = _split_body(body)
    fields = _head(_words(head), is_unit, problems) | _action(action, problems)
    fields |= _target(target, fields.get("operation"), problems)
    return Effect(**fields) if len(problems) == before else None


def _words(text: str) -> list[str]:
    text = re.sub(r"([+-])\s+", r"\1", re.sub("[−–]", "-", text))
    words = re.findall(r"[+-]?\d[\d.]*|[^\s,\d+-]+|[+-]", text.strip().rstrip("."))
    return [_SPELLINGS.get(word, word) for word in words if word not in _FILLERS]


def _split_body(body: str) -> tuple[list[str], list[str]]:
    """Cuts before the operation or, if that is misspelt, where it ought to stand."""
    words = _words(body)
    cut = next((i for i, word in enumerate(words) if word in _OPERATIONS), None)
    number = next((i for i, word in enumerate(words) if _NUMBER.fullmatch(word)), 0)
    if number and (cut is None or cut > number):
        cut = number - 1
    if cut is None:
        cut = len(words) - 1 if words and words[-1] not in _TARGETS else len(words)
    return words[:cut], words[cut:]


def _head(words: list[str], is_unit: bool, problems: list[str]) -> dict[str, Any]:
    cut = words.index("if") if "if" in words else len(words)
    fields = _condition(words[cut + 1 :], problems) if "if" in words else {}
    if cut:
        return fields | {"trigger": look_up(" ".join(words[:cut]), _TRIGGERS, "trigger", problems)}
    if is_unit:
        problems.append(f"a unit's effect begins with a trigger and a colon: {_list(_TRIGGERS)}")
    return fields | {"trigger": Trigger.PLAY}


def _condition(words: list[str], problems: list[str]) -> dict[str, Any]:
    match words:
        case [word] if not _NUMBER.fullmatch(word):
            simple: dict[str, dict[str, Any]] = {
                "always": {},
                "behind": {"condition": Condition.BEHIND},
            }
            for name, weather in _WEATHERS.items():
                simple[name] = {"condition": Condition.WEATHER, "condition_weather": weather}
            return look_up(word, simple, "condition", problems) or {}
        case [count, word] if word not in _TITLES and word != "ally":
            counted = {"enemies": Condition.ENEMIES, "money": Condition.MONEY}
            word = "enemies" if word == "enemy" else word
            condition = look_up(word, counted, "condition", problems)
            most = MAX_COUNTER if condition is Condition.MONEY else RING_CELLS
            return {"condition": condition, "condition_count": _number(count, 1, most, problems)}
        case [count, word] | [count, word, "ally"] if word != "ally":
            return {
                "condition": Condition.ALLIES,
                "condition_count": _number(count, 1, RING_CELLS, problems),
                "condition_title": look_up(word, _TITLES, "title", problems),
            }
    problems.append(f"unknown condition {' '.join(words)!r}; write {_CONDITIONS}")
    return {}


def _target(words: list[str], operation: Operation | None, problems: list[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    meanings = [look_up(word, _TARGETS, "target word", problems) for word in words]
    for field, member in filter(None, meanings):
        if fields.setdefault(field, member) is not member:
            both = f"{fields[field].name} and {member.name}".lower()
            problems.append(f"a target has one {field}, not both {both}")
    if operation is Operation.DRAW:
        if words and words != ["here"]:
            problems.append("draw takes no target")
    elif "area" not in fields and all(meanings):
        problems.append(f"the target needs an area: {_list(vocabulary(Area))}")
    elif operation is Operation.WEATHER and len(fields) > 1:
        problems.append("weather covers its whole area, so it takes no side, title or pick")
    return fields


def _action(words: list[str], problems: list[str]) -> dict[str, Any]:
    if not words:
        problems.append(f"the operation is missing: {_list(vocabulary(Operation))}")
        return {}
    word, *rest = words
    operation = look_up(word, _OPERATIONS, "operation", problems)
    if operation is None:
        return {}
    if operation is Operation.WEATHER or isinstance(operation, Weather):
        name = " ".join(rest if operation is Operation.WEATHER else words)
        weather = look_up(name, _WEATHERS, "weather", problems)
        return {"operation": Operation.WEATHER, "weather": weather}
    if not rest:
        problems.append(f"{word} needs an amount, as in '{word} 2'")
        return {"operation": operation}
    least = -MAX_COUNTER if operation in (Operation.ARMOR, Operation.DELAY) else 1
    amount = _number(rest[0], least, MAX_COUNTER, problems)
    return {"operation": operation, "amount": amount, **_multiplier(rest[1:], problems)}


def _multiplier(words: list[str], problems: list[str]) -> dict[str, Any]:
    match words:
        case []:
            return {}
        case ["per", "money"]:
            return {"multiplier": Multiplier.MONEY}
        case ["per", word] | ["per", word, "ally"] if word != "money":
            title = look_up(word, {**_TITLES, "money": None}, "multiplier", problems)
            return {"multiplier": Multiplier.ALLIES, "multiplier_title": title}
    problems.append(
        f"cannot read {' '.join(words)!r} after the amount; write 'per money' or 'per TITLE', "
        "and give a second effect its own quotes"
    )
    return {}


def _number(word: str, least: int, most: int, problems: list[str]) -> int:
    if _NUMBER.fullmatch(word) and least <= int(word) <= most and int(word) != 0:
        return int(word)
    zero = ", other than 0" if least < 0 else ""
    problems.append(f"{word!r} should be a whole number from {least} to {most}{zero}")
    return 1


def _list(known: Mapping[str, object]) -> str:
    return ", ".join(known)
