"""`compare`: runs and agents on one scale of Elo, against the time that they trained for."""

import dataclasses
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from envs_jax import Env
from envs_jax.inputs import InputError, PathLike
from envs_jax.registry import is_built_in
from plyzero import figures
from plyzero.agents import Agent, make_agent
from plyzero.agents.specs import AgentLike, player_names, split
from plyzero.arena import ratings
from plyzero.arena.matches import game_options, held_out
from plyzero.options import Range, Seed, checked
from plyzero.store import runs
from plyzero.store.agents import read_agent
from plyzero.store.atomic import write_atomically
from plyzero.store.tables import csv_bytes

MAX_PLAYERS = 100
MAX_GAMES = 100_000


@dataclasses.dataclass(frozen=True)
class Rating:
    """One player. `step` and `seconds` say how far its run had come, if it has one."""

    agent: str
    step: int | None
    seconds: float | None
    elo: float
    elo_low: float
    elo_high: float
    score: float  # against all the others

    @property
    def name(self) -> str:
        return self.agent if self.step is None else f"{self.agent} at step {self.step}"


@dataclasses.dataclass(frozen=True)
class Comparison:
    """Ratings above that of `anchor`, with 95% intervals. `path` holds the plot and the table."""

    path: Path
    ratings: tuple[Rating, ...]
    anchor: str
    games: int  # between each two players

    def to_dict(self) -> dict[str, Any]:
        """The figures, for JSON."""
        return dataclasses.asdict(self) | {"path": str(self.path)}

    def __str__(self) -> str:
        width = max(len(rating.name) for rating in self.ratings)
        lines = [f"{'':{width}}  Minutes  Score    Elo  95% interval"]
        for r in sorted(self.ratings, key=lambda rating: -rating.elo):
            minutes = "" if r.seconds is None else f"{r.seconds / 60:.1f}"
            interval = f"{r.elo_low:+.0f} to {r.elo_high:+.0f}"
            interval = "the anchor" if r.elo_low == r.elo_high else interval
            lines.append(
                f"{r.name:{width}}  {minutes:>7}  {r.score:5.0%}  {r.elo:+5.0f}  {interval}"
            )
        plot = self.path / "elo.png"
        return "\n".join([*lines, f"Each two played {self.games} games. The plot is {plot}."])


@dataclasses.dataclass(frozen=True)
class _Entrant:
    name: str
    agent: AgentLike
    step: int | None = None
    seconds: float | None = None


def compare(
    *agents: AgentLike,
    game: str | Env[Any] | None = None,
    map: PathLike | None = None,
    env: Mapping[str, Any] | None = None,
    games: int = 40,
    points: int = 4,
    seed: int = 0,
    out: PathLike | None = None,
    progress: bool = False,
) -> Comparison:
    """Plays a round robin on held-out starts, and plots Elo against training time.

    Args:
      *agents: Runs, each perhaps with options as in `runs/a:sims=16`, and any other agents. The
        first that is not a run is rated 0, or else the first run's earliest agent.
      game: The default is the first run's, if that is a built-in one. That run's game keeps
        its options, whether it is named or not.
      map: A map file, for `tactics`.
      env: Other options of the game.
      games: Between each two players. It is rounded up to whole pairs.
      points: The most agents to take from each run, at even shares of its time.
      seed: Fixes the starts and every random choice.
      out: A new or empty folder. The default is a new one under `runs/`.
      progress: Whether to show a progress bar on standard error, if that is a terminal.
    """
    openings = -(-checked(games, Annotated[int, Range(1)], "games") // 2)
    points = checked(points, Annotated[int, Range(1, MAX_PLAYERS)], "points")
    seed = checked(seed, Seed, "seed")
    folder = runs.fresh_path(out, "compare", "choose a new folder")
    game, own = _game_of_first_run(agents, game)
    played = held_out(game, own | game_options(map, env))
    entrants = [e for agent in dict.fromkeys(agents) for e in _entrants(agent, played, points)]
    if not 2 <= len(entrants) <= MAX_PLAYERS:
        raise InputError(f"a round robin takes 2 to {MAX_PLAYERS} players, not {len(entrants)}")
    if (total := 2 * openings * math.comb(len(entrants), 2)) > MAX_GAMES:
        raise InputError(
            f"{total:,} games are over the limit, {MAX_GAMES:,}; lower games or points"
        )

    players = [make_agent(entrant.agent, played) for entrant in entrants]
    won = ratings.round_robin(played, players, openings, seed, played.opening_moves, progress)
    anchor = next((n for n, entrant in enumerate(entrants) if entrant.step is None), 0)
    elos = ratings.ratings(won, anchor).tolist()
    scores = (won.sum(axis=(0, 2)) / (2 * openings * (len(entrants) - 1))).tolist()
    rated = tuple(
        Rating(entrant.name, entrant.step, entrant.seconds, elo, low, high, score)
        for entrant, (elo, low, high), score in zip(entrants, elos, scores, strict=True)
    )
    result = Comparison(folder, rated, rated[anchor].name, 2 * openings)
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / "ratings.csv", csv_bytes(result.to_dict()["ratings"]))
    write_atomically(folder / "elo.png", _plot(result))
    return result


