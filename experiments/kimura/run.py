"""Runs every part of the reproduction, as far as it is not on record.

`python -m experiments.kimura.run cpu --maps TUBSTAP_MAPS --out runs/again`
"""

from experiments.kimura import Maps, branching, problems
from experiments.kimura.best import run as best
from experiments.kimura.pv_mcts import run as pv_mcts
from experiments.kimura.recurrent import run as recurrent
from experiments.study import Out, SizeName, command


def main(size: SizeName, /, maps: Maps = None, out: Out = None) -> None:
    """Runs all five parts."""
    best.main(size, maps, out)
    problems.main(size, maps, out)
    for part in branching, recurrent, pv_mcts:
        part.main(size, out)


if __name__ == "__main__":
    command(main)
