"""`plyzero match`."""

import json as json_module
from typing import Annotated

import tyro

import plyzero
from plyzero.arena.openings import Split
from plyzero.cli.arguments import File, Pairs, Whole
from plyzero.common.options import parse_pairs


def command(
    game: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="GAME")],
    agent: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="AGENT")],
    opponent: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="OPPONENT")],
    map: File = None,
    env: Pairs = (),
    games: int = 100,
    seed: int = 0,
    opening_moves: Whole = None,
    split: Split | None = None,
    json: bool = False,
) -> None:
    """Plays each deal with the first agent in every seat, and prints its score and return.

    Args:
      game: The game, as for `plyzero train`. It has the options that the runs trained on.
      agent: random, greedy, uct:sims=400, engine:command=..., or a run such as runs/a:sims=32.
      opponent: The agent in all other seats. In a game for one, it plays the same deals alone.
      map: A .tbsmap file, for the game `tactics`.
      env: An option of the game, such as exchange=true, in place of a run's. May be repeated.
      games: How many games.
      seed: Fixes the starts and every random choice.
      opening_moves: Random whole moves before each deal. Without it, the game's number.
      split: Whose starts and chance to use. Without it, the held-out test.
      json: Print the first agent's result as JSON.
    """

    def show(result: "plyzero.MatchResult") -> None:
        print(
            json_module.dumps(result.to_dict()) if json else f"{agent} against {opponent}: {result}"
        )

    try:
        show(
            plyzero.match(
                game,
                agent,
                opponent,
                map=map,
                env=parse_pairs(env),
                games=games,
                seed=seed,
                opening_moves=opening_moves,
                split=split,
                progress=True,
            )
        )
    except plyzero.MatchError as error:
        if error.result.games:
            show(error.result)
        raise
