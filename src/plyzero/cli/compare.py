"""`plyzero compare`."""

import json as json_module
from typing import Annotated, Any

from tyro.conf import arg

import plyzero
from plyzero.cli.arguments import Agents, Folder, Pairs, options_of
from plyzero.common.options import parse_pairs


@options_of("plyzero:compare", game=Annotated[str | None, arg(metavar="GAME")], out=Folder)
def command(agents: Agents, env: Pairs = (), json: bool = False, **options: Any) -> None:
    """Plays a round robin on held-out starts, and plots strength against training time.

    Args:
      agents: Run folders, as in runs/a or runs/a:sims=16, and other agents, such as greedy. An
        ablation's folder, or an arm's, brings its seeds as a group. The first that is not a run is
        rated 0.
      json: Print the ratings as JSON.
    """
    result = plyzero.compare(*agents, env=parse_pairs(env), progress=True, **options)
    print(json_module.dumps(result.to_dict()) if json else result)
