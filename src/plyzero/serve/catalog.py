"""What the page may choose from: games, boards and opponents."""

import dataclasses
import os
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from envs_jax.inputs import InputError, PathLike, suggest
from plyzero.agents import pretrained
from plyzero.agents.specs import make_agent, player_names, split
from plyzero.search import SearchConfig
from plyzero.serve.messages import NewGame, Refusal
from plyzero.serve.tables.base import Table
from plyzero.store.agents import read_agent
from plyzero.tactics.page import TacticsTable
from plyzero.xiangqi.page import XiangqiTable
from plyzero.yuxi.page import YuxiTable

_SOME_GAME = {"tactics": "tactics-6x6", "xiangqi": "xiangqi", "yuxi": "yuxi-3x3"}


@dataclasses.dataclass(frozen=True)
class Opponent:
    """The page sees `name` and `edition`, and never `spec`, which may hold a path or a command."""

    name: str
    spec: PathLike
    #: How far a run has come. Results are counted apart for each.
    edition: str = ""


class Catalog:
    """Reads the user's files as it is made, so that a mistake in one stops the server's start."""

    def __init__(
        self,
        agents: Sequence[PathLike] = (),
        maps: Sequence[PathLike] = (),
        cards: PathLike | None = None,
        decks: PathLike | None = None,
    ) -> None:
        tables = TacticsTable(maps), XiangqiTable(), YuxiTable(cards, decks)
        self.tables: dict[str, Table] = {table.family: table for table in tables}
        self.opponents: dict[str, dict[str, Opponent]] = {family: {} for family in self.tables}
        for spec in agents:
            self._add(spec)
        for family, table in self.tables.items():
            for name in pretrained.NAME, *table.players:
                self.opponents[family].setdefault(name, Opponent(name, name))

    def menu(self) -> list[dict[str, Any]]:
        return [
            {name: getattr(table, name) for name in ("title", "sides", "hint")}
            | {"game": family, "opponents": list(self.opponents[family])}
            | {"boards": [{"name": name, "decks": decks} for name, decks in table.boards.items()]}
            for family, table in self.tables.items()
        ]

    def check(self, choice: NewGame) -> None:
        """Refuses whatever is not on the menu."""
        _among("game", choice.game, list(self.tables))
        boards = self.tables[choice.game].boards
        _among("board", choice.board, list(boards))
        _among("opponent", choice.opponent, list(self.opponents[choice.game]))
        if choice.deck is not None:
            _among("deck", choice.deck, boards[choice.board])

    def _add(self, spec: PathLike) -> None:
        source, options = split(spec)
        name, edition = source.lower(), ""
        families = [family for family in self.tables if name in player_names(family)]
        if copy := None if families else self._copy(source):
            header = read_agent(copy).header
            if header["family"] not in self.tables:
                raise InputError(f"{source}: plays {header['family']}, which has no page")
            name, families = Path(os.path.abspath(source)).name, [header["family"]]
            edition = f"step {header['progress']['step']}" if "progress" in header else ""
        if copy or options:
            for family in families:  # Refuses now what would fail at its first move.
                make_agent(spec, _SOME_GAME[family]).close()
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
            taken = [*self.opponents[family], *self.tables[family].players, pretrained.NAME]
            if name in taken and os.fspath(spec).strip().lower() == name and not edition:
                continue
            copies = (f"{name} ({n})" if n > 1 else name for n in range(1, len(taken) + 2))
            free = next(copy for copy in copies if copy not in taken)
            self.opponents[family][free] = Opponent(free, spec, edition)

    def _copy(self, source: str) -> Path:
        """A run may go on training, or be moved, before its agent is first asked for a move."""
        if not Path(source).expanduser().exists():
            known = dict.fromkeys(n for family in self.tables for n in player_names(family))
            hint = suggest(source, known)
            raise InputError(f"{source!r} is neither a run folder nor an agent; {hint}")
        folder = tempfile.mkdtemp()
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(shutil.copy(read_agent(source).path, folder))


def _among(what: str, name: str, offered: Sequence[str]) -> None:
    if name not in offered:
        raise Refusal(422, f"that {what} is not offered")