def _game_of_first_run(
    agents: Sequence[AgentLike], game: str | Env[Any] | None
) -> tuple[str | Env[Any], dict[str, Any]]:
    """The game to play, with the first run's options if it is that run's game."""
    folders = (runs.RunFolder(split(a)[0]) for a in agents if not isinstance(a, Agent))
    run = next((run for run in folders if (run.path / "run.json").is_file()), None)
    if run is None:
        if game is None:
            raise InputError("none of these is a run folder, so name the game with --game")
        return game, {}
    name = run.manifest()["game"] or ""
    if game is None and not is_built_in(name):
        # Opening a run never imports what the run names.
        raise InputError(f"{run}: a run of your own game; name it with --game")
    game = name if game is None else game
    # A class is the same one wherever its file has moved to.
    if isinstance(game, Env) or game.lower().split(":")[-1] != name.lower().split(":")[-1]:
        return game, {}
    return game, {k: v for k, v in run.game_options().items() if k != "split"}


def _entrants(agent: AgentLike, env: Env[Any], points: int) -> Iterator[_Entrant]:
    """A run enters with several of its agents, the latest among them."""
    if isinstance(agent, Agent):
        yield _Entrant(agent.name, agent)
        return
    text, name = os.fspath(agent).strip(), split(agent)[0]
    run = runs.RunFolder(name)
    if name.lower() in player_names(env.family) or not run.path.is_dir():
        yield _Entrant(text, agent)
        return
    last = read_agent(run).header["progress"]
    files = {
        step: run.history_file(step) for step in run.history_steps() if 0 < step < last["step"]
    }
    seconds = {step: read_agent(file).header["progress"]["seconds"] for step, file in files.items()}
    files[last["step"]], seconds[last["step"]] = run.agent_file, last["seconds"]
    times = [last["seconds"] * share / points for share in range(1, points + 1)]
    for step in sorted({min(seconds, key=lambda step: abs(seconds[step] - t)) for t in times}):
        options = text.removeprefix(name)
        spec = f"{files[step]}{options}" if options else files[step]
        yield _Entrant(text, spec, step, round(seconds[step], 1))


def _plot(result: Comparison) -> bytes:
    figure = figures.new(9, 4.8)
    axes = figure.subplots()
    names, lines = list(dict.fromkeys(rating.agent for rating in result.ratings)), []
    for number, name in enumerate(names):
        own, colour = [r for r in result.ratings if r.agent == name], f"C{number % 10}"
        if own[0].seconds is None:
            lines.append(axes.axhline(own[0].elo, color=colour, linestyle="--"))
            axes.axhspan(own[0].elo_low, own[0].elo_high, color=colour, alpha=0.12, linewidth=0)
        else:
            minutes, elos = [(r.seconds or 0) / 60 for r in own], [r.elo for r in own]
            errors = [r.elo_high - r.elo for r in own]
            lines.append(axes.errorbar(minutes, elos, errors, color=colour, marker="o", capsize=3))
    axes.set_xlim(left=0)
    axes.set(xlabel="minutes of training", ylabel="Elo, with 95% intervals")
    axes.set_title(figures.plain(f"Rated 0: {result.anchor}"), fontsize="medium")
    axes.grid(alpha=0.3)
    figure.legend(lines, list(map(figures.plain, names)), loc="outside lower center", ncols=2)
    return figures.png(figure)
