"""Problems: the maps of a folder, in groups, set up in as few shapes as they allow."""

import dataclasses
import os
import re
from collections.abc import Sequence
from pathlib import Path

from envs_jax.inputs import InputError, PathLike
from envs_jax.tactics.env import FixedTactics
from envs_jax.tactics.maps import read_map
from envs_jax.tactics.notation import army_size
from envs_jax.tactics.state import TacticsState

SHIPPED_PROBLEMS = Path(__file__).parent / "data" / "problems"
GROUPS = ("path", "run", "chase", "block", "guard", "select", "tag", "puzzle")
MAX_MAPS = 1000
# Nearly every problem fits, so that different folders share their compiled code too.
_USUAL_SLOTS = 6


@dataclasses.dataclass(frozen=True)
class Problem:
    """A map on which Red is under test."""

    name: str
    env: FixedTactics

    @property
    def start(self) -> TacticsState:
        return self.env.tables


def group_of(name: str) -> str:
    """The leading letters of a name, in lower case."""
    letters = re.match(r"[^\W\d_]+", name)
    return letters[0].lower() if letters else "other"


def map_files(places: Sequence[PathLike]) -> list[Path]:
    """The files named, with each folder replaced by its `.tbsmap` files, group by group."""
    files = []
    for place in (Path(os.path.expanduser(place)) for place in places):
        files += _files_in(place) if place.is_dir() else [place]
    if not 1 <= len(files) <= MAX_MAPS:
        raise InputError(f"give from 1 to {MAX_MAPS:,} maps, not {len(files):,}")
    return files


def read_problems(files: Sequence[Path]) -> list[Problem]:
    """Reads maps, and pads their armies to one of two sizes.

    Boards keep their size: added walls would change what a network pools over the board.
    """
    boards = [read_map(file) for file in files]
    largest = max(map(army_size, boards))
    problems = []
    for file, board in zip(files, boards, strict=True):
        slots = _USUAL_SLOTS if army_size(board) <= _USUAL_SLOTS else largest
        problems.append(Problem(file.stem, FixedTactics(board, slots, file)))
    return problems


def _files_in(folder: Path) -> list[Path]:
    try:
        visible = [file for file in folder.iterdir() if not file.name.startswith(".")]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    files = [file for file in visible if file.suffix.lower() == ".tbsmap"]
    if not files:
        raise InputError(f"{folder}: this folder holds no .tbsmap file")
    return sorted(files, key=_place_in_table)


def _place_in_table(file: Path) -> tuple[int, str, str, str]:
    group = group_of(file.stem)
    padded = re.sub(r"\d+", lambda number: number[0].zfill(9), file.stem.lower())
    return GROUPS.index(group) if group in GROUPS else len(GROUPS), group, padded, file.name
