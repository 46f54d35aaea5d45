"""Runs every part of the reproduction, as far as it is not on record.

`python -m experiments.netease.run cpu --out runs/again`
"""

from experiments.netease import (
    adaptation,
    balance,
    belief,
    best,
    league,
    online,
    response,
    robustness,
)
from experiments.study import Out, SizeName, command


def main(size: SizeName, /, out: Out = None) -> None:
    """Runs all eight parts. The last four use the shipped agents, not those that `best` trains."""
    for part in best, league, robustness, adaptation, response, online, belief, balance:
        part.main(size, out)


if __name__ == "__main__":
    command(main)
