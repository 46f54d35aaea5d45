"""`plyzero compare`."""

import json as json_module
from typing import Annotated

import tyro

import plyzero
from plyzero.cli.arguments import File, Folder, Pairs, Whole
from plyzero.common.options import parse_pairs


def command(
    agents: Annotated[tyro.conf.Positional[tuple[str, ...]], tyro.conf.arg(metavar="AGENT...")],
    game: Annotated[str | None, tyro.conf.arg(metavar="GAME")] = None,
    map: File = None,
    env: Pairs = (),
    games: int = 40,
    points: int = 4,
    seed: int = 0,
    opening_moves: Whole = None,
    out: Folder = None,
    json: bool = False,
) -> None:
    """Plays a round robin on held-out starts, and plots strength against training time.

    Args:
      agents: Run folders, as in runs/a or runs/a:sims=16, and other agents, such as greedy. The
        first that is not a run is rated 0.
      game: The game. Without it, the first run's.
      map: A .tbsmap file, for the game `tactics`.
      env: An option of the game, in place of the runs'. May be repeated.
      games: How many games each two players play.
      points: The most agents to take from each run, at even shares of its time.
      seed: Fixes the starts and every random choice.
      opening_moves: Random whole moves before each deal. Without it, the game's number.
      out: A new folder for elo.png and ratings.csv. Without it, one under runs/.
      json: Print the ratings as JSON.
    """
    result = plyzero.compare(
        *agents,
        game=game,
        map=map,
        env=parse_pairs(env),
        games=games,
        points=points,
        seed=seed,
        opening_moves=opening_moves,
        out=out,
        progress=True,
    )
    print(json_module.dumps(result.to_dict()) if json else result)
