"""A sweep file, read and checked."""

import dataclasses
import math
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from envs_jax.inputs import InputError, PathLike, read_toml, suggest
from plyzero.arena.rules import game_options
from plyzero.common.options import Range, override, spelling
from plyzero.store import digests
from plyzero.sweeps.space import Interval, Space, labelled, read_space, size

MAX_SETTINGS = 10_000
_TABLES = ("env", "config", "space", "slurm")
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
    work: Annotated[int, Range(1)] = 0
    prune: bool = True
    judge: Judge = dataclasses.field(default_factory=Judge)
    final: Final = dataclasses.field(default_factory=Final)


@dataclasses.dataclass(frozen=True)
class Plan:
    """The content of a sweep file. `config` holds the base's changes to the preset."""

    options: Options
    env: dict[str, Any]
    config: dict[str, Any]
    space: Space
    slurm: dict[str, Any] | None

    @property
    def size(self) -> float:
        """How many different settings there are."""
        return math.prod(map(size, self.space.values()))

    @property
    def settings(self) -> int:
        """How many to try."""
        return int(min(self.options.settings or math.inf, self.size))

    def with_options(self, **changes: Any) -> "Plan":
        return dataclasses.replace(self, options=dataclasses.replace(self.options, **changes))

    def located(self, folder: Path) -> "Plan":
        """The plan in which each file or run that lies in the folder is named by its full path."""
        options = self.options
        files = {key: _beside(folder, value) for key, value in self._files().items()}
        judge = dataclasses.replace(options.judge, opponent=_beside(folder, options.judge.opponent))
        env = {k: _beside(folder, v) for k, v in game_options(options.map, self.env).items()}
        return dataclasses.replace(self, env=env).with_options(map=None, judge=judge, **files)

    def digests(self) -> dict[str, str]:
        """A digest of each file that a located plan names, by its key."""
        opponent = {"opponent": self.options.judge.opponent}
        return digests.of_files(self._files() | self.env | opponent)

    def _files(self) -> dict[str, str | None]:
        """The keys that may name files. A built-in name is none, whatever lies beside it."""
        given = vars(self.options)
        code = {key: given[key].strip() for key in _CODE if ":" in (given[key] or "")}
        return code | {key: given[key] for key in ("init_from", "dataset")}

    def identity(self) -> dict[str, Any]:
        """What may not change while a sweep goes on."""
        space = {k: list(labelled(v)) if isinstance(v, list) else v for k, v in self.space.items()}
        tables = {"env": self.env, "config": self.config, "space": space}
        fixed: dict[str, Any] = msgspec.to_builtins(dataclasses.asdict(self.options) | tables)
        del fixed["settings"]
        return fixed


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


def read_plan(file: PathLike) -> Plan:
    """Refuses whatever can be found wrong without the game, the algorithm and the network."""
    content = {spelling(key): value for key, value in read_toml(file).items()}
    known = [*(field.name for field in dataclasses.fields(Options)), *_TABLES]
    for key, value in content.items():
        if key not in known:
            raise InputError(f"{file}: unknown key {key!r}; {suggest(key, known)}")
        if key in _TABLES and not isinstance(value, dict):
            raise InputError(f"{file}: {key} should be a table, [{key}]")
    env, config, table = (content.pop(name, {}) for name in ("env", "config", "space"))
    slurm = content.pop("slurm", None)
    options = override(Options(), content, file)
    options = dataclasses.replace(options, game=options.game.strip())
    for name in (name for name in ("game", "work") if not getattr(options, name)):
        raise InputError(f"{file}: {name} is missing; it goes above the first [table]")
    for name in (name for name, value in env.items() if not isinstance(value, str | int | float)):
        raise InputError(f"{file}, [env]: {name} should be text, a number, true or false")
    if not (space := read_space(table, f"{file}, [space]")):
        raise InputError(f"{file}: [space] must name at least one option")
    plan = Plan(options, {spelling(key): value for key, value in env.items()}, config, space, slurm)
    if options.method == "grid":
        _check_grid(plan, file)
    elif options.settings is None:
        raise InputError(f"{file}: settings is missing; say how many {options.method} should try")
    return plan


def _check_grid(plan: Plan, file: PathLike) -> None:
    for name in (name for name, values in plan.space.items() if isinstance(values, Interval)):
        raise InputError(f"{file}: a grid needs a list of values for {name}")
    if plan.options.settings not in (None, plan.size):
        raise InputError(f"{file}: this grid has {plan.size:,} settings; leave settings out")
    if plan.size > MAX_SETTINGS:
        raise InputError(f"{file}: a grid of {plan.size:,} is over the limit, {MAX_SETTINGS:,}")


def _beside(folder: Path, value: Any) -> Any:
    """Makes the name of a file or run in the folder absolute, even as `file.py:Class`."""
    if isinstance(value, str):
        for name in filter(None, (value, value.rpartition(":")[0])):
            path = folder / Path(name).expanduser()
            if path.is_file() or (path / "run.json").is_file():
                return f"{path}{value.removeprefix(name)}"
    return value
