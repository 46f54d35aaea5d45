"""What the page may choose from: games, boards and opponents."""

import dataclasses
import os
import shutil
import tempfile
import weakref
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

from envs_jax.inputs import InputError, PathLike, suggest
from envs_jax.registry import import_named
from plyzero import kits
from plyzero.agents import pretrained
from plyzero.agents.specs import make_agent, player_names, split
from plyzero.search import SearchConfig
from plyzero.serve.messages import Json, NewGame, RequestError
from plyzero.serve.pages import Page, Setting, UserFiles
from plyzero.store.agents import read_agent


@dataclasses.dataclass(frozen=True)
class Opponent:
    """The page sees `name` and `edition`, and never `spec`, which may hold a path or a command."""

    name: str
    spec: PathLike
    #: How far a run has come. Results are counted apart for each.
    edition: str = ""


class Catalog:
    """Reads the user's files as it is made, so that a mistake in one stops the server's start."""

    def __init__(self, agents: Sequence[PathLike] = (), **files: Any) -> None:
        """`files` are the fields of `UserFiles`."""
        self.pages: dict[str, Page] = kits.collect(
            lambda kit: import_named(kit.page)(UserFiles(**files)) if kit.page else None
        )
        self.opponents: dict[str, dict[str, Opponent]] = {family: {} for family in self.pages}
        for spec in agents:
            self._add(spec)
        for family, page in self.pages.items():
            shipped = [pretrained.NAME] if pretrained.ships_for(family) else []
            for name in *shipped, *page.players:
                self.opponents[family].setdefault(name, Opponent(name, name))

    def menu(self) -> list[Json]:
        return [
            {
                "game": family,
                "title": page.title,
                "sides": page.sides,
                "hint": page.hint,
                "opponents": list(self.opponents[family]),
                "boards": [_board(name, settings) for name, settings in page.boards.items()],
            }
            for family, page in self.pages.items()
        ]

    def complete(self, choice: NewGame) -> NewGame:
        """Fills in the settings that were left out, and refuses whatever is not on the menu."""
        _among("game", choice.game, self.pages)
        boards = self.pages[choice.game].boards
        _among("board", choice.board, boards)
        _among("opponent", choice.opponent, self.opponents[choice.game])
        offered = boards[choice.board]
        for name, value in choice.settings.items():
            _among("setting", name, offered)
            _among(name, value, offered[name].choices)
        defaults = {name: next(iter(setting.choices)) for name, setting in offered.items()}
        return choice.model_copy(update={"settings": defaults | choice.settings})

    def _add(self, spec: PathLike) -> None:
        source, options = split(spec)
        name, edition = source.lower(), ""
        families = [family for family in self.pages if name in player_names(family)]
        if copy := None if families else self._copy(source):
            header = read_agent(copy).header
            if header["family"] not in self.pages:
                raise InputError(f"{source}: plays {header['family']}, which has no page")
            name, families = Path(os.path.abspath(source)).name, [header["family"]]
            edition = f"step {header['progress']['step']}" if "progress" in header else ""
        if copy or options:
            for family in families:  # Refuses now what would fail at its first move.
                if game := kits.find(family).game:
                    make_agent(spec, game).close()
        if copy:
            spec = f"{copy}{os.fspath(spec).strip().removeprefix(source)}" if options else copy
        # Text may be a path or a command, unless it is a choice of the search's.
        safe = {
            k: v for k, v in options.items() if not isinstance(v, str) or hasattr(SearchConfig, k)
        }
        if shown := [f"{k}={v}".lower() for k, v in safe.items()]:
            name = f"{name}:{','.join(shown)}"
        for family in families:
            # Two folders may have one name, and a folder may have that of a shipped player.
            taken = [*self.opponents[family], *self.pages[family].players, pretrained.NAME]
            if name in taken and os.fspath(spec).strip().lower() == name and not edition:
                continue
            copies = (f"{name} ({n})" if n > 1 else name for n in range(1, len(taken) + 2))
            free = next(copy for copy in copies if copy not in taken)
            self.opponents[family][free] = Opponent(free, spec, edition)

    def _copy(self, source: str) -> Path:
        """A run may go on training, or be moved, before its agent is first asked for a move."""
        if not Path(source).expanduser().exists():
            known = dict.fromkeys(n for family in self.pages for n in player_names(family))
            hint = suggest(source, known)
            raise InputError(f"{source!r} is neither a run folder nor an agent; {hint}")
        folder = tempfile.mkdtemp()
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(shutil.copy(read_agent(source).path, folder))


def _board(name: str, settings: Mapping[str, Setting]) -> Json:
    """The choices are pairs, since a browser would reorder keys that look like numbers."""
    listed = [
        {"name": key, "label": setting.label, "choices": list(setting.choices.items())}
        for key, setting in settings.items()
    ]
    return {"name": name, "settings": listed}


def _among(what: str, name: str, offered: Container[str]) -> None:
    if name not in offered:
        raise RequestError(422, f"that {what} is not offered")
