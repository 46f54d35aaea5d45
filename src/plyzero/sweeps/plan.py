"""A sweep file, read and checked."""

import collections
import dataclasses
import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from envs_jax.inputs import InputError, PathLike, read_toml, suggest
from plyzero.common.options import Range, override, spelling
from plyzero.search.options import RULE_OPTIONS
from plyzero.training.config import TrainConfig

MAX_SETTINGS = 10_000
_TABLES = ("env", "config", "space", "slurm")
_SWEPT = ("network", "search", "selfplay", "learner", "dataset")
Seeds = Annotated[int, Range(1, 100)]


@dataclasses.dataclass(frozen=True)
class Judge:
    """The match that scores a run."""

    opponent: str = "greedy"
    games: Annotated[int, Range(1, 100_000)] = 200
    sims: Annotated[int, Range(0, 100_000)] = 16
    #: Matches in a run, at equal shares of its work. The last is its score.
    checks: Annotated[int, Range(1, 100)] = 4


@dataclasses.dataclass(frozen=True)
class Final:
    """The second round, on seeds that the search never used."""

    #: How many of the best settings go on.
    settings: Annotated[int, Range(1, 100)] = 2
    seeds: Seeds = 3
    #: Whether the options that the sweep starts from take part too.
    base: bool = True
    #: Games of the closing match on held-out starts, which decides nothing.
    test_games: Annotated[int, Range(0, 100_000)] = 200


@dataclasses.dataclass(frozen=True)
class Options:
    """Everything in the file but its four free tables."""

    game: str = ""
    map: str | None = None
    init_from: str | None = None
    dataset: str | None = None
    #: Whose preset to start from. The default is that of the workers.
    platform: Literal["cpu", "gpu", "tpu"] | None = None
    method: Literal["grid", "random", "tpe"] = "tpe"
    #: How many to try. A grid has its own number.
    settings: Annotated[int, Range(1, MAX_SETTINGS)] | None = None
    seeds: Seeds = 2
    seed: Annotated[int, Range(0, 2**20)] = 0
    #: For each run, in evaluations of the base network.
    work: Annotated[int, Range(1)] | None = None
    prune: bool = True
    judge: Judge = dataclasses.field(default_factory=Judge)
    final: Final = dataclasses.field(default_factory=Final)


@dataclasses.dataclass(frozen=True)
class Interval:
    """Numbers to draw from."""

    low: float = math.nan
    high: float = math.nan
    log: bool = False


@dataclasses.dataclass(frozen=True)
class Plan:
    """`space` maps an option to an `Interval`, or to its choices by their labels."""

    options: Options
    env: dict[str, Any]
    config: dict[str, Any]
    space: dict[str, Interval | dict[Any, Any]]
    slurm: dict[str, Any] | None

    @property
    def size(self) -> float:
        """How many different settings there are."""
        return math.prod(len(d) if isinstance(d, dict) else _count(d) for d in self.space.values())

    @property
    def settings(self) -> int:
        """How many to try."""
        return int(min(self.options.settings or math.inf, self.size))

    def changes(self, setting: Mapping[str, Any]) -> dict[str, Any]:
        """The changes of options that a setting's labels and numbers stand for."""
        return {
            name: values[setting[name]] if isinstance(values, dict) else setting[name]
            for name, values in self.space.items()
        }

    def identity(self) -> dict[str, Any]:
        """What may not change while a sweep goes on."""
        fixed = dataclasses.asdict(self.options) | {"env": self.env, "config": self.config}
        space = {
            name: list(values) if isinstance(values, dict) else dataclasses.asdict(values)
            for name, values in self.space.items()
        }
        del fixed["settings"]
        identity: dict[str, Any] = json.loads(json.dumps(fixed | {"space": space}))
        return identity


def read_plan(file: PathLike) -> Plan:
    """Refuses whatever can be found wrong without making the game."""
    content = {spelling(key): value for key, value in read_toml(file).items()}
    known = [*(field.name for field in dataclasses.fields(Options)), *_TABLES]
    for key, value in content.items():
        if key not in known:
            raise InputError(f"{file}: unknown key {key!r}; {suggest(key, known)}")
        if key in _TABLES and not isinstance(value, dict):
            raise InputError(f"{file}: {key} should be a table, [{key}]")
    env, config, space, slurm = (content.pop(name, None) for name in _TABLES)
    options = override(Options(), content, file)
    options = dataclasses.replace(options, game=options.game.strip())
    for name, missing in ("game", not options.game), ("work", not options.work):
        if missing:
            raise InputError(f"{file}: {name} is missing; it goes above the first [table]")
    override(TrainConfig(), config or {}, f"{file}, [config]")
    dimensions = dict(_dimensions(space or {}, f"{file}, [space]"))
    plan = Plan(options, _flat(env, f"{file}, [env]"), config or {}, dimensions, slurm)
    if not dimensions:
        raise InputError(f"{file}: [space] must name at least one option")
    _check_space(plan, f"{file}, [space]")
    if options.method != "grid" and options.settings is None:
        raise InputError(f"{file}: settings is missing; say how many {options.method} should try")
    if options.method == "grid":
        for name in (name for name, values in dimensions.items() if isinstance(values, Interval)):
            raise InputError(f"{file}: a grid needs a list of values for {name}")
        if options.settings not in (None, plan.size):
            raise InputError(f"{file}: this grid has {plan.size:,} settings; leave settings out")
        if plan.size > MAX_SETTINGS:
            raise InputError(f"{file}: a grid of {plan.size:,} is over the limit, {MAX_SETTINGS:,}")
    return plan


