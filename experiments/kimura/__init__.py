"""Kimura's thesis on turn-based strategy (JAIST, 2020), reproduced."""

from pathlib import Path

from experiments.study import Paper

PAPER = Paper(Path(__file__).parent)
