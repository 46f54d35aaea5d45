"""The opponents of a run's evaluations. A run keeps their files, lest they move or change."""

import dataclasses
import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from envs_jax.inputs import InputError, read_bytes
from plyzero.agents.specs import AgentLike, player_names, split
from plyzero.store import agents
from plyzero.store.atomic import write_atomically
from plyzero.store.runs import OPPONENTS, RunFolder

# The options that name code to import or a program to start.
_CODE = ("network", "selection", "command")
_LARGEST = 2**32


@dataclasses.dataclass(frozen=True)
class _File:
    """A file as it was when it was read."""

    path: Path
    data: bytes = dataclasses.field(repr=False)

    def __str__(self) -> str:
        return str(self.path)

    @property
    def copy_name(self) -> str:
        return hashlib.sha256(self.data).hexdigest()[:16] + self.path.suffix


@dataclasses.dataclass(frozen=True)
class Opponent:
    """A player's name or an agent's file, and its options, some of which may be files too."""

    player: str | _File
    options: Mapping[str, Any]

    @property
    def spec(self) -> AgentLike:
        if not self.options:
            return self.player.path if isinstance(self.player, _File) else self.player
        return f"{self.player}:{','.join(f'{k}={v}' for k, v in self.options.items())}"

    @property
    def names_code(self) -> bool:
        return any(option in _CODE for option in self.options)


def read(text: str, family: str, folders: Sequence[Path] = (Path(),)) -> dict[str, Opponent]:
    """Reads `evaluation.opponents`, by their names in the log. Paths start from the folders."""

    def located(value: Any) -> Any:
        if isinstance(value, str) and value.lower() not in player_names(family):
            places = (folder / os.path.expanduser(value) for folder in folders)
            files = (file for place in places for file in (place, place / agents.FILE_NAME))
            if file := next(filter(os.path.isfile, files), None):
                return _File(file.absolute(), read_bytes(file, _LARGEST))
        return value

    found = {}
    for spec in _specs(text, folders):
        player, options = split(spec)
        options = {k: v if k in _CODE else located(v) for k, v in options.items()}
        found[spec] = Opponent(located(player), options)
    return found


def keep(opponents: Mapping[str, Opponent], folder: RunFolder) -> dict[str, Any]:
    """Copies their files into a run, and returns what its manifest says of them."""

    def kept(value: Any) -> Any:
        if not isinstance(value, _File):
            return value
        (folder.path / OPPONENTS).mkdir(exist_ok=True)
        write_atomically(folder.path / OPPONENTS / value.copy_name, value.data)
        return {"file": value.copy_name}

    return {
        name: {"player": kept(o.player), "options": {k: kept(v) for k, v in o.options.items()}}
        for name, o in opponents.items()
    }


def of_run(folder: RunFolder) -> dict[str, Opponent]:
    """Those that a run has played so far."""
    manifest = folder.manifest()
    if "opponents" not in manifest:
        # The first release kept only the text. It was typed in some folder above the run.
        text, above = manifest["config"]["evaluation"]["opponents"], folder.path.resolve().parents
        return read(text, manifest["family"], [Path(), *above])

    def restored(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        path = folder.path / OPPONENTS / Path(value["file"]).name
        if (file := _File(path, read_bytes(path, _LARGEST))).copy_name != path.name:
            raise InputError(f"{path}: not the opponent that the run stored; name them again")
        return file

    return {
        name: Opponent(restored(o["player"]), {k: restored(v) for k, v in o["options"].items()})
        for name, o in manifest["opponents"].items()
    }


def _specs(text: str, folders: Sequence[Path]) -> Iterator[str]:
    """Spaces part the agents, except inside quotes and inside a path that exists."""

    def is_spaced_path(words: str) -> bool:
        path = re.split(r":(?=[\w-]+=)", words)[0]
        exists = any(os.path.exists(folder / os.path.expanduser(path)) for folder in folders)
        return exists and len(path.split()) == len(words.split())

    while text := text.strip():
        if quoted := re.match(r"""(["'])(.*?)\1(\S*)""", text):
            spec, end = quoted[2] + quoted[3], quoted.end()
        else:
            first, *ends = (word.end() for word in re.finditer(r"\S+", text))
            end = max((end for end in ends if is_spaced_path(text[:end])), default=first)
            spec = text[:end]
        yield spec
        text = text[end:]
