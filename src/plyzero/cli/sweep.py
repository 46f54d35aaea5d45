"""`plyzero sweep`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import Positional, arg

import plyzero
from plyzero.cli.arguments import Folder, options_of


@options_of("plyzero:sweep", file=Annotated[Positional[Path], arg(metavar="FILE.toml")], out=Folder)
def command(**options: Any) -> int:
    """Searches for the best training options. The same command resumes a sweep that stopped."""
    print(result := plyzero.sweep(**options))
    if result.best is None:
        causes = [row["cause"] for row in (*result.finalists, *result.trials) if row["cause"]]
        advice = "see each trial's worker.log, and choose a new --out to try again"
        print(
            f"plyzero: no setting finished; the first cause: {causes[0]}; {advice}", file=sys.stderr
        )
    return int(result.best is None)
