"""The `plyzero tactics` commands."""

import json as json_module
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import Positional, arg

from plyzero import tactics
from plyzero.cli.arguments import Agent, Folder, options_of

_Maps = Annotated[Positional[tuple[Path, ...]], arg(metavar="MAP [MAP ...]")]


@options_of("plyzero.tactics:problems", maps=Folder)
def problems(agent: Agent, json: bool = False, **options: Any) -> None:
    """Score an agent as Red against the solver on a folder of maps, and print a table by group.

    Args:
        agent: greedy, m-uct, monte-carlo, uct:sims=400, or a run such as runs/a:sims=32.
        maps: A folder of .tbsmap files. The default is the shipped problems.
        json: Print the totals, and each map's bounds and counts, as JSON.
    """
    result = tactics.problems(agent, progress=True, **options)
    print(json_module.dumps(result.to_dict()) if json else result)


@options_of("plyzero.tactics:solve")
def solve(maps: _Maps, **options: Any) -> None:
    """Prove the result of each map under perfect play.

    Args:
        maps: .tbsmap files, or folders of them.
    """
    print(*tactics.solve(maps, progress=True, **options), sep="\n")


COMMANDS = {"problems": problems, "solve": solve}
