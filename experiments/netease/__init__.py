"""NetEase's talk on Yuxi (Zihan Lei, GDC 2021), reproduced."""

from pathlib import Path

from envs_jax.yuxi.files import FIRST_EDITION
from experiments.study import Paper

PAPER = Paper(Path(__file__).parent)
#: The shipped agents trained on these, and every published figure is from them.
CARDS = FIRST_EDITION
