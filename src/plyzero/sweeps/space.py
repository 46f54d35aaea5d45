"""The search space: each option that is swept, with a list of choices or an interval."""

import collections
import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from envs_jax.inputs import InputError
from plyzero.common.options import option_values, override, spelling
from plyzero.search.options import RULE_OPTIONS
from plyzero.training.config import TrainConfig, belongs_to_alphazero, flatten

#: What stands for a choice in Optuna's journal and in the tables of results.
Label = str | int | float | bool
#: One point of the space: a label or a number for each dimension.
Setting = dict[str, Label]
#: The options, and groups of them, that do not change what is learned.
NOT_OF_LEARNING = ("evaluation", "checkpoint_seconds")


@dataclasses.dataclass(frozen=True)
class Interval:
    """Numbers to draw from, which are whole if the ends are of type `int`."""

    low: int | float = math.nan
    high: int | float = math.nan
    log: bool = False


Dimension = Interval | list[Any]
Space = dict[str, Dimension]


def read_space(table: Mapping[str, Any], place: str, prefix: str = "") -> Space:
    """Reads `[space]`, whose names may be dotted or nested."""
    space: Space = {}
    for key, values in table.items():
        name = prefix + spelling(key)
        if name.partition(".")[0] in NOT_OF_LEARNING:
            raise InputError(f"{place}: {name} does not change what is learned; see [judge]")
        if isinstance(values, list) and values:
            space[name] = values
        elif not isinstance(values, dict) or not values:
            raise InputError(f"{place}: {name} should be a list, or {{ low = ..., high = ... }}")
        elif _is_interval(values):
            space[name] = interval = override(Interval(), values, f"{place}, {name}")
            if not interval.low < interval.high or (interval.log and interval.low <= 0):
                raise InputError(f"{place}: {name} needs low below high, and above 0 with log")
        else:
            space |= read_space(values, place, f"{name}.")
    return space


def _is_interval(table: Mapping[str, Any]) -> bool:
    """Tells an interval from a group of options, one of which may be called `low`."""
    nested = any(isinstance(value, list | dict) for value in table.values())
    return not nested and not {"low", "high"}.isdisjoint(map(spelling, table))


def labelled(choices: list[Any]) -> dict[Label, Any]:
    """The choices by their labels. A table of options that go together is one choice."""

    def word(value: Any) -> str:
        return f"[{','.join(map(word, value))}]" if isinstance(value, list) else str(value).lower()

    def label(choice: Any) -> Label:
        if isinstance(choice, dict):
            return " ".join(f"{key}={word(value)}" for key, value in choice.items()) or "unchanged"
        return choice if isinstance(choice, Label) else word(choice)

    return {label(choice): choice for choice in choices}


def size(dimension: Dimension) -> float:
    """How many different values a dimension has."""
    if isinstance(dimension, list):
        return len(labelled(dimension))
    return dimension.high - dimension.low + 1 if isinstance(dimension.low, int) else math.inf


def changes(space: Space, setting: Setting) -> dict[str, Any]:
    """The changes of options that a setting stands for."""
    return {
        name: labelled(values)[setting[name]] if isinstance(values, list) else setting[name]
        for name, values in space.items()
    }


def extremes(dimension: Dimension) -> list[Any]:
    """The values that stand for all of a dimension's: its choices, or its two ends."""
    return dimension if isinstance(dimension, list) else [dimension.low, dimension.high]


def checked_values(space: Space, base: TrainConfig, place: str) -> dict[str, list[Any]]:
    """Checks each choice and each end of an interval. Returns them by option, in its own type."""
    swept: dict[str, list[Any]] = {}
    for name, values in space.items():
        found = collections.defaultdict(list)
        for value in extremes(values):
            config = flatten(option_values(override(base, {name: value}, place)))
            for option in flatten({name: value}):
                found[option].append(config[option])
        if isinstance(values, Interval) and type(found[name][0]) not in (int, float):
            raise InputError(f"{place}: {name} is not a number, so it needs a list of values")
        for option in swept.keys() & found.keys():
            raise InputError(f"{place}: {option} is swept twice")
        swept |= found
    return swept


def with_typed_ends(space: Space, swept: Mapping[str, list[Any]]) -> Space:
    """Gives each interval's ends the type of its option, from the result of `checked_values`."""
    intervals = {name: values for name, values in space.items() if isinstance(values, Interval)}
    return space | {
        name: Interval(swept[name][0], swept[name][1], v.log) for name, v in intervals.items()
    }


def refuse_unused(swept: Mapping[str, list[Any]], base: TrainConfig, place: str) -> None:
    """Refuses to sweep an option that no trial would read, or a value that none could use."""
    algorithm = type(base.algorithm).__name__
    for name in swept:
        if name.startswith("dataset.") and not base.offline:
            raise InputError(f"{place}: {name} does nothing without a dataset")
        if belongs_to_alphazero(name) and not (base.algorithm.searches or base.offline):
            raise InputError(f"{place}: {name} does nothing: {algorithm} does not search")
        if name in ("learner.replay", "learner.window") and base.algorithm.on_policy:
            raise InputError(f"{place}: {name} does nothing: {algorithm} keeps only its last step")
    if base.algorithm.searches and 0 in swept.get("search.sims", ()):
        raise InputError(f"{place}: {algorithm} needs search.sims of at least 1")
    rules = swept.get("search.rule", [base.search.rule])
    read = {option for rule in rules for option in RULE_OPTIONS[rule]}
    given = {name.removeprefix("search.") for name in swept if name.startswith("search.")}
    dataclasses.replace(base.search, rule=rules[0]).check_given(sorted(given - read), place)
