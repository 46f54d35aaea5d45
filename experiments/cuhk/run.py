"""Runs every part of the reproduction, as far as it is not on record.

`python -m experiments.cuhk.run cpu --records FOLDER --out runs/again`
"""

from experiments.cuhk import Records
from experiments.cuhk.player import run as player
from experiments.cuhk.strength import run as strength
from experiments.cuhk.versions import run as versions
from experiments.study import Out, SizeName, command


def main(size: SizeName, /, records: Records = None, out: Out = None) -> None:
    """Runs all three parts."""
    for part in versions, player, strength:
        part.main(size, records, out)


if __name__ == "__main__":
    command(main)
