"""`bench`: which cases are run, at which batch sizes."""

import importlib
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Literal, get_args

import jax

import envs_jax
from envs_jax import Env, InputError
from envs_jax.lookahead import check_look_ahead
from plyzero import kits, runtime
from plyzero.arena.statistics import geometric_mean
from plyzero.benchmarks import contenders
from plyzero.benchmarks.contest import Contender, contest
from plyzero.benchmarks.report import BenchResult, Row
from plyzero.common.options import Range, Seed, checked
from plyzero.training.config import ConfigLike, TrainConfig, configure
from plyzero.training.presets import preset

Measure = Literal["steps", "search", "selfplay", "learner"]
GAMES = tuple(game for family in kits.SHIPPED if (game := kits.find(family).game))
#: A peer's name: (its module, the games to time, its function that lists games, what times a game).
_PEERS: dict[str, tuple[str, tuple[str, ...], str, Callable[[str, int, int], Contender]]] = {
    "Pgx": ("pgx", ("chess", "go_9x9"), "available_envs", contenders.pgx_steps),
    "OpenSpiel": ("pyspiel", ("xiangqi",), "registered_names", contenders.open_spiel_steps),
}
# Decisions in one timed call of self-play. Few, so that a large batch is soon measured.
_CHUNK = 8


def bench(
    games: Sequence[str | Env] | str = GAMES,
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

    Each case has a process of its own. Our games step under plain JAX, the rest of ours runs after
    `prepare`, and a peer gets the quickest of several setups.

    Args:
      games: Names, or games already made.
      measures: Any of `steps`, `search` (with no network), `selfplay` and `learner`.
      batches: The batch sizes. The default suits the hardware.
      config: Changes to each game's preset, which sets the network and the search.
      plain: Also time the plain recipe: a stock mctx policy over the dense action space.
      peers: Also time the steps of Pgx and OpenSpiel, if they are installed.
      rounds: How many times each case is timed, at least 2.
      seed: Fixes the positions and the weights.
      progress: Whether to print a line on standard error as each stage begins.
    """
    measures = list(dict.fromkeys(checked(m, Measure, "a measure") for m in measures))
    sizes = [checked(size, Annotated[int, Range(1, 2**20)], "a batch") for size in batches or ()]
    rounds = checked(rounds, Annotated[int, Range(2, 1000)], "rounds")
    seed = checked(seed, Seed, "seed")
    subjects = []
    for game in [games] if isinstance(games, str | Env) else games:
        env = envs_jax.make(game) if isinstance(game, str) else game
        if set(measures) - {"steps"}:
            check_look_ahead(env)
        options = configure(preset(env.family), config)
        options.check(1)
        subjects.append((game if isinstance(game, str) else env.family, game, options))
    if not (subjects and measures):
        raise InputError("name at least one game and one measure")

    installed = [name for name in _PEERS if peers and "steps" in measures and _is_usable(name)]
    missing = [name for name in _PEERS if peers and "steps" in measures and name not in installed]
    rows = []
    for measure in measures:
        for batch in sorted(set(sizes)) or default_batches(measure, jax.default_backend()):
            field = [
                (name, system, contender)
                for name, game, options in subjects
                for system, contender in _contenders(measure, game, options, batch, seed)
                if plain or system != "plain"
            ] + [
                (name, peer, _PEERS[peer][3](name, batch, seed))
                for peer in installed
                for name in _PEERS[peer][1]
                if measure == "steps"
            ]
            named = [c._replace(name=f"{c.name}, batch {batch:,}") for *_, c in field]
            timings = contest(named, rounds, progress=progress)
            for (name, system, _), timed in zip(field, timings, strict=True):
                measured = *geometric_mean(timed.rates), timed.compile_seconds, timed.peak_bytes
                rows.append(Row(measure, name, system, batch, *measured, timed.setup))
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


def _contenders(
    measure: str, game: contenders.Game, config: TrainConfig, batch: int, seed: int
) -> Iterator[tuple[str, Contender]]:
    sized = {
        "selfplay": {"games": batch, "chunk": _CHUNK},
        "learner": {"batch": batch, "replay": 1},
    }
    if measure == "steps":
        yield "plyzero", contenders.steps(game, batch, seed)
    elif measure == "search":
        yield "plyzero", contenders.search(game, batch, config.search, seed)
        yield "plain", contenders.plain_search(game, batch, config.search, seed)
    elif measure == "selfplay":
        yield "plyzero", contenders.self_play(game, configure(config, sized), seed)
        yield "plain", contenders.plain_self_play(game, configure(config, sized), seed)
    else:
        yield "plyzero", contenders.learner(game, configure(config, sized), seed)
