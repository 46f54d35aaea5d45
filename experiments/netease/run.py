"""Runs every part of the reproduction, as far as it is not on record.

`python -m experiments.netease.run cpu --out runs/again`
"""

from pathlib import Path

from experiments.netease import adaptation, balance, belief, best, league, online, robustness
from experiments.study import SizeName, command


def main(size: SizeName, /, out: Path | None = None) -> None:
    """Runs all seven parts. The last three use the shipped agents, not those that `best` trains.

    Args:
      size: How much to do.
      out: A folder for the runs and the figures.
    """
    for part in best, league, robustness, adaptation, online, belief, balance:
        part.main(size, out)


if __name__ == "__main__":
    command(main)
