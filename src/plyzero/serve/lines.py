"""The positions of a stored game, worked out from its moves."""

import collections
import json
import threading
from collections.abc import Mapping

import jax

from envs_jax import Env
from plyzero.serve.database import Database, StoredGame
from plyzero.serve.pages import Page
from plyzero.serve.positions import Position

# Games whose positions are kept. Any other is replayed when it is next wanted.
_REMEMBERED = 500


class Lines:
    """Its methods may compile, so they belong on a worker's thread."""

    def __init__(self, pages: Mapping[str, Page], database: Database) -> None:
        self._pages, self._database, self._lock = pages, database, threading.Lock()
        self._envs: dict[tuple[str, str], Env] = {}
        self._lines = collections.OrderedDict[tuple[str, str], list[Position]]()

    def env(self, family: str, rules: str) -> Env:
        if (family, rules) not in self._envs:
            made = self._pages[family].make(json.loads(rules), self._database)
            self._envs.setdefault((family, rules), made)
        return self._envs[family, rules]

    def line(self, game: StoredGame) -> list[Position]:
        """The start, and the position after each move."""
        env, key = self.env(game.game, game.rules), (game.player, game.id)
        with self._lock:
            known = self._lines.get(key)
        known = known or [Position(env, jax.device_get(env.load(game.start)))]
        line = known[:1]
        for number, move in enumerate(game.moves, 1):
            if number < len(known) and known[number].move == move:
                line.append(known[number])
            else:
                known = []
                line.append(line[-1].after(move, game.seed))
        with self._lock:
            self._lines[key] = known or line
            self._lines.move_to_end(key)
            if len(self._lines) > _REMEMBERED:
                self._lines.popitem(last=False)
        return line

    def latest(self, game: StoredGame) -> Position:
        """The present position, with its legal moves worked out."""
        position = self.line(game)[-1]
        position.legal  # noqa: B018
        return position
