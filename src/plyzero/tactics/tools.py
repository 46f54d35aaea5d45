"""The `plyzero tactics` commands as Python functions."""

import functools
import os
from collections.abc import Callable, Hashable, Sequence
from typing import Annotated, overload

import jax
import numpy as np

from envs_jax import State
from envs_jax.inputs import InputError, PathLike
from envs_jax.tactics.problems import SHIPPED_PROBLEMS, Problem, map_files, read_problems
from plyzero.agents import Agent, make_agent
from plyzero.agents.specs import AgentLike
from plyzero.arena.games import PlayedGame, play_games
from plyzero.common.options import Range, Seed, checked
from plyzero.common.terminal import progress_bar
from plyzero.tactics.scoring import MapResult, MapValue, ProblemsResult, Solution

Maps = PathLike | Sequence[PathLike]
MAX_GAMES = 1000
# Blue on maps that could not be proved. They count for nothing, and the full budget would be spent
# in vain on nearly every action, which takes far longer than all the other maps together.
_HURRIED = "solver:nodes=20000"


@overload
def solve(maps: Maps, nodes: int = ..., *, progress: bool = ...) -> list[MapValue]: ...
@overload
def solve(maps: State, nodes: int = ..., *, progress: bool = ...) -> Solution: ...
def solve(
    maps: Maps | State, nodes: int = 50_000_000, *, progress: bool = False
) -> list[MapValue] | Solution:
    """Proves what it can about the value of each map, or of one position.

    Args:
      maps: A `.tbsmap` file or a folder of them, or several of either. Or a state of the game.
      nodes: The most positions to look at for one map.
      progress: Whether to show a progress bar on standard error, if that is a terminal.

    Returns:
      A `MapValue` for each map, or the `Solution` of a state.
    """
    if isinstance(maps, State):
        return _bounds(maps, nodes)
    return _prove(_read(maps), nodes, progress)


def problems(
    agent: AgentLike,
    *,
    maps: Maps | None = None,
    games: int = 10,
    seed: int = 0,
    nodes: int = 5_000_000,
    progress: bool = False,
) -> ProblemsResult:
    """Scores an agent as Red against `solver`, from the exact start of each map.

    Args:
      agent: An `Agent`, a run, or text such as `uct:sims=400`.
      maps: A folder of `.tbsmap` files, or a list of files. The default is the shipped problems.
      games: Games on each map. To solve it is to reach its proved value in 80% of them.
      seed: Fixes every random choice.
      nodes: The most positions to look at to prove one map's value.
      progress: Whether to show a progress bar on standard error, if that is a terminal.
    """
    games = checked(games, Annotated[int, Range(1, MAX_GAMES)], "games")
    key = jax.random.key(checked(seed, Seed, "seed"))
    found = _read(SHIPPED_PROBLEMS if maps is None else maps)
    # No player of this game is tied to a shape, so each is made once, and before the long work.
    red, blue, hurried = (make_agent(spec, found[0].env) for spec in (agent, "solver", _HURRIED))
    counts = np.zeros((len(found), 3), int)
    try:
        values = _prove(found, nodes, progress)
        batches: dict[tuple[Hashable, Agent], list[int]] = {}
        for number, (problem, value) in enumerate(zip(found, values, strict=True)):
            opponent = blue if value.low == value.high else hurried
            batches.setdefault((problem.env.compile_key(), opponent), []).append(number)
        with progress_bar(progress) as bar:
            tick = functools.partial(bar.advance, bar.add_task("Playing", total=games * len(found)))
            for batch, ((_, opponent), numbers) in enumerate(batches.items()):
                alike, batch_key = [found[n] for n in numbers], jax.random.fold_in(key, batch)
                counts[numbers] = _play([red, opponent], alike, games, batch_key, tick)
    finally:
        for player in (red, blue, hurried):
            player.close()
    rows = zip(values, counts.tolist(), strict=True)
    return ProblemsResult(tuple(MapResult(v.name, v.low, v.high, *row) for v, row in rows))


def _read(maps: Maps) -> list[Problem]:
    sources = [maps] if isinstance(maps, str | os.PathLike) else list(maps)
    if not all(isinstance(source, str | os.PathLike) for source in sources):
        raise InputError("maps are files or folders; the solver also takes one position at a time")
    return read_problems(map_files(sources))


def _bounds(state: State, nodes: int) -> Solution:
    from plyzero.tactics.players import solver  # It needs an extra.

    return solver.prove_bounds(state, nodes)


def _prove(found: list[Problem], nodes: int, progress: bool) -> list[MapValue]:
    values = []
    with progress_bar(progress) as bar:
        for problem in bar.track(found, description="Solving"):
            solution = _bounds(problem.start, nodes)
            values.append(MapValue(problem.name, solution.low, solution.high, solution.nodes))
    return values


def _play(
    agents: list[Agent], alike: list[Problem], games: int, key: jax.Array, tick: Callable[[], None]
) -> np.ndarray:
    """int[maps, 3]: Red's wins, draws and losses on maps of one shape, played as one batch."""
    counts = np.zeros((len(alike), 3), int)

    def count(game: PlayedGame) -> None:
        counts[game.deal, (1, 0.5, 0).index(game.score)] += 1
        tick()

    starts = jax.tree.map(lambda *parts: np.stack(parts), *(problem.start for problem in alike))
    played = np.repeat(np.arange(len(alike)), games)
    play_games(alike[0].env, agents, starts, played, np.zeros_like(played), key, count)
    return counts
