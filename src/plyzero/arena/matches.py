"""Matches: the first agent plays each deal from every seat."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

import jax
import numpy as np
from jax import Array

from envs_jax import Env
from envs_jax.inputs import PathLike
from plyzero.agents import Agent, AgentError, make_agent
from plyzero.agents.specs import AgentLike
from plyzero.arena.games import PlayedGame, play_games
from plyzero.arena.openings import Openings, Split
from plyzero.arena.results import MatchResult
from plyzero.arena.rules import Rules, game_options, rules_for
from plyzero.common.options import Range, Seed, checked
from plyzero.common.terminal import progress_bar
from plyzero.store import records
from plyzero.store.replays import Recorder

MAX_GAMES = 1_000_000
# Bounds the memory for games in progress.
_DEALS_AT_ONCE = 2048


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
    record: PathLike | None = None,
    progress: bool = False,
) -> MatchResult:
    """Plays a match. Raises MatchError, which keeps the finished games, if an agent fails.

    The first agent takes each seat in turn on the same deal, and the second takes all the others.
    In a game for one player both play each deal, and the higher return wins.

    Args:
      game: A game's name, which plays held-out starts with the options that the runs among the
        agents trained on; or a game already made, which is played as it is.
      agent: An `Agent`, a run, or text such as `uct:sims=400`.
      opponent: The same, for the other seats.
      map: A map file, for `tactics`.
      env: Other options of the game. They and `map` prevail over those of a run.
      games: How many games. A multiple of the number of players gives each seat as many.
      seed: Fixes the starts and every random choice.
      opening_moves: Random whole moves before the games of each deal. The default is the game's.
      split: Whose starts and chance to use: `train`, `validation` or, by default, `test`.
      record: A new `.jsonl` file, to which each game is written as it ends.
      progress: Whether to show a progress bar on standard error, if that is a terminal.
    """
    games = checked(games, Annotated[int, Range(1, MAX_GAMES)], "games")
    seed = checked(seed, Seed, "seed")
    if record is not None:
        records.check_unused(record)
    rules = rules_for(game, game_options(map, env), (agent, opponent), split)
    agents = make_agent(agent, rules.env), make_agent(opponent, rules.env)
    openings = Openings.of(rules.env, opening_moves, rules.split)
    with _recording(record, rules, agents, seed) as write:
        return play_match(openings, agents, games, seed, rules.notes, progress, write)


@contextlib.contextmanager
def _recording(
    path: PathLike | None, rules: Rules, agents: tuple[Agent, Agent], seed: int
) -> Iterator[Callable[[PlayedGame], None] | None]:
    """Yields what writes a game to the file, and after it any rival's."""
    if path is None:
        yield None
        return
    recorder, seats = Recorder(rules.env, rules.named), range(rules.env.num_players)

    def write(game: PlayedGame) -> None:
        about = {"seed": seed, "split": rules.split, "deal": game.deal}
        players = [str(agents[seat != game.seat].name) for seat in seats]
        add(game._record(recorder, players, about | {"seat": game.seat}))
        if game.rival:
            rival = dataclasses.replace(game.rival, _lead_in=game._lead_in)
            add(rival._record(recorder, [str(agents[1].name)], about | {"seat": None}))

    with records.writing(path) as add:
        yield write


def play_match(
    openings: Openings,
    agents: tuple[Agent, Agent],
    games: int,
    seed: int = 0,
    notes: tuple[str, ...] = (),
    progress: bool = False,
    on_finish: Callable[[PlayedGame], None] | None = None,
) -> MatchResult:
    """What `match` does once the game and the agents are made."""
    played: list[PlayedGame] = []
    seats = openings.env.num_players

    def play_batch(first_deal: int, count: int, key: Array) -> None:
        deals, own_seats = np.divmod(np.arange(count), seats)
        start_key, play_key = jax.random.split(key)
        starts, lead_ins = openings.draw_with_moves(deals[-1] + 1, start_key)
        groups = openings.groups(starts)

        def keep(game: PlayedGame) -> None:
            own: dict[str, Any] = {"opening": groups[game.deal], "_lead_in": lead_ins[game.deal]}
            played.append(dataclasses.replace(game, deal=first_deal + game.deal, **own))
            if on_finish:
                on_finish(played[-1])
            bar.advance(task)

        play_games(openings.env, agents, starts, deals, own_seats, play_key, keep)

    with progress_bar(progress) as bar:
        task, key = bar.add_task("Playing", total=games), openings.key(seed)
        try:
            for first in range(0, games, seats * _DEALS_AT_ONCE):
                count = min(games - first, seats * _DEALS_AT_ONCE)
                play_batch(first // seats, count, jax.random.fold_in(key, first))
        except AgentError as error:
            raise MatchError(str(error), MatchResult.of(played, openings.moves, notes)) from error
        finally:
            for player in agents:
                player.close()
    return MatchResult.of(played, openings.moves, notes)
