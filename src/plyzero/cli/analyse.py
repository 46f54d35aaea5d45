"""`plyzero analyse`."""

import os
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import Positional, arg

import plyzero
from plyzero.analysis.review import reading
from plyzero.cli.arguments import File, Pairs, Whole, options_of
from plyzero.common.options import parse_pairs


@options_of("plyzero:analyse", agent=Annotated[str | None, arg(metavar="AGENT")])
def command(
    file: Annotated[Positional[str], arg(metavar="FILE")],
    game: Annotated[str | None, arg(metavar="GAME")] = None,
    env: Pairs = (),
    number: Whole = None,
    out: File = None,
    list: bool = False,
    **options: Any,
) -> None:
    """Judges each move of a recorded game from what its mover knew, and writes an HTML report.

    Args:
      env: An option of the game that the file does not hold, such as cards=my.toml.
      out: The report. The default is FILE's name with .analysis.html, in this folder. It replaces
        nothing but an earlier report.
      list: List the file's games with their numbers, and analyse none.
    """
    if list:
        for line in reading.list_games(file, game):
            print(line)
        return
    stem = Path(file).stem if os.path.exists(os.path.expanduser(file)) else "position"
    out = out or Path(f"{stem}{'' if number is None else f'-{number}'}.analysis.html")
    options |= {"env": parse_pairs(env), "number": number, "out": out, "progress": True}
    print(plyzero.analyse(file, game=game, **options))
    print(f"The report is in {out}")
