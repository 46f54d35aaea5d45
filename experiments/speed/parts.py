"""The contests behind the speeds in docs/results.md."""

import dataclasses
import functools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import envs_jax
from experiments.speed import inputs, matches
from plyzero.arena.statistics import geometric_mean
from plyzero.benchmarks import contenders, searching, setups
from plyzero.benchmarks.contest import Contender, Timing, contest
from plyzero.benchmarks.setups import HERE, Setup
from plyzero.benchmarks.suite import GAMES
from plyzero.benchmarks.timing import Case
from plyzero.search import SearchConfig
from plyzero.training.config import TrainConfig, configure
from plyzero.training.presets import preset

ROOT = Path(__file__).parents[2]
SEED = 0
BATCH = 1024
_SECONDS_A_TURN = 0.5


@dataclasses.dataclass(frozen=True)
class Options:
    """What the command line chose."""

    games: tuple[str, ...] = ()
    python: Path | None = None
    baseline: Path | None = None
    rounds: int | None = None
    compile_only: bool = False


class Entry(NamedTuple):
    """One line of the results. `measure` returns None if it only filled the cache."""

    name: str
    measure: Callable[[], dict[str, Any] | None]


def steps(options: Options) -> Iterator[Entry]:
    """Our games under plain JAX, beside the peers at their best."""

    def field(games: list[str], peers: dict[str, Contender]) -> dict[str, Contender]:
        ours = {game: contenders.steps(game, BATCH, SEED) for game in games}
        spread = [setups.plain_on_every_core()]
        return peers | ours | {f"{g}, spread": c._replace(setups=spread) for g, c in ours.items()}

    chess = {
        "Pgx `chess`": contenders.pgx_steps("chess", BATCH, SEED),
        "OpenSpiel `xiangqi`": contenders.open_spiel_steps("xiangqi", BATCH, SEED),
    }
    go = {"Pgx `go_9x9`": contenders.pgx_steps("go_9x9", BATCH, SEED)}
    yield _timed("chess", field(["xiangqi"], chess), options, 5)
    yield _timed("go", field(["tactics-8x8", "yuxi-4x4"], go), options, 5)


def share(options: Options) -> Iterator[Entry]:
    """Useful evaluations in self-play, beside those of the network alone."""
    for game in options.games or GAMES:
        field = {
            "self-play": contenders.self_play(game, _config(game), SEED, "evaluations"),
            "network": contenders.network(game, _config(game), SEED),
        }
        yield _timed(game, field, options, 6)


def interpreter(options: Options) -> Iterator[Entry]:
    """Self-play under another Python and its jax, beside self-play under this one."""
    variables = {"PYTHONPATH": _import_path(ROOT)}
    other = Setup("the other Python", True, python=str(options.python), variables=variables)
    for game in options.games or GAMES:
        this = contenders.self_play(game, _config(game), SEED)
        yield _timed(game, {"other": this._replace(setups=[other]), "this": this}, options, 5)


def start(options: Options) -> Iterator[Entry]:
    """A warm `plyzero train GAME --steps 1`, from this checkout and from the baseline."""
    assert options.baseline
    for game in options.games or ["tactics-6x6"]:
        field = {
            name: Contender(f"{game} from {root}", functools.partial(_launch, game, root), [HERE])
            for name, root in (("this", ROOT), ("baseline", options.baseline))
        }
        yield _timed(game, field, options, 3)


def recipe(options: Options) -> Iterator[Entry]:
    """Our self-play beside the plain recipe's, with the 32 simulations of Pgx's example."""
    game = "pgx:chess"
    sizes = {"selfplay.games": 32, "selfplay.chunk": 2, "learner.replay": 1}
    config = configure(_config(game), sizes, {"search": {"sims": 32, "rule": "gumbel"}})
    field = {
        "ours": contenders.self_play(game, config, SEED),
        "plain": contenders.plain_self_play(game, config, SEED),
    }
    yield _timed(game, field, options, 5)


def match(options: Options) -> Iterator[Entry]:
    """Matches on one core, beside the same on two."""
    for name, field in matches.fields(SEED):
        yield _timed(name, field, options, 3)


def tree(options: Options) -> Iterator[Entry]:
    """The bytes of our tree and of the dense one. They are counted, not timed."""

    def count() -> dict[str, Any]:
        ours, dense = searching.tree_bytes(envs_jax.make("pgx:chess"), SearchConfig(sims=32))
        return {"ours": ours, "dense": dense}

    if not options.compile_only:
        yield Entry("pgx:chess", count)


def readers(options: Options) -> Iterator[Entry]:
    """What ten times the input costs each file reader."""
    for name in () if options.compile_only else inputs.KINDS:
        yield Entry(name, functools.partial(inputs.measure, name, options.rounds or 7))


PARTS = {
    part.__name__: part for part in (steps, share, interpreter, start, recipe, match, tree, readers)
}


def _timed(name: str, field: dict[str, Contender], options: Options, rounds: int) -> Entry:
    rounds = 0 if options.compile_only else options.rounds or rounds

    def measure() -> dict[str, Any] | None:
        timings = contest(list(field.values()), rounds, seconds=_SECONDS_A_TURN, progress=True)
        if not timings:
            return None
        timed = dict(zip(field, map(_figures, timings), strict=True))
        return {"contenders": timed, "rounds": rounds, "seed": SEED}

    return Entry(name, measure)


def _figures(timing: Timing) -> dict[str, Any]:
    def rounded(figure: float) -> float:
        return float(f"{figure:.4g}")

    mean = map(rounded, geometric_mean(timing.rates))
    return {
        "per_second": dict(zip(("mean", "low", "high"), mean, strict=True)),
        "rates": list(map(rounded, timing.rates)),
        "setup": timing.setup,
        "heat": {setup: rounded(rate) for setup, rate in timing.heat.items()},
        "compile_seconds": round(timing.compile_seconds, 1),
        "jax": timing.machine["versions"]["jax"],
        "python": timing.machine["versions"]["python"],
        "devices": timing.machine["hardware"]["devices"],
    }


def _config(game: str) -> TrainConfig:
    changes = {"network": {"blocks": 4, "channels": 32, "pointwise": False}, "selfplay.chunk": 16}
    return configure(preset(envs_jax.make(game).family), changes)


def _import_path(checkout: Path) -> str:
    return f"{checkout / 'src'}:{checkout}"


def environment_of(checkout: Path) -> dict[str, str]:
    """The environment in which Python runs that checkout's code, and sets JAX up for itself."""
    return setups.unprepared_environment() | {"PYTHONPATH": _import_path(checkout)}


def _launch(game: str, checkout: Path) -> Case:
    """Counts whole commands. A contest's first run is not timed, and fills the cache."""
    command = [sys.executable, "-m", "plyzero", "train", game, "--steps", "1"]
    environment = environment_of(checkout)

    def run() -> float:
        with tempfile.TemporaryDirectory() as folder:
            ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
        if ended.returncode:
            raise ChildProcessError(f"training from {checkout} failed: {ended.stderr.decode()}")
        return 1

    return Case(run)
