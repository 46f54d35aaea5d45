"""The `plyzero mahjong` commands."""

import json as json_module
from typing import Annotated, Any

from tyro.conf import arg

from plyzero import mahjong
from plyzero.cli.arguments import Agent, options_of


@options_of("plyzero.mahjong:rates", agent=Agent, opponent=Annotated[str, arg(metavar="AGENT")])
def rates(json: bool = False, **options: Any) -> None:
    """Play a match, and say how often each side wins, deals in, declares riichi and calls.

    Args:
        json: Print the result as JSON.
    """
    result = mahjong.rates(progress=True, **options)
    print(json_module.dumps(result.to_dict()) if json else result)


COMMANDS = {"rates": rates}
