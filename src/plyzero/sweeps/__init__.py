"""Searching for the best training options."""

from envs_jax.extras import needs_extra
from envs_jax.inputs import PathLike
from plyzero.sweeps.summary import SweepResult

__all__ = ["SweepResult", "sweep"]


def sweep(
    file: PathLike,
    *,
    out: PathLike | None = None,
    workers: int | None = None,
    progress: bool = True,
) -> SweepResult:
    """Runs the sweep that a TOML file describes, or goes on with it.

    Args:
      file: The game, the options to search, the work for each run and the opponent. Files that it
        names are looked for beside it.
      out: The output folder. The default is `runs/sweep-NAME`, after the file.
      workers: Trials at once. The default is one a device or core, or 8 Slurm jobs.
      progress: Whether to print a line on standard error as each trial starts and ends.
    """
    with needs_extra("sweep", "a sweep"):
        from plyzero.sweeps.running import run
    return run(file, out, workers, progress)
