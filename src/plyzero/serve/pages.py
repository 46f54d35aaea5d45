"""What the server needs of a game, beyond its environment."""

import abc
import dataclasses
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from envs_jax import Env, State
from envs_jax.inputs import PathLike
from plyzero.serve.database import Database, StoredGame
from plyzero.serve.messages import NewGame

E = TypeVar("E", bound=Env)
S = TypeVar("S", bound=State)
#: JSON from which a page makes its environment.
Rules = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class MoveClicks:
    """How a move is made: the spots to click in turn, and a note to show on the last."""

    text: str
    clicks: Sequence[str]
    note: str = ""


@dataclasses.dataclass(frozen=True)
class Picture:
    """A board as SVG. Each spot is a box on it: left, top, width and height, in per cent."""

    svg: str
    spots: dict[str, list[float]]

    @classmethod
    def of(cls, svg: str, centres: Mapping[str, tuple[float, float]], side: float) -> "Picture":
        width, height = map(float, re.findall(r'viewBox="0 0 (\S+) (\S+)"', svg)[0])
        boxes = {
            name: [(x - side / 2) / width, (y - side / 2) / height, side / width, side / height]
            for name, (x, y) in centres.items()
        }
        return cls(svg, {name: [round(100 * v, 2) for v in box] for name, box in boxes.items()})


@dataclasses.dataclass(frozen=True)
class Tile:
    """A cell, a card or a button. `style` is a list of the page's classes."""

    spot: str | None
    title: str = ""
    corner: str = ""
    label: str = ""
    text: str = ""
    style: str = ""


@dataclasses.dataclass(frozen=True)
class Section:
    """Tiles in so many columns, or in as many as fit."""

    heading: str
    tiles: Sequence[Tile] = ()
    columns: int | None = None


@dataclasses.dataclass(frozen=True)
class Scene:
    """All that one player sees of a position."""

    picture: Picture | None = None
    sections: Sequence[Section] = ()
    notes: Sequence[str] = ()


@dataclasses.dataclass(frozen=True)
class Setting:
    """A choice to make before a game: the text for each value. The first is the default."""

    label: str
    choices: Mapping[str, str]


@dataclasses.dataclass(frozen=True)
class UserFiles:
    """The files that `play` was given. Each page reads those that are its game's."""

    maps: Sequence[PathLike] = ()
    cards: PathLike | None = None
    decks: PathLike | None = None


class Page(abc.ABC, Generic[E, S]):
    """How the games of one family are set up, shown and clicked. A kit brings it."""

    title: str
    sides: tuple[str, str]
    #: How to move, in a sentence or two.
    hint: str
    #: The players to offer, beside `pretrained`.
    players: Sequence[str] = ("uct", "greedy", "random")
    #: The names of the boards, each with its settings by name.
    boards: Mapping[str, Mapping[str, Setting]]

    def __init__(self, files: UserFiles) -> None:
        """Reads the user's files, so that a mistake in one stops the server's start."""

    @abc.abstractmethod
    def rules(self, choice: NewGame, database: Database) -> Rules:
        """All that `make` needs, even after the files that the server was started with are gone."""

    @abc.abstractmethod
    def make(self, rules: Rules, database: Database) -> E:
        """Makes the environment."""

    @abc.abstractmethod
    def start(self, env: E, choice: NewGame, seed: int) -> str:
        """Draws a first position, as text."""

    @abc.abstractmethod
    def scene(self, env: E, state: S, seat: int, revealed: bool) -> Scene:
        """Shows a position. It may hold secrets only if they are `revealed`."""

    @abc.abstractmethod
    def clicks(self, state: S, moves: Iterable[str]) -> list[MoveClicks]:
        """Says how each legal move is clicked. No move's clicks begin another's."""

    @abc.abstractmethod
    def record(self, env: E, game: StoredGame, names: Sequence[str]) -> tuple[str, str]:
        """The suffix and the text of a file. `game` has already lost the moves that are secret."""

    def variant(self, rules: Rules) -> str:
        """Names the rules, where the results under them are to be counted apart."""
        return ""

    def is_secret(self, move: str) -> bool:
        """Whether the other player does not learn of this move."""
        return False
