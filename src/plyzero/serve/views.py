"""Everything about a game that leaves the server. Secrets are held back here, and in the pages."""

import dataclasses
import json
from collections.abc import Mapping, Sequence

import numpy as np

from plyzero.arena import statistics
from plyzero.serve.database import Database, StoredGame
from plyzero.serve.messages import Json, RequestError
from plyzero.serve.pages import Page, Viewer
from plyzero.serve.positions import Position

_PUBLIC = "id began name game board opponent seat revision assisted resigned score"


def summary(game: StoredGame) -> Json:
    return {name: getattr(game, name) for name in _PUBLIC.split()}


def seen(page: Page, game: StoredGame, line: Sequence[Position]) -> list[int]:
    """The places in the line that the person knows of. A secret move is not even counted."""
    return [
        number
        for number, position in enumerate(line)
        if not number
        or game.over
        or line[number - 1].mover == game.seat
        or not page.is_secret(position.move)
    ]


def position_at(page: Page, game: StoredGame, line: Sequence[Position], at: int | None) -> Position:
    """The position after `at` of the moves that the person knows of, or after them all."""
    places = seen(page, game, line)
    if at is not None and at >= len(places):
        raise RequestError(404, "the game has not come that far")
    return line[places[-1 if at is None else at]]


def may_analyse(game: StoredGame, position: Position) -> bool:
    """An analysis of the agent's turn would name the cards in its hand."""
    hides = position.env.has_hidden_state and not game.over and position.mover != game.seat
    return not (hides or position.state.terminated)


def view(page: Page, game: StoredGame, line: Sequence[Position], at: int | None) -> Json:
    """The game as its player sees it, now or earlier."""
    places, position = seen(page, game, line), position_at(page, game, line, at)
    turn = None if game.over else line[-1].mover
    to_move = turn == game.seat and position is line[-1]
    viewer = Viewer(game.seat, game.over)
    clickable = page.clicks(position, viewer) if to_move else []
    scene = page.scene(position, viewer)
    return summary(game) | {
        "turn": turn,
        "moves": [{"text": line[n].move, "player": line[n - 1].mover} for n in places[1:]],
        "at": len(places) - 1 if at is None else at,
        "scene": dataclasses.asdict(scene),
        "legal": [vars(move) for move in clickable],
        "may_undo": not game.over and any(p.mover == game.seat for p in line[:-1]),
        "may_analyse": may_analyse(game, position),
    }


def record(page: Page, game: StoredGame, line: Sequence[Position]) -> tuple[str, str]:
    """The suffix and the text of the game's file."""
    names = [game.name or "A person", game.opponent][:: 1 - 2 * game.seat]
    moves = tuple(line[number].move for number in seen(page, game, line)[1:])
    return page.record(line[0].env, dataclasses.replace(game, moves=moves), names)


def results(database: Database, pages: Mapping[str, Page]) -> list[Json]:
    """Each agent's win rate, with Clopper and Pearson's 95% interval."""

    def variant(family: str, rules: str) -> str:
        return pages[family].variant(json.loads(rules)) if family in pages else ""

    rows = []
    for tally in (tally for tally in database.tallies(variant) if tally["game"] in pages):
        rate, low, high = statistics.exact_share(np.arange(tally["games"]) < tally["wins"])
        rates = {"win_rate": rate, "win_rate_low": low, "win_rate_high": high}
        rows.append(dict(tally) | rates | {"assisted": bool(tally["assisted"])})
    return rows
