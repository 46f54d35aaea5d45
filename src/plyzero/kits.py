"""The registry of kits, through which generic code finds what belongs to one family of games."""

import dataclasses
import importlib
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from envs_jax.inputs import InputError
from envs_jax.registry import entry_points, load_entry_point

T = TypeVar("T")

ENTRY_POINT_GROUP = "plyzero.kits"
#: Each is a subpackage whose module `kit` holds a `KIT`.
SHIPPED = ("tactics", "xiangqi", "yuxi", "mahjong")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Kit:
    """What plyzero has for one family of games, beyond its rules. Every part is optional.

    Code is named as `module:name`, and is imported only when it is used. Another distribution
    registers its kit in the entry point group `plyzero.kits`, under the name of `Env.family`.

    Attributes:
      folder: Holds `presets.toml`, and the `pretrained` agents in `weights/`.
      players: Agent classes by their names in a match. The arguments of a class are its options.
      commands: A dictionary of functions, each of which becomes `plyzero FAMILY NAME`.
      summary: What those commands do, for `plyzero --help`.
      page: A subclass of `plyzero.serve.pages.Page`, for `plyzero play`.
      reader: A subclass of `plyzero.analysis.review.reading.Reader`, for `plyzero analyse`.
      in_lobby: Whether `plyzero play` offers that page when it is given no `--game`.
      game: A typical game of the family, for trying out an agent or timing the family.
      former_defaults: The game's options in runs of format 1, which did not record its defaults.
    """

    folder: Path | None = None
    players: Mapping[str, str] = dataclasses.field(default_factory=dict)
    commands: str | None = None
    summary: str = ""
    page: str | None = None
    reader: str | None = None
    in_lobby: bool = True
    game: str | None = None
    former_defaults: Mapping[str, str] = dataclasses.field(default_factory=dict)


def families() -> list[str]:
    """Lists the families that have a kit, and imports none of them."""
    return list(dict.fromkeys([*SHIPPED, *entry_points(ENTRY_POINT_GROUP)]))


def find(family: str) -> Kit:
    """Returns a family's kit, or an empty one. Raises InputError if an installed kit is broken."""
    if family in SHIPPED:
        kit: Kit = importlib.import_module(f"plyzero.{family}.kit").KIT
        return kit
    if not (points := entry_points(ENTRY_POINT_GROUP).get(family)):
        return Kit()
    if not isinstance(found := load_entry_point(points, "kit"), Kit):
        raise InputError(f"the kit {family!r} is {points[0].value}, which is not a plyzero.Kit")
    return found


def collect(part: Callable[[Kit], T | None]) -> dict[str, T]:
    """Takes a part from each kit that has it, by family.

    Where another distribution's kit is broken, this logs one line and goes on without it.
    """
    parts = {}
    for family in families():
        try:
            if (found := part(find(family))) is not None:
                parts[family] = found
        except Exception as error:
            if family in SHIPPED:
                raise
            logging.getLogger("plyzero").warning("plyzero: leaving out %s: %s", family, error)
    return parts


def presets_file(family: str) -> Path | None:
    """Returns the file of a family's training presets, if its kit has one."""
    folder = find(family).folder
    return file if folder and (file := Path(folder, "presets.toml")).is_file() else None


def weights_folder(family: str) -> Path | None:
    """Returns the folder in which a family's kit keeps its trained networks."""
    folder = find(family).folder
    return Path(folder, "weights") if folder else None
