"""`compare`: runs and agents on one scale, against the time that they trained for."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np

from envs_jax import Env
from envs_jax.inputs import InputError, PathLike
from envs_jax.registry import is_built_in
from plyzero.agents import make_agent
from plyzero.agents.specs import AgentLike
from plyzero.analysis.comparison import Comparison, Rating
from plyzero.analysis.comparison_plot import plot
from plyzero.analysis.entrants import entrants_of, groups_of
from plyzero.arena import ratings, statistics
from plyzero.arena.openings import Openings
from plyzero.arena.returns import has_stakes
from plyzero.arena.rules import game_options, rules_for, runs_among
from plyzero.arena.statistics import Estimate
from plyzero.common.options import Range, Seed, checked
from plyzero.store import runs
from plyzero.store.atomic import write_atomically
from plyzero.store.tables import csv_bytes

MAX_PLAYERS = 100
MAX_GAMES = 100_000


def compare(
    *agents: AgentLike,
    game: str | Env | None = None,
    map: PathLike | None = None,
    env: Mapping[str, Any] | None = None,
    games: int = 40,
    points: int = 4,
    seed: int = 0,
    opening_moves: int | None = None,
    out: PathLike | None = None,
    progress: bool = False,
) -> Comparison:
    """Plays a round robin on held-out starts, and plots strength against training time.

    Args:
      *agents: Runs, each perhaps with options as in `runs/a:sims=16`, and any other agents. An
        ablation's folder, or an arm's, enters with the seeds of each arm as a group. The first that
        is not a run is rated 0, or else the first run's earliest agent.
      game: The default is the first run's, if that is a built-in one. A game's name, given or
        not, has the options that its runs trained on.
      map: A map file, for `tactics`.
      env: Other options of the game. They and `map` prevail over those of the runs.
      games: How many games each two players play. It is rounded up to whole deals.
      points: The most agents to take from each run, at even shares of its time.
      seed: Fixes the starts and every random choice.
      opening_moves: Random whole moves before the games of each deal. The default is the game's.
      out: A new or empty folder. The default is a new one under `runs/`.
      progress: Whether to show a progress bar on standard error, if that is a terminal.
    """
    games = checked(games, Annotated[int, Range(1)], "games")
    points = checked(points, Annotated[int, Range(1, MAX_PLAYERS)], "points")
    seed = checked(seed, Seed, "seed")
    folder = runs.fresh_path(out, "compare", "choose a new folder")
    groups = [group for agent in dict.fromkeys(agents) for group in groups_of(agent)]
    members = [member for _, seeds in groups for member in seeds]
    rules = rules_for(game or _game_of_first_run(members), game_options(map, env), members)
    notes = list(rules.notes)
    rows = [row for group in groups for row in entrants_of(*group, rules.env, points, notes)]
    entrants = [entrant for row in rows for entrant in row]
    if not 2 <= len(entrants) <= MAX_PLAYERS:
        raise InputError(f"a round robin takes 2 to {MAX_PLAYERS} players, not {len(entrants)}")
    per_deal = ratings.games_per_deal(rules.env.num_players)
    deals = math.ceil(games / per_deal)
    games = deals * per_deal
    if (total := games * math.comb(len(entrants), 2)) > MAX_GAMES:
        raise InputError(
            f"{total:,} games are over the limit, {MAX_GAMES:,}; lower games or points"
        )

    players = [make_agent(entrant.agent, rules.env) for entrant in entrants]
    openings = Openings.of(rules.env, opening_moves, rules.split)
    table = ratings.round_robin(openings, players, deals, seed, progress)
    if table.unfinished:
        notes.append(f"{table.unfinished} games never ended, and are rated as draws")
    anchor = next((n for n, entrant in enumerate(entrants) if entrant.step is None), 0)
    elos = [Estimate(*row) for row in ratings.ratings(table.points, anchor).tolist()]
    scores = table.scores.tolist()
    alone = [
        Rating(e.name, e.step, e.seconds, *elos[n], scores[n], *table.mean_return(n))
        for n, e in enumerate(entrants)
    ]
    in_turn = iter(alone)
    rated = tuple(_pooled([next(in_turn) for _ in row]) for row in rows)
    zero = alone[anchor].name
    if anchor == 0 and len(rows[0]) > 1:
        zero = f"the first seed of {zero}"
    measure: Literal["elo", "reward"] = "reward" if has_stakes(table.returns) else "elo"
    result = Comparison(folder, rated, zero, games, measure, openings.moves, tuple(notes))
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / "ratings.csv", csv_bytes(result.to_dict()["ratings"]))
    for name, picture in plot(result).items():
        write_atomically(folder / name, picture)
    return result


def _pooled(seeds: Sequence[Rating]) -> Rating:
    """The mean of an arm's seeds, with intervals that allow for both the seeds and the games.

    The seeds met the same players on the same deals, so the games' error does not average out.
    """
    if len(seeds) == 1:
        return seeds[0]

    def pooled(measure: str) -> Estimate:
        means, lows, highs = np.transpose([seed.estimate(measure) for seed in seeds])
        mean, _, high = statistics.mean(means)
        margin = math.hypot(high - mean, np.mean(highs - lows) / 2)
        return Estimate(mean, mean - margin, mean + margin)

    step, seconds, score = np.mean(
        [(s.step or 0, s.seconds or 0, s.score) for s in seeds], 0
    ).tolist()
    spent = round(step), round(seconds, 2)
    return Rating(seeds[0].agent, *spent, *pooled("elo"), score, *pooled("reward"), len(seeds))


def _game_of_first_run(agents: Sequence[AgentLike]) -> str:
    if (run := next(runs_among(agents), None)) is None:
        raise InputError("none of these is a run folder, so name the game with --game")
    name: str = run.manifest()["game"] or ""
    if not is_built_in(name):
        # Opening a run never imports what the run names.
        raise InputError(f"{run}: a run of your own game; name it with --game")
    return name
