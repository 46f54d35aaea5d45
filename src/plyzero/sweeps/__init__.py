"""Searching for the best training options."""

import sys
import types
from typing import TYPE_CHECKING

from envs_jax.extras import needs_extra
from envs_jax.inputs import PathLike

if TYPE_CHECKING:
    from plyzero.sweep.results import SweepResult

__all__ = ["sweep"]


def sweep(
    file: PathLike,
    *,
    out: PathLike | None = None,
    workers: int | None = None,
    progress: bool = True,
) -> "SweepResult":
    """Runs the sweep that a TOML file describes, or goes on with it.

    Args:
      file: The sweep file. Files that it names are looked for beside it.
      out: The output folder. The default is `runs/sweep-NAME`, after the file.
      workers: Trials at once. The default is one a device or core, or 8 Slurm jobs.
      progress: Whether to print a line on standard error as each trial starts and ends.

    Returns:
      An object with the folder's `path`, the rows `trials` and `finalists`, and the `best` options.
    """
    with needs_extra("sweep", "a sweep"):
        from plyzero.sweep.running import run
    return run(file, out, workers, progress)


class _Callable(types.ModuleType):
    """`plyzero.sweep` names both this package and its function."""

    __call__ = staticmethod(sweep)


sys.modules[__name__].__class__ = _Callable
