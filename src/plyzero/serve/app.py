"""The routes, and what every request must pass."""

import asyncio
import contextlib
import hashlib
import json
import logging
import re
import secrets
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from pathlib import Path
from typing import Annotated

import fastapi
from fastapi import APIRouter, Cookie, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.middleware.trustedhost import TrustedHostMiddleware

from envs_jax import InputError
from plyzero.serve import views
from plyzero.serve.database import StoredGame
from plyzero.serve.messages import Act, Json, Move, NewGame, Question, RequestError
from plyzero.serve.referee import Referee
from plyzero.serve.results import results

MAX_REQUEST_BYTES = 4096
_COOKIE = "plyzero_player"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
Token = Annotated[str | None, Cookie(alias=_COOKIE)]
Id = Annotated[str, fastapi.Path(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
Number = Annotated[int | None, Query(ge=0)]


async def _referee(request: Request) -> Referee:
    return request.app.state.referee


async def _player(token: Token = None) -> str:
    """The database holds only a digest, so a copy of it lets nobody into another's games."""
    if not token:
        raise RequestError(401, "this page needs cookies; allow them and reload")
    return hashlib.sha256(token.encode()).hexdigest()


TheReferee = Annotated[Referee, Depends(_referee)]
Player = Annotated[str, Depends(_player)]


async def _own_game(referee: TheReferee, player: Player, id: Id) -> StoredGame:
    return await referee.find(player, id)


async def _display(show: Annotated[tuple[str, ...], Query()] = ()) -> dict[str, str]:
    """The person's choices of display, each as `name:value`."""
    return {name: value for name, _, value in (pair.partition(":") for pair in show)}


Display = Annotated[dict[str, str], Depends(_display)]
OwnGame = Annotated[StoredGame, Depends(_own_game)]
_api = APIRouter(prefix="/api")


@_api.get("/menu")
async def _menu(referee: TheReferee, response: Response, token: Token = None) -> list[Json]:
    token, year = token or secrets.token_urlsafe(32), 365 * 86_400
    response.set_cookie(_COOKIE, token, max_age=year, httponly=True, samesite="strict")
    return referee.catalog.menu()


@_api.get("/results")
def _results(referee: TheReferee) -> list[Json]:
    return results(referee.database, referee.catalog.pages)


@_api.post("/preview")
async def _preview(referee: TheReferee, choice: NewGame) -> Json:
    return await referee.preview(choice)


@_api.get("/games")
def _games(referee: TheReferee, player: Player) -> list[Json]:
    return [views.summary(referee.catalog.pages[g.game], g) for g in referee.games_of(player)]


@_api.put("/games/{id}", status_code=201)
async def _begin(referee: TheReferee, player: Player, id: Id, choice: NewGame) -> Json:
    return await referee.view(await referee.begin(player, id, choice))


@_api.get("/games/{id}")
async def _view(
    referee: TheReferee, game: OwnGame, display: Display, at: Number = None, after: Number = None
) -> Json:
    return await referee.view(game, display, at, after)


@_api.get("/games/{id}/about")
async def _about(referee: TheReferee, game: OwnGame) -> Json:
    return await referee.about(game)


@_api.post("/games/{id}/move")
async def _move(referee: TheReferee, game: OwnGame, display: Display, sent: Move) -> Json:
    return await referee.view(await referee.move(game, sent.revision, sent.move), display)


@_api.post("/games/{id}/undo")
async def _undo(referee: TheReferee, game: OwnGame, display: Display, sent: Act) -> Json:
    return await referee.view(await referee.undo(game, sent.revision), display)


@_api.post("/games/{id}/resign")
async def _resign(referee: TheReferee, game: OwnGame, display: Display, sent: Act) -> Json:
    return await referee.view(await referee.resign(game, sent.revision), display)


@_api.post("/games/{id}/analysis")
async def _analysis(referee: TheReferee, game: OwnGame, display: Display, sent: Question) -> Json:
    return await referee.analyse(game, sent.revision, sent.at, display)


@_api.get("/games/{id}/record")
async def _record(referee: TheReferee, game: OwnGame) -> Response:
    suffix, text = await referee.record(game)
    name = re.sub(r"[^A-Za-z0-9_]+", "-", game.game.removeprefix("own:"))
    disposition = f'attachment; filename="{name}-{game.id}.{suffix}"'
    return Response(text, headers={"Content-Disposition": disposition}, media_type="text/plain")


def make_app(referee: Referee, hosts: Sequence[str], warm_up: bool = True) -> FastAPI:
    """`hosts` are the names that a browser may call the server by."""

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        warming = asyncio.create_task(referee.warm_up() if warm_up else asyncio.sleep(0))
        yield
        warming.cancel()
        referee.close()

    # FastAPI's own pages of documentation would load scripts from another host.
    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.state.referee = referee
    app.include_router(_api)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    for kind in RequestError, RequestValidationError, InputError, sqlite3.OperationalError:
        app.add_exception_handler(kind, _refuse)
    app.middleware("http")(_guard)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)
    return app


async def _guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    if "transfer-encoding" in request.headers:
        return _refuse(request, RequestError(411, "a request must state its length"))
    if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        return _refuse(request, RequestError(413, f"a request may hold {MAX_REQUEST_BYTES} bytes"))
    response = await answer(request)
    response.headers.update(_HEADERS)
    return response


def _refuse(_: Request, error: Exception) -> Response:
    status, reason = getattr(error, "status", 422), str(error)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        reason = f"{first['loc'][-1]}: {first['msg']}"
    elif isinstance(error, InputError):
        logging.getLogger("plyzero.play").error("%s", error)  # It may name a file.
        reason = "that cannot be played; the server's log says why"
    elif isinstance(
        error, sqlite3.OperationalError
    ):  # Another program writes, or the disk is full.
        status, reason = 503, f"the server could not use its file of games: {error}"
    return Response(json.dumps({"detail": reason}), status, _HEADERS, "application/json")
