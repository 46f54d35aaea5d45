"""`compare`: runs and agents on one scale, against the time that they trained for."""

import dataclasses
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median_low
from typing import Annotated, Any, Literal

import numpy as np

from envs_jax import Env
from envs_jax.inputs import InputError, PathLike
from envs_jax.registry import is_built_in
from plyzero.agents import Agent, make_agent
from plyzero.agents.specs import AgentLike, player_names, split
from plyzero.arena import ratings
from plyzero.arena.matches import has_stakes
from plyzero.arena.openings import Openings
from plyzero.arena.rules import game_options, rules_for, runs_among
from plyzero.common import figures
from plyzero.common.options import Range, Seed, checked
from plyzero.store import runs
from plyzero.store.agents import read_agent
from plyzero.store.atomic import write_atomically
from plyzero.store.tables import csv_bytes

MAX_PLAYERS = 100
MAX_GAMES = 100_000


@dataclasses.dataclass(frozen=True)
class Rating:
    """One player. If it has a run, `step` and `seconds` say how long that had trained."""

    agent: str
    step: int | None
    seconds: float | None
    elo: float
    elo_low: float
    elo_high: float
    score: float  # against all the others
    reward: float  # the mean return against them
    reward_low: float
    reward_high: float

    @property
    def name(self) -> str:
        return self.agent if self.step is None else f"{self.agent} at step {self.step}"

    def estimate(self, measure: str) -> tuple[float, float, float]:
        """The `elo` or the `reward`, and the ends of its interval."""
        mean, low, high = (getattr(self, measure + end) for end in ("", "_low", "_high"))
        return mean, low, high


@dataclasses.dataclass(frozen=True)
class Comparison:
    """Ratings, with 95% intervals and Elo above `anchor`. `path` holds the plot and the table."""

    path: Path
    ratings: tuple[Rating, ...]
    anchor: str
    games: int  # between each two players
    #: What ranks the players: their mean return, where returns say more than who won.
    measure: Literal["elo", "reward"] = "elo"
    opening_moves: int = 0
    #: What was taken from the runs, and what had to be left out, in words.
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The figures, for JSON."""
        return dataclasses.asdict(self) | {"path": str(self.path)}

    def __str__(self) -> str:
        title, form = ("Elo", "+.0f") if self.measure == "elo" else ("Return", "+.3g")
        width = max(len(rating.name) for rating in self.ratings)
        lines = [f"{'':{width}}  Minutes  Score  {title:>8}  95% interval"]
        for r in sorted(self.ratings, key=lambda r: r.estimate(self.measure), reverse=True):
            minutes = "" if r.seconds is None else f"{r.seconds / 60:.1f}"
            mean, low, high = r.estimate(self.measure)
            interval = "the anchor" if low == high else f"{low:{form}} to {high:{form}}"
            figure = format(mean, form)
            lines.append(f"{r.name:{width}}  {minutes:>7}  {r.score:5.0%}  {figure:>8}  {interval}")
        opened = f", after {self.opening_moves} random opening moves" if self.opening_moves else ""
        played = "; ".join([f"Each two played {self.games} games{opened}", *self.notes])
        return "\n".join([*lines, f"{played}. The plot is {self.path / 'elo.png'}."])


@dataclasses.dataclass(frozen=True)
class _Entrant:
    name: str
    agent: AgentLike
    step: int | None = None
    seconds: float | None = None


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
      games: Between each two players. It is rounded up to whole pairs.
      points: The most agents to take from each run, at even shares of its time.
      seed: Fixes the starts and every random choice.
      opening_moves: Random whole moves before each pair of games. The default is the game's.
      out: A new or empty folder. The default is a new one under `runs/`.
      progress: Whether to show a progress bar on standard error, if that is a terminal.
    """
    starts = -(-checked(games, Annotated[int, Range(1)], "games") // 2)
    points = checked(points, Annotated[int, Range(1, MAX_PLAYERS)], "points")
    seed = checked(seed, Seed, "seed")
    folder = runs.fresh_path(out, "compare", "choose a new folder")
    rules = rules_for(game or _game_of_first_run(agents), game_options(map, env), agents)
    notes = list(rules.notes)
    entrants = [e for a in dict.fromkeys(agents) for e in _entrants(a, rules.env, points, notes)]
    if not 2 <= len(entrants) <= MAX_PLAYERS:
        raise InputError(f"a round robin takes 2 to {MAX_PLAYERS} players, not {len(entrants)}")
    if (total := 2 * starts * math.comb(len(entrants), 2)) > MAX_GAMES:
        raise InputError(
            f"{total:,} games are over the limit, {MAX_GAMES:,}; lower games or points"
        )

    players = [make_agent(entrant.agent, rules.env) for entrant in entrants]
    openings = Openings.of(rules.env, opening_moves, rules.split)
    table = ratings.round_robin(openings, players, starts, seed, progress)
    if table.unfinished:
        notes.append(f"{table.unfinished} games never ended, and are rated as draws")
    anchor = next((n for n, entrant in enumerate(entrants) if entrant.step is None), 0)
    elos = ratings.ratings(table.points, anchor).tolist()
    rated = tuple(
        Rating(
            entrant.name, entrant.step, entrant.seconds, elo, low, high, *table.against_the_rest(n)
        )
        for n, (entrant, (elo, low, high)) in enumerate(zip(entrants, elos, strict=True))
    )
    measure: Literal["elo", "reward"] = "reward" if has_stakes(table.rewards) else "elo"
    result = Comparison(
        folder, rated, rated[anchor].name, 2 * starts, measure, openings.moves, tuple(notes)
    )
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / "ratings.csv", csv_bytes(result.to_dict()["ratings"]))
    write_atomically(folder / "elo.png", _plot(result))
    return result


