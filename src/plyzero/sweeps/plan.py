"""A sweep file, read and checked."""

import dataclasses
import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from envs_jax.inputs import InputError, PathLike, read_toml, suggest
from plyzero.arena.rules import game_options
from plyzero.common.options import Range, override, spelling
from plyzero.store import digests
from plyzero.sweeps.space import Interval, Space, labelled, read_space, size

MAX_SETTINGS = 10_000
MAX_ARMS, MAX_NAME = 50, 60
_TABLES = ("env", "config", "space", "slurm")
_OF_A_SEARCH = ("space", "method", "settings", "prune", "final")
#: The keys that say what is trained, and that an arm may change.
PARTS = ("algorithm", "network", "init_from", "dataset")
# A sweep's seed picks a block of seeds for its runs. The final round has the second half.
_SEED_BLOCK = 1000
_SEEDS_OF_AN_ARM = 3
# The keys that may name a user's code, as `file.py:Class`.
_CODE = ("game", "algorithm", "network")
Seeds = Annotated[int, Range(1, 100)]


@dataclasses.dataclass(frozen=True)
class Judge:
    """The match that scores a run."""

    #: The default is `greedy`, or `random` in a game where nothing may look ahead.
    opponent: str | None = None
    games: Annotated[int, Range(1, 100_000)] = 200
    #: The default is 16, or 0 if the algorithm's agents play with no search.
    sims: Annotated[int, Range(0, 100_000)] | None = None
    #: Matches in a run, at equal shares of its work. The last is its score.
    checks: Annotated[int, Range(1, 100)] = 4
    #: What figures and tables call the opponent.
    name: str | None = None

    @property
    def label(self) -> str:
        return " ".join((self.name or Path(str(self.opponent)).name).split())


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
    """Everything in the file but its free tables and its arms."""

    game: str = ""
    algorithm: str | None = None
    network: str | None = None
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
    work: Annotated[int, Range(0)] = 0
    #: For each run, in place of `work`. Compilation and matches do not count.
    minutes: Annotated[float, Range(0.0001)] | None = None
    prune: bool = True
    judge: Judge = dataclasses.field(default_factory=Judge)
    final: Final = dataclasses.field(default_factory=Final)


@dataclasses.dataclass(frozen=True)
class Arm:
    """One way to train, in an ablation. Whatever it leaves out is as in the rest of the file."""

    name: str = ""
    algorithm: str | None = None
    network: str | None = None
    init_from: str | None = None
    dataset: str | None = None
    config: dict[str, Any] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class Plan:
    """The content of a sweep file. `config` holds the base's changes to the preset.

    A search has a `space`. An ablation has `arms`, of which the first is the control.
    """

    options: Options
    env: dict[str, Any]
    config: dict[str, Any]
    space: Space
    slurm: dict[str, Any] | None
    arms: tuple[Arm, ...] = ()

    @property
    def size(self) -> float:
        """How many different settings there are."""
        return math.prod(map(size, self.space.values()))

    @property
    def settings(self) -> int:
        """How many to try."""
        return int(min(self.options.settings or math.inf, self.size))

    def seeds(self, final: bool = False) -> tuple[int, ...]:
        """Those that all trials share, or the fresh ones of the final round."""
        first = self.options.seed * _SEED_BLOCK + final * _SEED_BLOCK // 2
        count = self.options.final.seeds if final else self.options.seeds
        return tuple(range(first, first + count))

    def with_parts_of(self, arm: Arm) -> "Plan":
        parts = {key: value for key in PARTS if (value := getattr(arm, key)) is not None}
        return dataclasses.replace(self, arms=()).with_options(**parts)

    def with_options(self, **changes: Any) -> "Plan":
        return dataclasses.replace(self, options=dataclasses.replace(self.options, **changes))

    def located(self, folder: Path) -> "Plan":
        """The plan in which each file or run that lies in the folder is named by its full path."""
        options = self.options

        def files(of: Options | Arm) -> dict[str, Any]:
            return {key: _beside(folder, value) for key, value in files_named(of).items()}

        judge = dataclasses.replace(options.judge, opponent=_beside(folder, options.judge.opponent))
        env = {k: _beside(folder, v) for k, v in game_options(options.map, self.env).items()}
        arms = tuple(dataclasses.replace(arm, **files(arm)) for arm in self.arms)
        plan = dataclasses.replace(self, env=env, arms=arms)
        return plan.with_options(map=None, judge=judge, **files(options))

    def digests(self) -> dict[str, str]:
        """A digest of each file that a located plan names outside its arms, by its key."""
        return digests.of_files(files_named(self.options) | self.env)

    def identity(self) -> dict[str, Any]:
        """What may not change while a sweep goes on."""
        space = {k: list(labelled(v)) if isinstance(v, list) else v for k, v in self.space.items()}
        tables = {"env": self.env, "config": self.config, "space": space}
        fixed: dict[str, Any] = msgspec.to_builtins(dataclasses.asdict(self.options) | tables)
        del fixed["settings"], fixed["judge"]["name"]
        if self.arms:
            del fixed["seeds"]
        return fixed


def files_named(options: Options | Arm) -> dict[str, str | None]:
    """The keys that may name files. A built-in name is none, whatever lies beside it."""
    given = vars(options)
    code = {key: given[key].strip() for key in _CODE if ":" in (given.get(key) or "")}
    return code | {key: given[key] for key in ("init_from", "dataset")}