def _check_space(plan: Plan, place: str) -> None:
    """Refuses an option that would be swept in vain."""
    swept: set[str] = set()
    for name, values in plan.space.items():
        tried = _named(name, list(values.values()) if isinstance(values, dict) else [values.low])
        for option in swept & tried.keys():
            raise InputError(f"{place}: {option} is swept twice")
        swept |= tried.keys()
        if plan.options.dataset is None:
            if name.startswith("dataset"):
                raise InputError(f"{place}: {name} does nothing without a dataset")
            if 0 in tried.get("search.sims", ()):
                raise InputError(f"{place}: self-play needs search.sims of at least 1")


def check_rule_options(plan: Plan, file: PathLike) -> None:
    """Refuses to sweep a search option that the rule of no trial reads."""
    swept: dict[str, list[Any]] = {}
    for name, values in plan.space.items():
        swept |= _named(name, list(values.values()) if isinstance(values, dict) else [values.low])
    base = override(TrainConfig(), plan.config, file).search
    searches = [override(base, {"rule": rule}, file) for rule in swept.get("search.rule", ())]
    searches += [] if "search.rule" in plan.space else [base]
    read = {option for search in searches for option in RULE_OPTIONS[search.rule]}
    options = {name.removeprefix("search.") for name in swept if name.startswith("search.")}
    searches[0].check_given(sorted(options - read), f"{file}, [space]")


def _named(name: str, choices: list[Any]) -> dict[str, list[Any]]:
    """The values that each single option takes, where the choices may be tables of options."""
    values = collections.defaultdict(list)
    for choice in choices:
        for key, value in choice.items() if isinstance(choice, dict) else [("", choice)]:
            values[f"{name}.{spelling(key)}".rstrip(".")].append(value)
    return values


def beside(file: PathLike, value: Any) -> Any:
    """Makes a name of a file beside the sweep file absolute, even as `file.py:Class`."""
    if not isinstance(value, str):
        return value
    for name in value, value.rpartition(":")[0]:
        path = Path(file).expanduser().resolve().parent / Path(name).expanduser()
        if name and (path.is_file() or (path / "run.json").is_file()):
            return f"{path}{value.removeprefix(name)}"
    return value


def _flat(table: Mapping[str, Any] | None, place: str) -> dict[str, Any]:
    for key, value in (table or {}).items():
        if not isinstance(value, str | int | float):
            raise InputError(f"{place}: {key} should be text, a number, true or false")
    return {spelling(key): value for key, value in (table or {}).items()}


def _dimensions(
    table: Mapping[str, Any], place: str, prefix: str = ""
) -> Iterator[tuple[str, Interval | dict[Any, Any]]]:
    for key, values in table.items():
        name = prefix + spelling(key)
        if isinstance(values, dict) and "." not in name and name in _SWEPT:
            yield from _dimensions(values, place, f"{name}.")
            continue
        if name.partition(".")[0] in ("evaluation", "checkpoint_seconds"):
            raise InputError(f"{place}: {name} does not change what is learned; see [judge]")
        if isinstance(values, dict):
            yield name, _interval(name, values, place)
        elif isinstance(values, list) and values:
            for value in values:
                override(TrainConfig(), {name: value}, place)
            yield name, {_label(value): value for value in values}
        else:
            override(TrainConfig(), {name: values}, place)
            raise InputError(f"{place}: {name} should be a list, or {{ low = ..., high = ... }}")


def _interval(name: str, values: Mapping[str, Any], place: str) -> Interval:
    if "." not in name:
        override(TrainConfig(), {name: values}, place)  # Perhaps a misspelt group of options.
    given = override(Interval(), values, f"{place}, {name}")
    if not given.low < given.high or (given.log and given.low <= 0):
        raise InputError(f"{place}: {name} needs low below high, and above 0 with log")
    # Passing through the option gives each end its type.
    ends = (override(TrainConfig(), {name: end}, place) for end in (given.low, given.high))
    group, option = name.split(".")
    low, high = (getattr(getattr(config, group), option) for config in ends)
    return Interval(low, high, given.log)


def _count(interval: Interval) -> float:
    return interval.high - interval.low + 1 if isinstance(interval.low, int) else math.inf


def _label(choice: Any) -> Any:
    """A table of options that go together is one choice."""
    if not isinstance(choice, dict):
        return choice
    return " ".join(f"{key}={str(value).lower()}" for key, value in choice.items()) or "unchanged"
