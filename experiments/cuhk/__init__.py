"""The Xiangqi paper (CUHK project LYU1601, 2017), reproduced, and our own player."""

from pathlib import Path

from experiments.study import Paper

PAPER = Paper(Path(__file__).parent)
