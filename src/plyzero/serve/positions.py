"""The positions of a stored game, worked out from its moves."""

import collections
import dataclasses
import functools
import json
import threading
from collections.abc import Mapping, Sequence

import jax

from envs_jax import Env, State
from plyzero.serve.database import Database, StoredGame
from plyzero.serve.pages import Page

# Games whose positions are kept. Any other is replayed when it is next wanted.
_REMEMBERED = 500


@dataclasses.dataclass(frozen=True)
class Position:
    """A state on the host, and the move that led to it."""

    env: Env
    state: State
    move: str = ""

    @property
    def mover(self) -> int:
        return int(self.state.current_player)

    @property
    def legal(self) -> dict[str, tuple[int, ...]]:
        """The decisions of each whole move."""
        # Not `cached_property`, which in Python 3.11 has one lock for all positions.
        if "_legal" not in vars(self):
            vars(self)["_legal"] = self.env.whole_moves(self.state)
        return vars(self)["_legal"]

    def advanced(self, decisions: Sequence[int], seed: int = 0) -> State:
        """The state after some decisions. Only the last of a game rolls a die."""
        state = functools.reduce(lambda s, d: _step(self.env, s, d, seed), decisions, self.state)
        return jax.device_get(state)


class Positions:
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
                line.append(Position(env, line[-1].advanced(line[-1].legal[move], game.seed), move))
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


@jax.jit
def _step(env: Env, state: State, action: int, seed: int) -> State:
    return env.step(state, action, jax.random.key(seed))
