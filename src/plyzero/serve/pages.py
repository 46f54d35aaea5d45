"""What the server needs of a game, beyond its environment."""

import abc
import dataclasses
import types
from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypeVar

import envs_jax
from envs_jax import Env, State
from envs_jax.inputs import InputError, PathLike, suggest
from plyzero import kits
from plyzero.serve.database import Database, StoredGame
from plyzero.serve.messages import NewGame
from plyzero.serve.positions import Position
from plyzero.serve.scenes import Ending, Guide, Mark, MoveClicks, Preview, Scene

E = TypeVar("E", bound=Env)
S = TypeVar("S", bound=State)
#: JSON from which a page makes its environment.
Rules = dict[str, Any]
#: The players that need no network, each with what the lobby says of it.
BASELINES = types.MappingProxyType(
    {
        "uct": "Tries its moves out in quick random games.",
        "greedy": "Takes whatever looks best after one move.",
        "random": "Moves at random.",
    }
)


@dataclasses.dataclass(frozen=True)
class Setting:
    """A choice to make: the text for each value. The first is the default."""

    label: str
    choices: Mapping[str, str]
    #: What it means, in a sentence.
    about: str = ""


@dataclasses.dataclass(frozen=True)
class UserFiles:
    """The files that `play` was given. Each page reads those that are its game's."""

    maps: Sequence[PathLike] = ()
    cards: PathLike | None = None
    decks: PathLike | None = None


@dataclasses.dataclass(frozen=True)
class Viewer:
    """The person who is looking."""

    seat: int
    #: Whether the game is over, so that its secrets may be shown, in a replay too.
    revealed: bool = False
    #: A value for each of `Page.displays`.
    display: Mapping[str, str] = dataclasses.field(default_factory=dict)


class Page(abc.ABC, Generic[E, S]):
    """How the games of one family are set up, shown, clicked and told. A kit brings it.

    Nothing that it returns for a viewer may depend on a secret, unless that is `revealed`.
    """

    title: str
    #: What kind of game it is, in a line for the lobby.
    summary: str = ""
    #: The players' names, in the order of their seats, and their colours on the page.
    sides: Sequence[str]
    colours: Sequence[str] = ("#b5382f", "#22609e", "#2e7d4f", "#8a5a12")
    #: How to move, in a sentence or two.
    hint: str
    #: The players to offer, beside `pretrained`, each with a sentence on how it plays.
    players: Mapping[str, str] = BASELINES
    #: The names of the boards, each with its settings by name.
    boards: Mapping[str, Mapping[str, Setting]]
    #: Choices that change only how a game looks. A player may change them at any time.
    displays: Mapping[str, Setting] = types.MappingProxyType({})
    #: A line for each of the user's files in use, such as "Cards from mine.toml". It has no path.
    loaded: Sequence[str] = ()
    #: Whether a game is won, drawn or lost. If not, its result is the person's return.
    has_winner: bool = True
    #: What a reward of 1 is worth in the points that players count.
    reward_unit: int = 1
    #: Whether an agent can look ahead in the game.
    can_be_analysed: bool = True
    #: That of `Env`. The server sets it for a kit's page.
    family: str

    def __init__(self, files: UserFiles) -> None:
        """Reads the user's files, so that a mistake in one stops the server's start."""

    # Setting up.

    def choose(self, game: str) -> None:
        """Puts first the board of the game that `--game` names, such as `family-4x4`."""
        size = game.partition("-")[2]
        named = {n: s for n, s in self.boards.items() if size in n.replace("×", "x").split()}
        if size and not named:
            raise InputError(f"unknown game {game!r}; {suggest(game, envs_jax.names())}")
        self.boards = named | dict(self.boards)

    def sample(self) -> Env | str | None:
        """A game on which to try an agent out."""
        return kits.find(self.family).game

    @abc.abstractmethod
    def rules(self, choice: NewGame, database: Database) -> Rules:
        """All that `make` needs, even after the files that the server was started with are gone.

        Results are counted apart wherever these differ.
        """

    @abc.abstractmethod
    def make(self, rules: Rules, database: Database) -> E:
        """Makes the environment."""

    @abc.abstractmethod
    def start(self, env: E, choice: NewGame, seed: int) -> str:
        """Draws a first position, as text."""

    def can_make(self, rules: Rules) -> bool:
        """Whether a stored game with these rules can be opened."""
        return True

    def variant(self, rules: Rules) -> str:
        """Names the settings among the rules, for Results. The server tells edited files apart."""
        return ""

    def preview(self, env: E, choice: NewGame) -> Preview:
        """What the lobby shows of a choice, before the game is begun."""
        return Preview()

    @abc.abstractmethod
    def guide(self, env: E) -> Guide:
        """The rules in short, and the terms that the page uses."""

    # Showing a position, and moving in it.

    @abc.abstractmethod
    def scene(self, position: Position[E, S], viewer: Viewer) -> Scene:
        """Shows a position. The server's heading says whose move it is, or who resigned."""

    @abc.abstractmethod
    def clicks(self, position: Position[E, S], viewer: Viewer) -> list[MoveClicks]:
        """Gives a way, or several, to click each legal move. No way's clicks begin another's."""

    def marks(self, position: Position[E, S], move: str) -> Sequence[Mark]:
        """Draws a legal move of this position: the last one played, or one that is analysed."""
        return ()

    # Telling what happened.

    def notation(self, position: Position[E, S], move: str, viewer: Viewer) -> str:
        """Writes a legal move of this position as the game's players do."""
        return move

    def number(self, position: Position[E, S]) -> int | None:
        """The number that the next move is listed under. By default, it counts rounds."""
        return None

    def story(self, before: Position[E, S], after: Position[E, S], viewer: Viewer) -> str:
        """Says what `after.move` did, in a sentence or a few, if its notation is not enough."""
        return ""

    def ending(self, position: Position[E, S], viewer: Viewer) -> Ending:
        """Explains a position in which the rules have ended the game."""
        return Ending(f"{position.env.ending(position.state)}.")

    # Keeping secrets.

    def hides(self, env: E) -> bool:
        """Whether one player may know what another does not."""
        return env.has_hidden_state

    def is_open(self, env: E) -> bool:
        """Whether the record of an unfinished game gives away no card and no roll."""
        return not self.hides(env)

    def is_secret(self, move: str) -> bool:
        """Whether the other players do not learn that this move was made."""
        return False

    @abc.abstractmethod
    def record(
        self, end: Position[E, S], game: StoredGame, names: Sequence[str]
    ) -> tuple[str, str]:
        """The suffix and the text of a file, with the game's own date and any resignation.

        `end` is the position that the game has reached.
        """
