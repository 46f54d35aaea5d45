"""Matches: games in pairs, with the same start and the seats swapped."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import jax
import numpy as np

from envs_jax import Env
from envs_jax.inputs import PathLike
from plyzero.agents import Agent, AgentError, make_agent
from plyzero.agents.specs import AgentLike
from plyzero.arena import statistics
from plyzero.arena.games import PlayedGame, play_games
from plyzero.arena.openings import Openings, Split
from plyzero.arena.rules import game_options, rules_for
from plyzero.common.options import Range, Seed, checked
from plyzero.common.terminal import progress_bar

MAX_GAMES = 1_000_000
# Bounds the memory for games in progress.
_PAIRS_AT_ONCE = 2048


@dataclasses.dataclass(frozen=True)
class MatchResult:
    """The result for the first agent. A draw scores a half, and intervals are 95%."""

    wins: int
    draws: int
    losses: int
    #: Games that the cap on decisions stopped. The intervals allow for their going either way.
    unfinished: int
    score: float
    score_low: float
    score_high: float
    #: The mean return, in the game's own units.
    reward: float
    reward_low: float
    reward_high: float
    elo: float
    elo_low: float
    elo_high: float
    games: tuple[PlayedGame, ...] = dataclasses.field(repr=False)
    opening_moves: int = 0
    #: What the match took from its runs, in words.
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, games: list[PlayedGame], opening_moves: int = 0, notes: tuple[str, ...] = ()
    ) -> "MatchResult":
        """Sums up games. With none, nothing is known."""
        games = sorted(games, key=lambda game: (game.deal, game.seat))
        scores, rewards = np.array([g.score for g in games]), np.array([g.reward for g in games])
        pairs = np.array([g.deal if g.opening is None else g.opening for g in games])
        stopped = np.array([not g.finished for g in games])
        wins, draws, losses = (sum(g.finished and g.score == s for g in games) for s in (1, 0.5, 0))
        score, reward = (0.5, 0.0, 1.0), (0.0, -1.0, 1.0)
        if games:
            score = _estimate(statistics.score, scores, pairs, 0.5 * stopped)
            stake = np.abs(rewards).max() or 1
            reward = _estimate(_mean_return, rewards, pairs, stake * stopped)
        elo, elo_low, elo_high = (statistics.elo(s, len(games)) for s in score)
        figures = wins, draws, losses, int(stopped.sum()), *score, *reward, elo, elo_low, elo_high
        return cls(*figures, tuple(games), opening_moves, notes)

    def to_dict(self) -> dict[str, Any]:
        """The figures, for JSON. `by_seat` holds the counts as player 0 and as player 1."""
        figures = {f.name: getattr(self, f.name) for f in dataclasses.fields(self)}
        seats = (MatchResult.of([g for g in self.games if g.seat == seat]) for seat in (0, 1))
        by_seat = [{"wins": s.wins, "draws": s.draws, "losses": s.losses} for s in seats]
        return figures | {"games": len(self.games), "notes": list(self.notes), "by_seat": by_seat}

    def to_log(self) -> dict[str, float]:
        """The score and the mean return with their intervals, as runs and sweeps record them."""
        score = {"score": self.score, "low": self.score_low, "high": self.score_high}
        return score | {
            name: getattr(self, name) for name in ("reward", "reward_low", "reward_high")
        }

    def __str__(self) -> str:
        text = f"{self.wins} wins, {self.draws} draws, {self.losses} losses"
        text += f", {self.unfinished} unfinished: " if self.unfinished else ": "
        score = f"score {self.score:.1%} (95%: {self.score_low:.1%} to {self.score_high:.1%})"
        if has_stakes(np.array([game.reward for game in self.games])):
            interval = f"95%: {self.reward_low:+.3g} to {self.reward_high:+.3g}"
            text += f"mean return {self.reward:+.3g} ({interval}), {score}"
        else:
            text += f"{score}, Elo {self.elo:+.0f} ({self.elo_low:+.0f} to {self.elo_high:+.0f})"
        text += f", after {self.opening_moves} random opening moves" if self.opening_moves else ""
        return "; ".join([text, *self.notes])


def has_stakes(rewards: np.ndarray) -> bool:
    """Whether these returns say more than who won, so that a score would misjudge them."""
    return not np.isin(rewards, (-1, 0, 1)).all()


def _mean_return(rewards: np.ndarray, deals: np.ndarray) -> statistics.Estimate:
    stake = np.abs(rewards).max() or 1
    return statistics.mean_return(rewards, (-stake, stake), deals)


def _estimate(
    interval: Callable[[np.ndarray, np.ndarray], statistics.Estimate],
    results: np.ndarray,
    pairs: np.ndarray,
    doubt: np.ndarray,
) -> tuple[float, float, float]:
    """The mean, and an interval that holds even if each result is out by its `doubt`."""
    low, high = interval(results - doubt, pairs).low, interval(results + doubt, pairs).high
    return float(results.mean()), low, high


class MatchError(AgentError):
    """An agent failed during a match. `result` holds the games that were finished."""

    def __init__(self, message: str, result: MatchResult) -> None:
        super().__init__(message)
        self.result = result


def match(
    game: str | Env,
    agent: AgentLike,
    opponent: AgentLike,
    *,
    map: PathLike | None = None,
    env: Mapping[str, Any] | None = None,
    games: int = 100,
    seed: int = 0,
    opening_moves: int | None = None,
    split: Split | None = None,
    progress: bool = False,
) -> MatchResult:
    """Plays a match. Raises MatchError, which keeps the finished games, if an agent fails.

    Args:
      game: A game's name, which plays held-out starts with the options that the runs among the
        agents trained on; or a game already made, which is played as it is.
      agent: An `Agent`, a run, or text such as `uct:sims=400`.
      opponent: The same, for the other side.
      map: A map file, for `tactics`.
      env: Other options of the game. They and `map` prevail over those of a run.
      games: How many games. An odd number leaves the last start with one game.
      seed: Fixes the starts and every random choice.
      opening_moves: Random whole moves before each pair of games. The default is the game's.
      split: Whose starts and chance to use: `train`, `validation` or, by default, `test`.
      progress: Whether to show a progress bar on standard error, if that is a terminal.
    """
    games = checked(games, Annotated[int, Range(1, MAX_GAMES)], "games")
    seed = checked(seed, Seed, "seed")
    rules = rules_for(game, game_options(map, env), (agent, opponent), split)
    agents = make_agent(agent, rules.env), make_agent(opponent, rules.env)
    openings = Openings.of(rules.env, opening_moves, rules.split)
    return play_match(openings, agents, games, seed, rules.notes, progress)


def play_match(
    openings: Openings,
    agents: tuple[Agent, Agent],
    games: int,
    seed: int = 0,
    notes: tuple[str, ...] = (),
    progress: bool = False,
) -> MatchResult:
    """What `match` does once the game and the agents are made."""
    played: list[PlayedGame] = []
    with progress_bar(progress) as bar:
        task, key = bar.add_task("Playing", total=games), openings.key(seed)
        try:
            for first in range(0, games, 2 * _PAIRS_AT_ONCE):
                pairs, seats = np.divmod(np.arange(min(games - first, 2 * _PAIRS_AT_ONCE)), 2)
                start_key, play_key = jax.random.split(jax.random.fold_in(key, first))
                starts = openings.draw(pairs[-1] + 1, start_key)
                groups = openings.groups(starts)

                def keep(game: PlayedGame, offset: int = first // 2, groups: Any = groups) -> None:
                    pair, opening = game.deal + offset, groups[game.deal]
                    played.append(dataclasses.replace(game, deal=pair, opening=opening))
                    bar.advance(task)

                play_games(openings.env, agents, starts, pairs, seats, play_key, keep)
        except AgentError as error:
            raise MatchError(str(error), MatchResult.of(played, openings.moves, notes)) from error
        finally:
            for player in agents:
                player.close()
    return MatchResult.of(played, openings.moves, notes)
