"""The Xiangqi paper (CUHK project LYU1601, 2017), reproduced, and our own player."""

from pathlib import Path
from typing import Annotated

import tyro

from experiments.study import Paper

PAPER = Paper(Path(__file__).parent)
Records = Annotated[Path | None, tyro.conf.arg(help="Your master games. `smoke` can do without.")]
