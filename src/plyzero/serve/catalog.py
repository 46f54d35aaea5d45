"""What the page may choose from: games, boards and opponents."""

import json
import logging
from collections.abc import Container, Mapping, Sequence
from typing import Any

from envs_jax import Env
from envs_jax.core import is_shipped
from envs_jax.inputs import InputError, PathLike
from envs_jax.pgx_adapter import PgxGame
from envs_jax.registry import import_named
from plyzero import kits
from plyzero.arena.rules import rules_for
from plyzero.serve.database import StoredGame
from plyzero.serve.messages import Json, NewGame, RequestError
from plyzero.serve.opponents import Opponents
from plyzero.serve.pages import Page, Setting, UserFiles
from plyzero.serve.pgx_page import PgxPage
from plyzero.serve.plain_page import PlainPage


class Catalog:
    """Reads the user's files as it is made, so that a mistake in one stops the server's start.

    All its code is named on the command line or by a kit, and never by a stored game.
    """

    def __init__(
        self,
        agents: Sequence[PathLike] = (),
        game: str | Env | None = None,
        env: Mapping[str, Any] | None = None,
        **files: Any,
    ) -> None:
        """`files` are the fields of `UserFiles`."""
        given = UserFiles(**files)
        if game is not None:
            self.pages = _one_page(game, env or {}, agents, given)
        elif env:
            raise InputError("--env gives the options of one game; name it with --game")
        else:
            self.pages = kits.collect(
                lambda kit: import_named(kit.page)(given) if kit.page and kit.in_lobby else None
            )
            for family, page in self.pages.items():
                page.family = family
        self.opponents = Opponents(self.pages, agents)

    def menu(self) -> list[Json]:
        return [
            {
                "game": game,
                "title": page.title,
                "summary": page.summary,
                "sides": list(page.sides),
                "loaded": list(page.loaded),
                "opponents": [
                    {"name": name, "about": opponent.about}
                    for name, opponent in self.opponents[game].items()
                ],
                "boards": [
                    {"name": name, "settings": listed(settings)}
                    for name, settings in page.boards.items()
                ],
            }
            for game, page in self.pages.items()
        ]

    def can_open(self, game: StoredGame) -> bool:
        return game.game in self.pages and self.pages[game.game].can_make(json.loads(game.rules))

    def complete(self, choice: NewGame) -> NewGame:
        """Fills in the settings that were left out, and refuses whatever is not on the menu."""
        _among("game", choice.game, self.pages)
        page = self.pages[choice.game]
        _among("board", choice.board, page.boards)
        _among("side", choice.side, range(len(page.sides)))
        _among("opponent", choice.opponent, self.opponents[choice.game])
        offered = page.boards[choice.board]
        for name, value in choice.settings.items():
            _among("setting", name, offered)
            _among(name, value, offered[name].choices)
        defaults = {name: next(iter(setting.choices)) for name, setting in offered.items()}
        return choice.model_copy(update={"settings": defaults | choice.settings})


def listed(settings: Mapping[str, Setting]) -> list[Json]:
    """The choices are pairs, since a browser would reorder keys that look like numbers."""
    return [
        vars(setting) | {"name": name, "choices": list(setting.choices.items())}
        for name, setting in settings.items()
    ]


def _one_page(
    game: str | Env, options: Mapping[str, Any], agents: Sequence[PathLike], files: UserFiles
) -> dict[str, Page]:
    """The page of the game's kit if it has one, and otherwise one made from the game alone."""
    family = game.lower().partition("-")[0] if isinstance(game, str) else ""
    if family in kits.families() and (location := kits.find(family).page):
        if options:
            raise InputError(f"{game} takes no --env here; its page offers the choices")
        page: Page = import_named(location)(files)
        page.family = family
        page.choose(str(game).lower())
        return {family: page}
    if files != UserFiles():
        raise InputError("--map, --cards and --decks do not apply to that game; use --env")
    rules = rules_for(game, options, agents)
    for note in rules.notes:
        logging.getLogger("plyzero.play").warning("plyzero: %s", note)
    if type(rules.env) is PgxGame:
        page = PgxPage(rules.env, rules.named)
    else:
        page = PlainPage(rules.env, rules.named)
    # A user's subclass inherits its family, and must not be taken for that family's own game.
    return {page.family if is_shipped(type(rules.env)) else f"own:{page.family}": page}


def _among(what: str, name: object, offered: Container[Any]) -> None:
    if name not in offered:
        raise RequestError(422, f"that {what} is not offered")
