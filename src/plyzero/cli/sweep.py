"""`plyzero sweep`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import Positional, arg

import plyzero
from plyzero.cli.arguments import Folder, options_of


@options_of("plyzero:sweep", file=Annotated[Positional[Path], arg(metavar="FILE.toml")], out=Folder)
def command(**options: Any) -> int:
    """Searches for the best training options, or compares ways to train in an ablation.

    The same command resumes a sweep that stopped.
    """
    print(result := plyzero.sweep(**options))
    if isinstance(result, plyzero.AblationResult):
        failures = [f"{row['arm']}, {row['cause']}" for row in result.arms if row["cause"]]
    elif result.best is None:
        cause = next(row["cause"] for row in (*result.finalists, *result.trials) if row["cause"])
        failures = [f"no setting finished; the first cause: {cause}"]
    else:
        return 0
    for failure in failures:
        advice = "see the trial's worker.log, and pass --retry to try again"
        print(f"plyzero: {failure}; {advice}", file=sys.stderr)
    return int(bool(failures))