@dataclasses.dataclass(frozen=True)
class TrialSpec:
    """What a worker is to do. Whatever names code here comes from the user's file."""

    #: As the preflight check returned it.
    plan: Plan
    python_path: list[str]
    changes: dict[str, Any] = dataclasses.field(default_factory=dict)
    seeds: tuple[int, ...] = ()
    test_games: int = 0
    #: Whether to record returns, by which the trials are then ranked.
    by_return: bool = True
    #: Whether the work includes any further passes that an algorithm makes.
    traced: bool = True
    #: The operations in a unit of work. The default is those of the trial's own network.
    unit: float | None = None
    #: The work of a step, if it was counted before.
    step_work: float | None = None


def read_plan(file: PathLike) -> Plan:
    """Refuses whatever can be found wrong without the game, the algorithm and the network."""
    content = {spelling(key): value for key, value in read_toml(file).items()}
    known = [*(field.name for field in dataclasses.fields(Options)), *_TABLES, "arms"]
    for key, value in content.items():
        if key not in known:
            raise InputError(f"{file}: unknown key {key!r}; {suggest(key, known)}")
        if key in _TABLES and not isinstance(value, dict):
            raise InputError(f"{file}: {key} should be a table, [{key}]")
    arms: tuple[Arm, ...] = ()
    if "arms" in content:
        arms = _read_arms(content.pop("arms"), file)
        for key in (key for key in _OF_A_SEARCH if key in content):
            raise InputError(f"{file}: {key} belongs to a search; with [[arms]], leave it out")
        content.setdefault("seeds", _SEEDS_OF_AN_ARM)
    env, config, table = (content.pop(name, {}) for name in ("env", "config", "space"))
    slurm = content.pop("slurm", None)
    options = override(Options(), content, file)
    options = dataclasses.replace(options, game=options.game.strip())
    if not options.game:
        raise InputError(f"{file}: game is missing; it goes above the first [table]")
    if not (options.work or options.minutes):
        raise InputError(f"{file}: work is missing, or minutes; it goes above the first [table]")
    if options.work and options.minutes:
        raise InputError(f"{file}: give work or minutes, not both")
    for name in (name for name, value in env.items() if not isinstance(value, str | int | float)):
        raise InputError(f"{file}, [env]: {name} should be text, a number, true or false")
    env = {spelling(key): value for key, value in env.items()}
    plan = Plan(options, env, config, read_space(table, f"{file}, [space]"), slurm, arms)
    if arms:
        if options.seeds < 2:
            raise InputError(f"{file}: seeds must be at least 2, for intervals over them")
    elif not plan.space:
        raise InputError(f"{file}: name at least one option in [space], or list [[arms]]")
    elif options.method == "grid":
        _check_grid(plan, file)
    elif options.settings is None:
        raise InputError(f"{file}: settings is missing; say how many {options.method} should try")
    return plan


def _read_arms(tables: Any, file: PathLike) -> tuple[Arm, ...]:
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError(f"{file}: each arm should be a table under its own line [[arms]]")
    if not 2 <= len(tables) <= MAX_ARMS:
        raise InputError(f"{file}: an ablation takes 2 to {MAX_ARMS} arms, not {len(tables)}")
    arms: dict[str, Arm] = {}
    for number, table in enumerate(tables, 1):
        arm = _read_arm(table, f"{file}, arm {number}")
        if arms.setdefault(arm.name, arm) is not arm:
            raise InputError(f"{file}: two arms are named {arm.name!r}")
    return tuple(arms.values())


def _read_arm(table: dict[str, Any], place: str) -> Arm:
    given = {spelling(key): value for key, value in table.items()}
    if not isinstance(config := given.pop("config", {}), dict):
        raise InputError(f"{place}: config should be a table of options")
    for key, value in given.items():
        if isinstance(value, dict):
            option = f"config.{key}.{next(iter(value), 'NAME')}"
            raise InputError(f"{place}: an arm's options go in its config, as in {option}")
        if key not in (known := ["name", *PARTS]):
            raise InputError(f"{place}: unknown key {key!r}; {suggest(key, [*known, 'config'])}")
    name = " ".join(str(given.pop("name", "")).split())
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise InputError(f"{place}: it needs a name, of 1 to {MAX_NAME} printable characters")
    return override(Arm(name, config=config), given, place)


def _check_grid(plan: Plan, file: PathLike) -> None:
    for name in (name for name, values in plan.space.items() if isinstance(values, Interval)):
        raise InputError(f"{file}: a grid needs a list of values for {name}")
    if plan.options.settings not in (None, plan.size):
        raise InputError(f"{file}: this grid has {plan.size:,} settings; leave settings out")
    if plan.size > MAX_SETTINGS:
        raise InputError(f"{file}: a grid of {plan.size:,} is over the limit, {MAX_SETTINGS:,}")


def _beside(folder: Path, value: Any) -> Any:
    """Makes the name of a file or run in the folder absolute, even before a colon."""
    if isinstance(value, str):
        names = [value[: end.start()] for end in re.finditer(":|$", value)]
        for name in filter(None, reversed(names)):
            path = folder / Path(name).expanduser()
            if path.is_file() or (path / "run.json").is_file():
                return f"{path}{value.removeprefix(name)}"
    return value
