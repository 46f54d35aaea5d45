"""Matches: games in pairs, with the same start and the seats swapped."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any

import jax
import numpy as np

import envs_jax
from envs_jax import Env
from envs_jax.inputs import InputError, PathLike
from plyzero.agents import AgentError, make_agent
from plyzero.agents.specs import AgentLike
from plyzero.arena import statistics
from plyzero.arena.games import Game, draw_starts, play_games
from plyzero.options import Range, Seed, checked
from plyzero.terminal import progress_bar

MAX_GAMES = 1_000_000
# Bounds the memory for games in progress.
_PAIRS_AT_ONCE = 2048


@dataclasses.dataclass(frozen=True)
class MatchResult:
    """The result for the first agent. A draw scores a half, and intervals are 95%."""

    wins: int
    draws: int
    losses: int
    score: float
    score_low: float
    score_high: float
    elo: float
    elo_low: float
    elo_high: float
    games: tuple[Game, ...] = dataclasses.field(repr=False)
    opening_moves: int = 0

    @classmethod
    def of(cls, games: list[Game], opening_moves: int = 0) -> "MatchResult":
        """Sums up finished games. With none, nothing is known."""
        games = sorted(games, key=lambda game: (game.pair, game.seat))
        scores, pairs = np.array([g.score for g in games]), np.array([g.pair for g in games])
        score = float(scores.mean()) if games else 0.5
        low, high = statistics.score_interval(scores, pairs) if games else (0.0, 1.0)
        wins, draws, losses = (int(np.sum(scores == points)) for points in (1, 0.5, 0))
        elo, elo_low, elo_high = (statistics.elo(s, len(games)) for s in (score, low, high))
        figures = wins, draws, losses, score, low, high, elo, elo_low, elo_high
        return cls(*figures, tuple(games), opening_moves)

    def to_dict(self) -> dict[str, Any]:
        """The figures, for JSON. `by_seat` holds the counts as player 0 and as player 1."""
        figures = {f.name: getattr(self, f.name) for f in dataclasses.fields(self)}
        seats = (MatchResult.of([g for g in self.games if g.seat == seat]) for seat in (0, 1))
        by_seat = [{"wins": s.wins, "draws": s.draws, "losses": s.losses} for s in seats]
        return figures | {"games": len(self.games), "by_seat": by_seat}

    def __str__(self) -> str:
        opened = f", after {self.opening_moves} random opening moves" if self.opening_moves else ""
        return (
            f"{self.wins} wins, {self.draws} draws, {self.losses} losses: "
            f"score {self.score:.1%} (95%: {self.score_low:.1%} to {self.score_high:.1%}), "
            f"Elo {self.elo:+.0f} ({self.elo_low:+.0f} to {self.elo_high:+.0f}){opened}"
        )


class MatchError(AgentError):
    """An agent failed during a match. `result` holds the games that were finished."""

    def __init__(self, message: str, result: MatchResult) -> None:
        super().__init__(message)
        self.result = result


def game_options(map: PathLike | None, env: Mapping[str, Any] | None) -> dict[str, Any]:
    """Merges the two ways to give a game its options."""
    return {**(env or {}), **({} if map is None else {"map": map})}


def make_game(game: str | Env[Any], options: Mapping[str, Any]) -> Env[Any]:
    """Makes a game from its name. One that is already made passes through."""
    if isinstance(game, str):
        return envs_jax.make(game, **options)
    if options:
        raise InputError("map= and env= go with a game's name, not with a game already made")
    return game


def check_own_game(env: Env[Any]) -> None:
    """Holds a user's game to the contract. Ours are held to it by the tests."""
    if not type(env).__module__.startswith("envs_jax."):
        envs_jax.check(env)


def held_out(game: str | Env[Any], options: Mapping[str, Any]) -> Env[Any]:
    """Makes and checks the game that a name means in a match. One already made passes through."""
    env = make_game(game, options)
    if not isinstance(game, str):
        return env
    check_own_game(env)
    return env if "split" in options else env.with_split("test")


def match(
    game: str | Env[Any],
    agent: AgentLike,
    opponent: AgentLike,
    *,
    map: PathLike | None = None,
    env: Mapping[str, Any] | None = None,
    games: int = 100,
    seed: int = 0,
    opening_moves: int | None = None,
    progress: bool = False,
) -> MatchResult:
    """Plays a match. Raises MatchError, which keeps the finished games, if an agent fails.

    Args:
      game: A game's name, which plays held-out starts unless `env` gives a `split`; or a game
        already made, which is played as it is.
      agent: An `Agent`, a run, or text such as `uct:sims=400`.
      opponent: The same, for the other side.
      map: A map file, for `tactics`.
      env: Other options of the game.
      games: How many games. An odd number leaves the last start with one game.
      seed: Fixes the starts and every random choice.
      opening_moves: Random whole moves before each pair of games. The default is the game's.
      progress: Whether to show a progress bar on standard error, if that is a terminal.
    """
    games = checked(games, Annotated[int, Range(1, MAX_GAMES)], "games")
    key = jax.random.key(checked(seed, Seed, "seed"))
    played = held_out(game, game_options(map, env))
    moves = played.opening_moves if opening_moves is None else opening_moves
    moves = checked(moves, Annotated[int, Range(0, 1000)], "opening_moves")
    agents = make_agent(agent, played), make_agent(opponent, played)

    finished: list[Game] = []
    with progress_bar(progress) as bar:
        task = bar.add_task("Playing", total=games)
        try:
            for first in range(0, games, 2 * _PAIRS_AT_ONCE):
                pairs, seats = np.divmod(np.arange(min(games - first, 2 * _PAIRS_AT_ONCE)), 2)
                start_key, play_key = jax.random.split(jax.random.fold_in(key, first))
                starts = draw_starts(played, pairs[-1] + 1, start_key, moves)

                def keep(game: Game, offset: int = first // 2) -> None:
                    finished.append(dataclasses.replace(game, pair=game.pair + offset))
                    bar.advance(task)

                play_games(played, agents, starts, pairs, seats, play_key, keep)
        except AgentError as error:
            raise MatchError(str(error), MatchResult.of(finished, moves)) from error
        finally:
            for player in agents:
                player.close()
    return MatchResult.of(finished, moves)
