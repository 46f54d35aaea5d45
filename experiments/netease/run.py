"""Runs every part of the reproduction, as far as it is not on record.

`python -m experiments.netease.run cpu --out runs/again`
"""

from experiments.netease import adaptation, balance, belief, best, league, online, robustness
from experiments.study import Out, SizeName, command


def main(size: SizeName, /, out: Out = None) -> None:
    """Runs all seven parts. The last three use the shipped agents, not those that `best` trains."""
    for part in best, league, robustness, adaptation, online, belief, balance:
        part.main(size, out)


if __name__ == "__main__":
    command(main)
