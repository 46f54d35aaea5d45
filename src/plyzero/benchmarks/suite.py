"""`bench`: which cases are run, at which batch sizes."""

import functools
import importlib
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, Literal, get_args

import jax

from envs_jax import Env, InputError
from plyzero import runtime
from plyzero.arena.matches import make_game
from plyzero.benchmarks import learning, searching, stepping
from plyzero.benchmarks.report import BenchResult, Row
from plyzero.benchmarks.timing import Case, mean_and_interval, rates
from plyzero.options import Range, Seed, checked
from plyzero.terminal import progress_bar
from plyzero.training.config import ConfigLike, TrainConfig, configure, preset
from plyzero.training.trainer import Trainer

Measure = Literal["steps", "search", "selfplay", "learner"]
GAMES = ("tactics-8x8", "xiangqi", "yuxi-4x4")
#: A peer's name: (its module, the games to time, its function that lists games, what times a game).
_PEERS: dict[str, tuple[str, tuple[str, ...], str, Callable[[str, int, int], Case]]] = {
    "Pgx": ("pgx", ("chess", "go_9x9"), "available_envs", stepping.pgx),
    "OpenSpiel": ("pyspiel", ("xiangqi",), "registered_names", stepping.open_spiel),
}
# Decisions in one timed call of self-play. Few, so that a large batch is soon measured.
_CHUNK = 8

#: A row's measure, game, system and batch, and what compiles its case.
_Entry = tuple[tuple[str, str, str, int], Callable[[], Case]]


def bench(
    games: Sequence[str | Env[Any]] | str = GAMES,
    *,
    measures: Sequence[str] = get_args(Measure),
    batches: Sequence[int] | None = None,
    config: ConfigLike | Sequence[ConfigLike] | None = None,
    plain: bool = False,
    peers: bool = True,
    rounds: int = 5,
    seed: int = 0,
    progress: bool = False,
) -> BenchResult:
    """Measures speed, compile time and memory. Run it on a quiet machine.

    Args:
      games: Names, or games already made.
      measures: Any of `steps`, `search` (with no network), `selfplay` and `learner`.
      batches: The batch sizes. The default suits the hardware.
      config: Changes to each game's preset, which sets the network and the search.
      plain: Also time the plain recipe's search and self-play.
      peers: Also time the steps of Pgx and OpenSpiel, if they are installed.
      rounds: How many times each case is timed.
      seed: Fixes the positions and the weights.
      progress: Whether to show a progress bar on standard error, if that is a terminal.
    """
    measures = list(dict.fromkeys(checked(m, Measure, "a measure") for m in measures))
    sizes = [checked(size, Annotated[int, Range(1, 2**20)], "a batch") for size in batches or ()]
    rounds = checked(rounds, Annotated[int, Range(2, 1000)], "rounds")
    seed = checked(seed, Seed, "seed")
    subjects = []
    for game in [games] if isinstance(games, str | Env) else games:
        env = make_game(game, {})
        options = configure(preset(env.family), config)
        options.check(1)
        subjects.append((game if isinstance(game, str) else env.family, env, options))
    if not (subjects and measures):
        raise InputError("name at least one game and one measure")

    installed = [name for name in _PEERS if peers and "steps" in measures and _is_usable(name)]
    # Self-play and the learner share a run, which is compiled once.
    workload = functools.cache(lambda env, options: learning.Workload(Trainer(env, options), seed))
    groups: list[list[_Entry]] = []
    for measure in measures:
        for batch in sorted(set(sizes)) or default_batches(measure, jax.default_backend()):
            groups.append([])
            for name, env, options in subjects:
                for system, make in _cases(measure, env, options, batch, seed, workload):
                    if plain or system != "plain":
                        groups[-1].append(((measure, name, system, batch), make))
            for peer in installed if measure == "steps" else ():
                for name in _PEERS[peer][1]:
                    make = functools.partial(_PEERS[peer][3], name, batch, seed)
                    groups[-1].append(((measure, name, peer, batch), make))

    missing = [name for name in _PEERS if peers and "steps" in measures and name not in installed]
    rows = _measure(groups, rounds, progress)
    settings = {
        name: {"network": vars(options.network), "search": vars(options.search)}
        for name, _, options in subjects
    }
    return BenchResult(tuple(rows), rounds, seed, tuple(missing), settings, **runtime.describe())


def default_batches(measure: str, platform: str) -> tuple[int, ...]:
    """Batch sizes on either side of where `cpu`, `gpu` or `tpu` fills up."""
    if platform == "cpu":
        return (128, 1024) if measure == "steps" else (32, 128)
    return (1024, 4096, 16384) if measure == "steps" else (1024, 4096)


def _is_usable(peer: str) -> bool:
    """Whether the peer imports, and is recent enough to have the games."""
    module, games, lister, _ = _PEERS[peer]
    try:
        return set(games) <= set(getattr(importlib.import_module(module), lister)())
    except ImportError:
        return False


def _cases(
    measure: str,
    env: Env[Any],
    config: TrainConfig,
    batch: int,
    seed: int,
    workload: Callable[[Env[Any], TrainConfig], learning.Workload],
) -> Iterator[tuple[str, Callable[[], Case]]]:
    sized = {
        "selfplay": {"games": batch, "chunk": _CHUNK},
        "learner": {"batch": batch, "replay": 1},
    }
    run = functools.partial(workload, env, configure(config, sized))
    if measure == "steps":
        yield "plyzero", lambda: stepping.ours(env, batch, seed)
    elif measure == "search":
        yield "plyzero", lambda: searching.ours(env, batch, config.search, seed)
        yield "plain", lambda: searching.plain_recipe(env, batch, config.search, seed)
    elif measure == "selfplay":
        yield "plyzero", lambda: run().self_play()
        yield "plain", lambda: run().plain_self_play()
    else:
        yield "plyzero", lambda: run().learner()


def _measure(groups: list[list[_Entry]], rounds: int, progress: bool) -> Iterator[Row]:
    """The cases of a group take turns, so that their ratios are fair."""
    with progress_bar(progress) as bar:
        task = bar.add_task("", total=sum(map(len, groups)))
        for group in groups:
            cases = []
            for label, make in group:
                bar.update(
                    task, description="{} of {}, {}, batch {:,}".format(*label).replace("[", r"\[")
                )
                cases.append(make())
                bar.advance(task)
            for (label, _), case, timed in zip(group, cases, rates(cases, rounds).T, strict=True):
                yield Row(*label, *mean_and_interval(timed), case.compile_seconds, case.peak_bytes)
