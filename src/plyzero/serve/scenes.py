"""What a game's page gives the browser to show. All text stays text, and is never markup."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Self


@dataclasses.dataclass(frozen=True)
class Tile:
    """A cell or a card. A small screen draws only its title, corner and badges.

    Pointing at it, or touching it, shows the whole of it beside the board.
    """

    #: The name by which moves and marks refer to it, if they do.
    spot: str | None
    title: str = ""
    #: A number in large type, such as a card's points.
    corner: str = ""
    #: A faint line under the title, such as the card's kind or the cell's name.
    label: str = ""
    text: str = ""
    #: Its present state, in a word or two each: "armor 2", "frozen".
    badges: Sequence[str] = ()
    #: The player whose colour it takes.
    owner: int | None = None
    #: A background, as a CSS colour that dark text can be read on.
    fill: str = ""
    #: Whether it is drawn hatched, as something that cannot act.
    faded: bool = False


@dataclasses.dataclass(frozen=True)
class Grid:
    """A board of tiles, row by row."""

    tiles: Sequence[Tile]
    columns: int


@dataclasses.dataclass(frozen=True)
class Picture:
    """A board as SVG. Each spot is a box on it: left, top, width and height, in its own units."""

    svg: str
    spots: Mapping[str, Sequence[float]] = dataclasses.field(default_factory=dict)
    #: What stands on the spots. These are not drawn, but shown when a spot is pointed at.
    tiles: Sequence[Tile] = ()

    @classmethod
    def of(
        cls,
        svg: str,
        centres: Mapping[str, tuple[float, float]],
        side: float,
        tiles: Sequence[Tile] = (),
    ) -> Self:
        """A picture whose spots are squares of one size."""
        boxes = {name: (x - side / 2, y - side / 2, side, side) for name, (x, y) in centres.items()}
        return cls(svg, boxes, tiles)


@dataclasses.dataclass(frozen=True)
class Section:
    """Cards that lie together, such as a hand or a grave."""

    heading: str
    tiles: Sequence[Tile] = ()


@dataclasses.dataclass(frozen=True)
class Standing:
    """How one player stands: a score such as "22" or "8 HP", and a few words beside it."""

    score: str = ""
    detail: str = ""


@dataclasses.dataclass(frozen=True)
class Mark:
    """A ring round a spot, with an arrow to it if it has an `origin`.

    A spot that the scene lacks, such as that of a card which has left the hand, is passed over.
    """

    spot: str
    origin: str | None = None
    #: Whether the arrow is a blow, which is dashed, and not a journey.
    strikes: bool = False
    #: A few characters at the spot's edge, such as "−3".
    text: str = ""


@dataclasses.dataclass(frozen=True)
class Scene:
    """All that one player sees of a position."""

    board: Picture | Grid
    #: A word or two that joins the heading, such as "Check".
    alert: str = ""
    #: The line under the heading, such as "Round 2 of 8". A phone has room for 55 characters.
    progress: str = ""
    #: By player.
    standings: Sequence[Standing] = ()
    #: The strip under the board, which is always in view. It has room for nine tiles in all.
    hands: Sequence[Section] = ()
    #: Other cards, which the player looks up in a panel.
    piles: Sequence[Section] = ()
    #: The labels of spots that are buttons, such as "End turn". Each is live when on offer.
    buttons: Mapping[str, str] = dataclasses.field(default_factory=dict)
    #: What the last move did, beyond `Page.marks`: the damage that each unit took, say.
    marks: Sequence[Mark] = ()


@dataclasses.dataclass(frozen=True)
class MoveClicks:
    """One way to make a move: the spots to click in turn."""

    text: str
    clicks: Sequence[str]
    #: A few characters at the last spot's edge, such as "−4/−1".
    note: str = ""
    #: What the move would do, in words. It is shown when the last spot is on offer.
    about: str = ""
    #: If there is one, the player must confirm it before the move is made.
    warning: str = ""


@dataclasses.dataclass(frozen=True)
class Ending:
    """Why a game ended, in a sentence or two, and how each player's result adds up."""

    reason: str
    #: By player, such as "18 points + 4 for fog + 3 on the die = 25".
    sums: Sequence[str] = ()


@dataclasses.dataclass(frozen=True)
class Topic:
    """A part of the rules: a few short paragraphs, and perhaps a table under its row of heads."""

    heading: str
    paragraphs: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()


@dataclasses.dataclass(frozen=True)
class Guide:
    """A game's rules, for someone who has read nothing.

    A term explains itself wherever the page shows it as a whole word, or with an s added. One in
    lower case matches any case. One with a capital, such as a card's name, must match exactly.
    """

    #: How to win, in a sentence or two. It is on show until the first move.
    goal: str
    topics: Sequence[Topic] = ()
    terms: Mapping[str, str] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class Preview:
    """What the lobby shows of a choice: a picture of the board, say, or the cards of a deck."""

    notes: Sequence[str] = ()
    svg: str = ""
    sections: Sequence[Section] = ()
