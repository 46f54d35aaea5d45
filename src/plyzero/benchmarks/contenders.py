"""Who can be timed, and under which setups: ours as a user runs it, and a peer at its best."""

import functools
import pickle
from collections.abc import Callable, Sequence
from importlib.machinery import PathFinder
from typing import Any, Literal

import envs_jax
from envs_jax import Env
from plyzero import runtime
from plyzero.benchmarks import searching, stepping
from plyzero.benchmarks.contest import Contender
from plyzero.benchmarks.learning import Workload
from plyzero.benchmarks.setups import HERE, PLAIN, PREPARED, Setup, every_setup
from plyzero.benchmarks.timing import Case
from plyzero.search import SearchConfig
from plyzero.training.config import TrainConfig
from plyzero.training.trainer import Trainer

Game = str | Env


def steps(game: Game, batch: int, seed: int = 0) -> Contender:
    """Steps of one of our games, under plain JAX."""
    return _playing("steps", game, [PLAIN], stepping.ours, batch, seed)


def pgx_steps(name: str, batch: int, seed: int = 0) -> Contender:
    """Steps of one of Pgx's games, through Pgx's own interface."""
    make = functools.partial(stepping.pgx, name, batch, seed)
    return Contender(f"steps of Pgx's {name}", make, every_setup())


def open_spiel_steps(name: str, batch: int, seed: int = 0) -> Contender:
    """Steps of one of OpenSpiel's games. Its processes share the batch."""
    copies = min(runtime.cores(), batch, 16)
    make = functools.partial(stepping.open_spiel, name, batch // copies, seed)
    name_of = "one process" if copies == 1 else f"{copies} processes"
    setup = Setup(name_of, copies=copies, variables={"JAX_PLATFORMS": "cpu"})
    return Contender(f"steps of OpenSpiel's {name}", make, [setup])


def search(game: Game, batch: int, config: SearchConfig, seed: int = 0) -> Contender:
    """Simulations of our search with no network. With stock mctx's loop it counts as a peer."""
    setups = every_setup() if config.loop == "mctx" else [PREPARED]
    return _playing("search", game, setups, searching.ours, batch, config, seed)


def plain_search(game: Game, batch: int, config: SearchConfig, seed: int = 0) -> Contender:
    """Simulations of a stock mctx policy with no network."""
    recipe = searching.plain_recipe
    return _playing("plain search", game, every_setup(), recipe, batch, config, seed)


def self_play(
    game: Game,
    config: TrainConfig,
    seed: int = 0,
    count: Literal["positions", "evaluations"] = "positions",
) -> Contender:
    """Positions of self-play, or its evaluations of unfinished positions that hold a choice."""
    return _playing("self-play", game, [PREPARED], _part, config, seed, Workload.self_play, count)


def plain_self_play(game: Game, config: TrainConfig, seed: int = 0) -> Contender:
    """Positions of the plain recipe."""
    part = Workload.plain_self_play
    return _playing("plain self-play", game, every_setup(), _part, config, seed, part)


def network(game: Game, config: TrainConfig, seed: int = 0) -> Contender:
    """Evaluations of the network alone, on ready-made inputs."""
    return _playing("the network", game, [PREPARED], _part, config, seed, Workload.network_alone)


def learner(game: Game, config: TrainConfig, seed: int = 0) -> Contender:
    """Samples of the learner."""
    return _playing("the learner", game, [PREPARED], _part, config, seed, Workload.learner)


def _playing(
    work: str, game: Game, setups: Sequence[Setup], case: Callable[..., Case], *arguments: Any
) -> Contender:
    name = f"{work} of {game if isinstance(game, str) else game.family}"
    make = functools.partial(_case_of, game, case, *arguments)
    return Contender(name, make, setups if _travels(game) else [HERE])


def _case_of(game: Game, case: Callable[..., Case], *arguments: Any) -> Case:
    return case(envs_jax.make(game) if isinstance(game, str) else game, *arguments)


def _part(
    env: Env, config: TrainConfig, seed: int, part: Callable[..., Case], *arguments: Any
) -> Case:
    return part(Workload(Trainer(env, config), seed), *arguments)


def _travels(game: Game) -> bool:
    """Whether another process can have the game. One that a notebook defines stays here."""
    if isinstance(game, str):
        return True
    try:
        pickle.dumps(game)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    package = type(game).__module__.partition(".")[0]
    return package != "__main__" and PathFinder.find_spec(package) is not None
