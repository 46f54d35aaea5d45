"""`compare`: runs and agents on one scale, against the time that they trained for."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from envs_jax import Env
from envs_jax.inputs import InputError, PathLike
from envs_jax.registry import is_built_in
from plyzero.agents import make_agent
from plyzero.agents.specs import AgentLike
from plyzero.analysis.comparison import Comparison, Rating
from plyzero.analysis.comparison_plot import plot
from plyzero.analysis.entrants import entrants_of
from plyzero.arena import ratings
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
      *agents: Runs, each perhaps with options as in `runs/a:sims=16`, and any other agents. The
        first that is not a run is rated 0, or else the first run's earliest agent.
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
    rules = rules_for(game or _game_of_first_run(agents), game_options(map, env), agents)
    notes = list(rules.notes)
    entrants = [e for a in dict.fromkeys(agents) for e in entrants_of(a, rules.env, points, notes)]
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
    rated = tuple(
        Rating(e.name, e.step, e.seconds, *elos[n], scores[n], *table.mean_return(n))
        for n, e in enumerate(entrants)
    )
    measure: Literal["elo", "reward"] = "reward" if has_stakes(table.returns) else "elo"
    result = Comparison(
        folder, rated, rated[anchor].name, games, measure, openings.moves, tuple(notes)
    )
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / "ratings.csv", csv_bytes(result.to_dict()["ratings"]))
    write_atomically(folder / "elo.png", plot(result))
    return result


def _game_of_first_run(agents: Sequence[AgentLike]) -> str:
    if (run := next(runs_among(agents), None)) is None:
        raise InputError("none of these is a run folder, so name the game with --game")
    name: str = run.manifest()["game"] or ""
    if not is_built_in(name):
        # Opening a run never imports what the run names.
        raise InputError(f"{run}: a run of your own game; name it with --game")
    return name
