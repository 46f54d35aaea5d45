"""Searching for the best training options, and comparing ways to train in an ablation."""

from envs_jax.extras import needs_extra
from envs_jax.inputs import PathLike
from plyzero.sweeps.summary import AblationResult, SweepResult

__all__ = ["AblationResult", "SweepResult", "sweep"]


def sweep(
    file: PathLike,
    *,
    out: PathLike | None = None,
    workers: int | None = None,
    retry: bool = False,
    progress: bool = True,
) -> SweepResult | AblationResult:
    """Runs the search or the ablation that a TOML file describes, or goes on with it.

    Args:
      file: The game, the options to search or the arms to compare, the budget of each run and the
        opponent. Files that it names are looked for beside it.
      out: The output folder. The default is `runs/sweep-NAME`, after the file.
      workers: Trials at once. The default is one a device or core, or 8 Slurm jobs.
      retry: Whether to try the trials that failed again, from their checkpoints.
      progress: Whether to print a line on standard error as each trial starts and ends.
    """
    with needs_extra("sweep", "a sweep"):
        from plyzero.sweeps.running import run
    return run(file, out, workers, retry, progress)
