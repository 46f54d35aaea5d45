"""Runs every part of the reproduction, as far as it is not on record.

`python -m experiments.kimura.run cpu --maps TUBSTAP_MAPS --out runs/again`
"""

from pathlib import Path

from experiments.kimura import branching, problems
from experiments.kimura.best import run as best
from experiments.kimura.pv_mcts import run as pv_mcts
from experiments.kimura.recurrent import run as recurrent
from experiments.study import SizeName, command


def main(size: SizeName, /, maps: Path | None = None, out: Path | None = None) -> None:
    """Runs all five parts.

    Args:
      size: How much to do.
      maps: Your copy of TUBSTAP's maps, with the folders `benchmark`, `standard` and `gat2016`.
      out: A folder for the runs and the figures.
    """
    best.main(size, maps, out)
    problems.main(size, maps, out)
    for part in branching, recurrent, pv_mcts:
        part.main(size, out)


if __name__ == "__main__":
    command(main)
