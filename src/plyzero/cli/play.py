"""`plyzero play`."""

import os
import signal
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import UseAppendAction, arg

import plyzero
from plyzero.cli.arguments import Agents, Pairs, options_of
from plyzero.common.options import parse_pairs

_Game = Annotated[str | None, arg(metavar="GAME")]
_Maps = Annotated[UseAppendAction[tuple[Path, ...]], arg(metavar="PATH")]


@options_of("plyzero:play", maps=None)
def command(
    agents: Agents = (), game: _Game = None, env: Pairs = (), map: _Maps = (), **options: Any
) -> None:
    """Serves a page on which people play the agents. Ctrl-C stops it, and loses no move.

    Args:
      agents: Opponents to offer beside the shipped ones, such as runs/a or pretrained:sims=256.
      env: An option of that game, such as goal=50, in place of a run's.
      map: A tactics map to offer, or a folder of them.
    """
    try:
        plyzero.play(*agents, game=game, env=parse_pairs(env), maps=map, **options)
    except KeyboardInterrupt:
        os._exit(128 + signal.SIGINT)  # A usual exit would wait for agents that are compiling.
