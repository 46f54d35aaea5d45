"""`analyse` and `analyse_position`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import jax
import numpy as np

from envs_jax import Env, State
from envs_jax.inputs import InputError, PathLike
from envs_jax.moves import decisions_of
from plyzero.agents.specs import AgentLike
from plyzero.analysis.review import reading, report
from plyzero.analysis.review.analyst import REPEATS, Analyst
from plyzero.analysis.review.findings import VERDICTS, GameAnalysis, PositionAnalysis
from plyzero.analysis.review.judges import judge_for
from plyzero.common.options import Range, checked
from plyzero.common.terminal import progress_bar
from plyzero.search.dynamics import reward_scale
from plyzero.store.atomic import write_atomically

# The moves that the report compares in each position that it draws.
_COMPARED = 4
_Seed = Annotated[int, Range(0, 2**31 - 1)]


def analyse_position(
    env: Env,
    state: State,
    agent: AgentLike | None = None,
    *,
    played: str | None = None,
    moves: int = 5,
    lines: bool = True,
    seed: int = 0,
) -> PositionAnalysis:
    """Lists the best whole moves of a position, from what its mover knows.

    Args:
      env: The game.
      state: The position.
      agent: The judge, as for `analyse`. An `Agent` keeps its own number of simulations.
      played: A move to judge beside the others.
      moves: The most moves to list. A played move gets at least one rival.
      lines: Whether to find their lines and replies too, which may take more searches.
      seed: Draws the cards and the dice that the search imagines.
    """
    moves = checked(moves, Annotated[int, Range(1, 1000)], "moves")
    key = jax.random.key(checked(seed, _Seed, "seed"))
    if state.terminated:
        raise InputError(f"there is no move to analyse: {env.ending(state)}")
    decisions = None if played is None else decisions_of(env, state, played)
    repeats = REPEATS if decisions else REPEATS // 2  # Only a loss needs an interval.
    analyst = Analyst(env, judge_for(env, agent))
    (found,) = analyst.analyse(
        [state], [decisions], key, moves=moves, repeats=repeats, with_lines=lines
    )
    return found


def analyse(
    file: PathLike,
    agent: AgentLike | None = None,
    *,
    game: str | Env | None = None,
    env: Mapping[str, Any] | None = None,
    number: int | None = None,
    mistakes: int = 5,
    seed: int = 0,
    out: PathLike | None = None,
    progress: bool = False,
) -> GameAnalysis:
    """Judges each move of a recorded game, from what its mover knew.

    Args:
      file: A match record, or a game or a position in a game's own format.
      agent: The judge: a run, pretrained or uct, with any options. The default is pretrained if
        the game has it. Each search has 128 simulations, or 64 rollouts, unless sims is given.
      game: The game, if the file does not say, or if it is your own file.py:Class.
      env: Options of the game that the file does not hold.
      number: Which game of the file, from 1. The default is the first that a match's first agent
        lost, and otherwise the first.
      mistakes: How many of the worst moves to show with their boards and lines.
      seed: Draws the cards and the dice that the searches imagine.
      out: The HTML file to write. It replaces nothing but an earlier report.
      progress: Show a progress bar on a terminal.
    """
    mistakes = checked(mistakes, Annotated[int, Range(0, 1000)], "mistakes")
    number = checked(number, Annotated[int, Range(1)] | None, "number")
    key = jax.random.key(checked(seed, _Seed, "seed"))
    if out is not None:
        _check_free(out)
    played = reading.open_game(file, game, env or {}, number)
    judge = judge_for(played.replay.env, agent)
    with progress_bar(progress) as bar:
        task = bar.add_task("Compiling", total=None)

        def count(searches: int) -> None:
            bar.advance(task, searches)
            bar.update(task, description=f"Analysing: {bar.tasks[0].completed:,.0f} searches")

        analysis = _judge(played, Analyst(played.replay.env, judge, count), mistakes, key)
    if out is not None:
        _check_free(out)
        (target := Path(out).expanduser()).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, analysis.html().encode(errors="replace"))
    return analysis


def _judge(game: reading.Game, analyst: Analyst, mistakes: int, key: jax.Array) -> GameAnalysis:
    """Looks briefly at every move, again at those that seem to lose, and widely at the worst."""
    env, states, _, actions, rewards = game.replay
    positions: dict[int, PositionAnalysis] = {}

    def look(numbers: list[int], stage: int, **depth: Any) -> None:
        before, played = [states[n - 1] for n in numbers], [actions[n - 1] for n in numbers]
        found = analyst.analyse(before, played, jax.random.fold_in(key, stage), **depth)
        positions.update(zip(numbers, found, strict=True))

    def worst() -> list[int]:
        faulty = [number for number, position in positions.items() if position.verdict]
        return sorted(faulty, key=lambda number: -positions[number].loss)[:mistakes]

    look(list(range(game.opening + 1, len(actions) + 1)), 0, moves=2, repeats=1, with_lines=False)
    if analyst.is_noisy:  # Fresh draws, since the first were picked for looking bad.
        least = min(VERDICTS.values()) * reward_scale(env)
        suspects = [n for n, at in positions.items() if at.loss >= least and not at.mixed]
        look(suspects, 1, moves=2, with_lines=False)
    shown: set[int] = set()
    while wanted := [number for number in worst() if number not in shown]:
        look(wanted, 2, moves=_COMPARED)
        shown.update(wanted)
    end = states[-1]
    last = [] if end.terminated else analyst.analyse([end], [None], key, moves=_COMPARED + 1)
    return GameAnalysis(
        env=env,
        agent=analyst.name,
        players=game.players,
        source=game.source,
        ending=game.ending,
        positions=positions,
        worst=tuple(worst()),
        paid=np.cumsum([np.zeros(env.num_players), *rewards[game.opening :]], axis=0),
        end=end,
        unfinished=last[0] if last else None,
    )


def _check_free(out: PathLike) -> None:
    if (target := Path(out).expanduser()).is_dir():
        raise InputError(f"{out}: is a folder; name a file, such as report.html")
    if os.path.lexists(target) and not (target.is_file() and report.is_report(target)):
        raise InputError(f"{out}: already exists, and is not an analysis; name another with --out")
