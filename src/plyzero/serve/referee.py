"""The course of people's games: starting, moving, taking back, and the agents' replies."""

import asyncio
import contextlib
import datetime
import json
import logging
import secrets
import sqlite3
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from envs_jax import InputError
from plyzero.agents import AgentError, pretrained
from plyzero.serve import views
from plyzero.serve.catalog import Catalog
from plyzero.serve.database import Database, StoredGame
from plyzero.serve.lines import Lines
from plyzero.serve.messages import Json, NewGame, RequestError
from plyzero.serve.players import Players
from plyzero.serve.views import Sight

MAX_UNFINISHED = 100
# A page that waits for a move asks again after this long. It is also how long a stop may take.
_WAIT_SECONDS = 2
Display = Mapping[str, str] | None
_log = logging.getLogger("plyzero.play")


@dataclass
class _Reply:
    """An agent's turn in progress."""

    task: "asyncio.Task[None]"
    moved: asyncio.Event = field(default_factory=asyncio.Event)


class Referee:
    """Games live in the database. A change is made only if the game is still as it was."""

    def __init__(self, catalog: Catalog, database: Database) -> None:
        self.catalog, self.database = catalog, database
        self._lines, self._players = Lines(catalog.pages, database), Players(catalog)
        self._replies: dict[tuple[str, str], _Reply] = {}

    async def find(self, player: str, id: str) -> StoredGame:
        game = await asyncio.to_thread(self.database.get, player, id)
        if game is None:
            raise RequestError(404, "you have no such game")
        if game.game not in self.catalog.pages:
            raise RequestError(404, f"the server was started without {game.game}")
        if not self.catalog.can_open(game):
            raise RequestError(404, "that game was played with other options, or other code")
        return game

    def games_of(self, player: str) -> list[StoredGame]:
        """The latest games that can be opened, with every unfinished one."""
        return [*filter(self.catalog.can_open, self.database.games_of(player, 2 * MAX_UNFINISHED))]

    async def preview(self, choice: NewGame) -> Json:
        """What the lobby shows of a choice."""
        choice = self.catalog.complete(choice)
        page = self.catalog.pages[choice.game]

        def show() -> Json:
            env = self._lines.env(choice.game, json.dumps(page.rules(choice, self.database)))
            return asdict(page.preview(env, choice)) | {"guide": asdict(page.guide(env))}

        return await asyncio.to_thread(show)

    async def begin(self, player: str, id: str, choice: NewGame) -> StoredGame:
        choice = self.catalog.complete(choice)
        own = await asyncio.to_thread(self.games_of, player)
        if sum(not game.over for game in own) >= MAX_UNFINISHED:
            raise RequestError(
                409, f"you have {MAX_UNFINISHED} unfinished games; finish or resign one"
            )
        game = await asyncio.to_thread(self._new_game, player, id, choice)
        if not await asyncio.to_thread(self.database.add, game):
            raise RequestError(409, "you already have a game of that name")
        return game

    async def move(self, game: StoredGame, revision: int, move: str) -> StoredGame:
        _check_open(game, revision)
        position = await asyncio.to_thread(self._lines.latest, game)
        if position.mover != game.seat:
            raise RequestError(409, "it is not your turn")
        if (move := position.env.normalize_move(move)) not in position.legal:
            raise RequestError(422, "that is not a legal move")
        after = await asyncio.to_thread(self._after, game, move)
        return await self._act(game, lambda now: _moved(now, after))

    async def undo(self, game: StoredGame, revision: int) -> StoredGame:
        """Takes back the person's last move, and whatever the agent has played since."""
        _check_open(game, revision)
        line = await asyncio.to_thread(self._lines.line, game)
        if not (own := [n for n, position in enumerate(line[:-1]) if position.mover == game.seat]):
            raise RequestError(409, "you have no move to take back")
        return await self._act(
            game, lambda now: replace(now, moves=now.moves[: own[-1]], assisted=True)
        )

    async def resign(self, game: StoredGame, revision: int) -> StoredGame:
        _check_open(game, revision)
        return await self._act(game, lambda now: replace(now, resigned=True, score=0.0))

    async def analyse(self, game: StoredGame, revision: int, at: int, display: Display) -> Json:
        """A game counts as aided only once there is an analysis, and of a position still in it."""
        _check_current(game, revision)
        sight = await asyncio.to_thread(self._sight, game, display)
        if not sight.may_analyse(position := sight.position(at)):
            raise RequestError(409, "that position has no move that you may analyse")
        try:
            agent, found = await self._players.analyse(game, position, sight.played(at))
        except Exception as error:
            _report(game, error)
            raise RequestError(503, "the analysis failed; the server's log says why") from None
        shown = await asyncio.to_thread(sight.analysis, position, agent, found)

        def aided(now: StoredGame) -> StoredGame:
            _check_current(now, revision)
            return now if now.over else replace(now, assisted=True)

        marked = await asyncio.to_thread(self.database.change, game, aided)
        return shown | {"assisted": marked.assisted}

    async def about(self, game: StoredGame) -> Json:
        page = self.catalog.pages[game.game]
        return await asyncio.to_thread(
            lambda: views.about(page, self._lines.env(game.game, game.rules))
        )

    async def record(self, game: StoredGame) -> tuple[str, str]:
        return await asyncio.to_thread(lambda: self._sight(game).record())

    async def view(
        self,
        game: StoredGame,
        display: Display = None,
        at: int | None = None,
        after: int | None = None,
    ) -> Json:
        """Shows a game, and sets its agent going if it is to move, as after a restart.

        Given the number of moves that the page has seen, it waits a while for another.
        """
        key = game.player, game.id
        shown = await asyncio.to_thread(lambda: self._sight(game, display).view(at))
        shown["trouble"] = None
        if not shown["waiting"]:
            return shown
        if not self._players.offers(game):
            return shown | {"trouble": f"The server was started without {game.opponent}."}
        reply = self._replies.get(key)
        if reply is not None and reply.task.done():  # Only a failure stays here, and is told once.
            del self._replies[key]
            return shown | {"trouble": f"{game.opponent} failed; the server's log says why."}
        if reply is None:
            reply = self._replies[key] = _Reply(asyncio.create_task(self._reply(*key)))
        if after != len(shown["moves"]):
            return shown
        moved = reply.moved
        if await self.find(*key) == game:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(moved.wait(), _WAIT_SECONDS)
        return await self.view(await self.find(*key), display, at)

    async def warm_up(self) -> None:
        """Compiles each game's first opponent and then its shipped one, for their first players."""
        offered = self.catalog.opponents.items()
        firsts = [(game, next(iter(names))) for game, names in offered]
        shipped = [(game, pretrained.NAME) for game, names in offered if pretrained.NAME in names]
        for name, opponent in dict.fromkeys(firsts + shipped):
            board = next(iter(self.catalog.pages[name].boards))
            choice = self.catalog.complete(NewGame(game=name, board=board, opponent=opponent))
            game = await asyncio.to_thread(self._new_game, "", name, choice)
            try:
                position = await asyncio.to_thread(self._lines.latest, game)
                move = await self._players.best(game, position)
                await asyncio.to_thread(self._rehearse, game, move)
            except Exception as error:
                _report(game, error)
        _log.info("The agents are ready.")

    def close(self) -> None:
        for reply in self._replies.values():
            reply.task.cancel()
        self._players.close()

    def _new_game(self, player: str, id: str, choice: NewGame) -> StoredGame:
        page = self.catalog.pages[choice.game]
        rules = json.dumps(page.rules(choice, self.database))
        return StoredGame(
            player=player,
            id=id,
            began=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            name=choice.name.strip(),
            game=choice.game,
            board=choice.board,
            opponent=choice.opponent,
            edition=self.catalog.opponents[choice.game][choice.opponent].edition,
            seat=choice.side,
            rules=rules,
            start=page.start(self._lines.env(choice.game, rules), choice, secrets.randbits(31)),
            seed=secrets.randbits(31),
        )

    def _after(self, game: StoredGame, move: str) -> StoredGame:
        after = replace(game, moves=(*game.moves, move))
        end = self._lines.line(after)[-1]
        if not end.state.terminated or end.returns is None:
            return after
        reward = float(end.returns[game.seat])
        return replace(after, score=float(1 + np.sign(reward)) / 2, reward=reward)

    def _rehearse(self, game: StoredGame, move: str) -> None:
        """Compiles whatever a page needs in order to show a position and to tell of a move."""
        self._sight(game).view(None)
        self._sight(self._after(game, move)).view(None)

    def _sight(self, game: StoredGame, display: Display = None) -> Sight:
        return Sight(self.catalog.pages[game.game], game, self._lines.line(game), display)

    async def _act(self, game: StoredGame, edit: Callable[[StoredGame], StoredGame]) -> StoredGame:
        def checked(now: StoredGame) -> StoredGame:
            _check_open(now, game.revision)
            return replace(edit(now), revision=now.revision + 1)

        return await asyncio.to_thread(self.database.change, game, checked)

    async def _reply(self, player: str, id: str) -> None:
        reply, game = self._replies[player, id], await self.find(player, id)
        try:
            while not game.over:
                position = await asyncio.to_thread(self._lines.latest, game)
                if position.mover == game.seat:
                    break
                move = await self._players.choose(game, position)
                game = await asyncio.to_thread(self._answer, game, move)
                reply.moved.set()
                reply.moved = asyncio.Event()
            del self._replies[player, id]
        except Exception as error:
            _report(game, error)
        finally:
            reply.moved.set()

    def _answer(self, game: StoredGame, move: str) -> StoredGame:
        """Stores the agent's move, unless the person has meanwhile undone or resigned."""
        after = self._after(game, move)

        def edit(now: StoredGame) -> StoredGame:
            unchanged = (now.revision, now.moves) == (game.revision, game.moves)
            return _moved(now, after) if unchanged else now

        return self.database.change(game, edit)


def _moved(game: StoredGame, after: StoredGame) -> StoredGame:
    return replace(game, moves=after.moves, score=after.score, reward=after.reward)


def _check_current(game: StoredGame, revision: int) -> None:
    if revision != game.revision:
        raise RequestError(409, "the game has moved on since")


def _check_open(game: StoredGame, revision: int) -> None:
    if game.over:
        raise RequestError(409, "the game is over")
    _check_current(game, revision)


def _report(game: StoredGame, error: Exception) -> None:
    known = isinstance(error, InputError | AgentError | sqlite3.Error)
    _log.error("%s failed: %s", game.opponent, error, exc_info=not known)
