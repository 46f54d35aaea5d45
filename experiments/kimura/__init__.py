"""Kimura's thesis on turn-based strategy (JAIST, 2020), reproduced."""

from pathlib import Path
from typing import Annotated

import tyro

from experiments.study import Paper

PAPER = Paper(Path(__file__).parent)
Maps = Annotated[Path | None, tyro.conf.arg(help="Your copy of TUBSTAP's folders of maps.")]