def _game_of_first_run(agents: Sequence[AgentLike]) -> str:
    if (run := next(runs_among(agents), None)) is None:
        raise InputError("none of these is a run folder, so name the game with --game")
    name: str = run.manifest()["game"] or ""
    if not is_built_in(name):
        # Opening a run never imports what the run names.
        raise InputError(f"{run}: a run of your own game; name it with --game")
    return name


def _entrants(agent: AgentLike, env: Env, points: int, notes: list[str]) -> Iterator[_Entrant]:
    """A run enters with several of its agents, the latest among them."""
    if isinstance(agent, Agent):
        yield _Entrant(agent.name, agent)
        return
    text, name = os.fspath(agent).strip(), split(agent)[0]
    run = runs.RunFolder(name)
    is_player = isinstance(agent, str) and name.lower() in player_names(env.family)
    if is_player or not run.path.is_dir():
        yield _Entrant(text, agent)
        return
    stored, options = _stored_agents(run, notes), text.removeprefix(name)
    *_, (_, whole) = stored.values()
    times = [whole * share / points for share in range(1, points)]
    nearest = {min(stored, key=lambda step: abs(stored[step][1] - time)) for time in times}
    for step in sorted(nearest | {max(stored)}):
        file, seconds = stored[step]
        yield _Entrant(text, f"{file}{options}" if options else file, step, round(seconds, 2))


def _stored_agents(run: runs.RunFolder, notes: list[str]) -> dict[int, tuple[Path, float]]:
    """A run's agent files and their seconds of training, by step. Damaged ones are noted."""
    found: dict[Any, Any] = {}
    damage = []
    for file in [*(run.history_file(step) for step in run.history_steps() if step), run.path]:
        try:
            agent = read_agent(file)
        except InputError as error:
            damage.append(error)
            continue
        progress = agent.header["progress"]
        # History that is ahead of the latest agent is work that a crash has undone.
        found = {step: earlier for step, earlier in found.items() if step < progress["step"]}
        found[progress["step"]] = agent.path, progress
    if not found:
        raise damage[-1]
    notes += [f"left out {error}" for error in damage]
    timed = all("training_seconds" in progress for _, progress in found.values())
    pace = None if timed else _seconds_a_step(run)
    return {
        step: (file, progress["training_seconds"] if pace is None else step * pace)
        for step, (file, progress) in found.items()
    }


def _seconds_a_step(run: runs.RunFolder) -> float:
    """For a run whose clock counted compilation, which the median step is free of."""
    parts = "selfplay_seconds", "learner_seconds"
    steps = [sum(entry.get(part, 0.0) for part in parts) for entry in run.metrics()]
    return float(median_low(steps or [0.0]))


def _plot(result: Comparison) -> bytes:
    figure = figures.new(9, 4.8)
    axes = figure.subplots()
    names, lines = list(dict.fromkeys(rating.agent for rating in result.ratings)), []
    for number, name in enumerate(names):
        own, colour = [r for r in result.ratings if r.agent == name], f"C{number % 10}"
        mean, low, high = np.transpose([r.estimate(result.measure) for r in own])
        if own[0].seconds is None:
            lines.append(axes.axhline(mean[0], color=colour, linestyle="--"))
            axes.axhspan(low[0], high[0], color=colour, alpha=0.12, linewidth=0)
        else:
            minutes, errors = [(r.seconds or 0) / 60 for r in own], [mean - low, high - mean]
            lines.append(axes.errorbar(minutes, mean, errors, color=colour, marker="o", capsize=3))
    if result.measure == "elo":
        label, title = "Elo", f"Rated 0: {result.anchor}"
    else:
        label, title = "mean return", "Against all the other players"
    axes.set_xlim(left=0)
    axes.set(
        xlabel="minutes of training, without compilation", ylabel=f"{label}, with 95% intervals"
    )
    axes.set_title(figures.plain(title), fontsize="medium")
    axes.grid(alpha=0.3)
    figure.legend(lines, list(map(figures.plain, names)), loc="outside lower center", ncols=2)
    return figures.png(figure)
