"""The `plyzero tactics` commands."""

import json as json_module
from pathlib import Path
from typing import Annotated

import tyro
from tyro.conf import Positional

from plyzero import tactics
from plyzero.cli.arguments import Folder


def problems(
    agent: Annotated[Positional[str], tyro.conf.arg(metavar="AGENT")],
    maps: Folder = None,
    games: int = 10,
    seed: int = 0,
    nodes: int = 5_000_000,
    json: bool = False,
) -> None:
    """Score an agent as Red against the solver on a folder of maps, and print a table by group.

    Args:
        agent: greedy, m-uct, monte-carlo, uct:sims=400, or a run such as runs/a:sims=32.
        maps: A folder of .tbsmap files. The default is the shipped problems.
        games: Games on each map. To solve it is to reach its proved value in 8 of 10.
        seed: Fixes every random choice.
        nodes: The most positions to look at to prove one map's value.
        json: Print the totals, and each map's bounds and counts, as JSON.
    """
    result = tactics.problems(agent, maps=maps, games=games, seed=seed, nodes=nodes, progress=True)
    print(json_module.dumps(result.to_dict()) if json else result)


def solve(
    maps: Annotated[Positional[tuple[Path, ...]], tyro.conf.arg(metavar="MAP [MAP ...]")],
    nodes: int = 50_000_000,
) -> None:
    """Prove the result of each map under perfect play.

    Args:
        maps: .tbsmap files, or folders of them.
        nodes: The most positions to look at for one map.
    """
    print(*tactics.solve(maps, nodes=nodes, progress=True), sep="\n")


COMMANDS = {"problems": problems, "solve": solve}
