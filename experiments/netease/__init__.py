"""NetEase's talk on Yuxi (Zihan Lei, GDC 2021), reproduced."""

from pathlib import Path

from experiments.study import Paper

PAPER = Paper(Path(__file__).parent)
