"""`plyzero match`."""

import json as json_module
from typing import Annotated, Any

from tyro.conf import Positional, arg

import plyzero
from plyzero.cli.arguments import Agent, Pairs, options_of
from plyzero.common.options import parse_pairs


@options_of("plyzero:match")
def command(
    game: Annotated[Positional[str], arg(metavar="GAME")],
    agent: Agent,
    opponent: Annotated[Positional[str], arg(metavar="OPPONENT")],
    env: Pairs = (),
    json: bool = False,
    **options: Any,
) -> None:
    """Plays each deal with the first agent in every seat, and prints its score and return.

    Args:
      game: The game, as for `plyzero train`. It has the options that the runs trained on.
      agent: random, greedy, uct:sims=400, engine:command=..., or a run such as runs/a:sims=32.
      opponent: The agent in all other seats. In a game for one, it plays the same deals alone.
      env: An option of the game, such as exchange=true, in place of a run's.
      json: Print the first agent's result as JSON.
    """

    def show(result: plyzero.MatchResult) -> None:
        print(
            json_module.dumps(result.to_dict()) if json else f"{agent} against {opponent}: {result}"
        )

    try:
        show(plyzero.match(game, agent, opponent, env=parse_pairs(env), progress=True, **options))
    except plyzero.MatchError as error:
        if error.result.games:
            show(error.result)
        raise
