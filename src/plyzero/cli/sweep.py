"""`plyzero sweep`."""

import sys
from pathlib import Path
from typing import Annotated

import tyro

from plyzero.cli.arguments import Folder, Whole


def command(
    file: Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="FILE.toml")],
    out: Folder = None,
    workers: Whole = None,
) -> int:
    """Searches for the best training options. The same command goes on with a sweep that stopped.

    Args:
      file: The game, the options to search, the work for each run and the opponent.
      out: The output folder. Without it, runs/sweep-NAME, after the file.
      workers: Trials at once. Without it, one a device or core, or 8 Slurm jobs.
    """
    from plyzero.sweeps import sweep

    print(result := sweep(file, out=out, workers=workers))
    if result.best is None:
        causes = [row["cause"] for row in (*result.finalists, *result.trials) if row["cause"]]
        advice = "see each trial's worker.log, and choose a new --out to try again"
        print(
            f"plyzero: no setting finished; the first cause: {causes[0]}; {advice}", file=sys.stderr
        )
    return int(result.best is None)
