"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import tyro

Pairs = Annotated[tyro.conf.UseAppendAction[tuple[str, ...]], tyro.conf.arg(metavar="KEY=VALUE")]
File = Annotated[Path | None, tyro.conf.arg(metavar="FILE")]
Folder = Annotated[Path | None, tyro.conf.arg(metavar="DIR")]
Whole = Annotated[int | None, tyro.conf.arg(metavar="N")]
