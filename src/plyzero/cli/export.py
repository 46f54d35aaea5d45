"""`plyzero export`."""

from typing import Annotated, Any

from tyro.conf import Positional, arg

import plyzero
from plyzero.cli.arguments import Agent, Pairs, options_of
from plyzero.common.options import parse_pairs


@options_of("plyzero:export")
def command(
    game: Annotated[Positional[str], arg(metavar="GAME")],
    agent: Agent,
    env: Pairs = (),
    **options: Any,
) -> None:
    """Writes an agent's network as ONNX, with its inputs and outputs described inside the file.

    Args:
      game: The game, as for `plyzero train`. It has the options that the agent's run trained on.
      agent: pretrained, an agent file, or a run such as runs/a or runs/a:network=mine.py:MyNet.
      env: An option of the game, in place of the run's. May be repeated.
    """
    print(plyzero.export(game, agent, env=parse_pairs(env), **options))
