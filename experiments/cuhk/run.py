"""Runs every part of the reproduction, as far as it is not on record.

`python -m experiments.cuhk.run cpu --records FOLDER --out runs/again`
"""

from pathlib import Path

from experiments.cuhk.player import run as player
from experiments.cuhk.strength import run as strength
from experiments.cuhk.versions import run as versions
from experiments.study import SizeName, command


def main(size: SizeName, /, records: Path | None = None, out: Path | None = None) -> None:
    """Runs all three parts.

    Args:
      size: How much to do.
      records: Your folder of master games. Only `smoke` can do without.
      out: A folder for the runs and the figures.
    """
    for part in versions, player, strength:
        part.main(size, records, out)


if __name__ == "__main__":
    command(main)
