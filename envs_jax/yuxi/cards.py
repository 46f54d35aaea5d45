"""The vocabulary of Yuxi's cards, and cards, decks and boards as plain values.

Each enum counts from 0 without gaps. A member's name in lower case is its word in a card file.
"""

import unicodedata
from dataclasses import dataclass
from enum import IntEnum

MAX_POINTS = 99
#: The cap on armor, money, cd, charge and rest, and on the number printed in an effect.
MAX_COUNTER = 9
MAX_MULTIPLIER = 3
RING_CELLS = 8
MAX_TITLES = 2
MAX_EFFECTS = 2


class Kind(IntEnum):
    """Roles and landscapes are units. The rest are spells, and differ only in name."""

    ROLE = 0
    LANDSCAPE = 1
    SPELL = 2
    ENVIRONMENT = 3
    TREASURE = 4
    SPECIALTY = 5
    LEGEND = 6


class Rarity(IntEnum):
    """Limits the copies in a deck: see `COPY_LIMITS`."""

    WHITE = 0
    BLUE = 1
    PURPLE = 2
    ORANGE = 3


COPY_LIMITS = {Rarity.WHITE: 4, Rarity.BLUE: 2, Rarity.PURPLE: 1, Rarity.ORANGE: 1}


class Title(IntEnum):
    """A label that matters only to effects."""

    WILD = 0
    MUSHROOM = 1
    CRAFTSMANSHIP = 2
    MERCHANT = 3
    ADVENTURER = 4
    PET = 5
    SPIRIT = 6
    FOODIE = 7
    DANCER = 8
    MUSICIAN = 9
    SPOOKY = 10
    WINE = 11
    ALCHEMY = 12
    FORTUNE = 13
    THIEF = 14
    MUSIC = 15
    ARTIFACT = 16
    MONSTER = 17
    SHRINE = 18


class Trait(IntEnum):
    """A standing property of a card. A spell can only be quick."""

    TASTY = 0  # its eater gains double
    MISTY = 1  # its points score double in fog
    BRITTLE = 2  # dies when its armor is gone
    QUICK = 3  # does not use the main play


class Weather(IntEnum):
    """When weathers compete for a cell in one wave, the highest number wins."""

    CLEAR = 0
    FOG = 1
    THUNDER = 2
    ICE = 3
    EROSION = 4


class Aim(IntEnum):
    """Where a card may be played. Fog hides an enemy unit from both `UNIT` and `ENEMY`."""

    EMPTY = 0  # an empty cell: every unit, and no spell
    CELL = 1  # any cell
    UNIT = 2
    ALLY = 3
    ENEMY = 4


class Trigger(IntEnum):
    """When an effect fires. The first four fire in wave 1, the others in waves 2 and 3."""

    PLAY = 0  # this card was just played; a spell's only trigger
    ARRIVAL = 1  # another unit, of either camp, was just played in its ring
    CAST = 2  # its owner just played a spell
    TIMER = 3  # its cd just reached 0
    HURT = 4  # it took damage last wave, even to armor, and survived
    DEATH = 5  # it died last wave; uses its former cell and final counters
    CHARGED = 6  # its charge has reached its threshold, and resets to 0


class Condition(IntEnum):
    """What must hold for a triggered effect to act."""

    ALWAYS = 0
    WEATHER = 1  # the origin has `condition_weather`, which may be clear
    ALLIES = 2  # the ring holds at least `condition_count` allies titled `condition_title`
    ENEMIES = 3  # the ring holds at least `condition_count` enemies
    MONEY = 4  # the source has at least `condition_count` money
    BEHIND = 5  # the owner's score is lower, ignoring the die


class Area(IntEnum):
    """Cells, relative to the origin: the unit's cell or the spell's chosen cell."""

    HERE = 0
    CROSS = 1  # the 4 orthogonal neighbours
    PLUS = 2  # here and cross
    RING = 3  # the 8 surrounding cells
    LINE = 4  # the row and column, without the origin
    BOARD = 5
    PLAYED = 6  # the cell just chosen, in all three waves; nothing at turn end


class Side(IntEnum):
    """Whose units an effect reaches. Allies include the source."""

    ANY = 0
    ALLY = 1
    ENEMY = 2


class Pick(IntEnum):
    """Narrows the targets by points. Every tied unit is picked, but no enemy in fog."""

    ALL = 0
    STRONGEST = 1
    WEAKEST = 2


class Multiplier(IntEnum):
    """What an effect's number is multiplied by. It may be 0, and is capped at 3."""

    ONE = 0
    ALLIES = 1  # allies titled `multiplier_title` in the ring
    MONEY = 2  # the source's money


class Operation(IntEnum):
    """What an effect does to each target."""

    DAMAGE = 0
    BOOST = 1
    ARMOR = 2  # may be negative
    MONEY = 3
    CHARGE = 4
    REST = 5
    DELAY = 6  # may be negative; leaves cd at least 1 and ignores units without a period
    STEAL = 7
    EAT = 8
    WEATHER = 9  # sets every cell of the area to `Effect.weather`
    DRAW = 10  # the owner draws `amount` times the multiplier cards; needs no target


@dataclass(frozen=True)
class Effect:
    """One row of trigger, condition, target, operation and amount.

    A field that the row does not use keeps its default. So a weather effect has amount 1,
    multiplier `ONE` and no side, title or pick, and a draw has the area `HERE`.
    """

    trigger: Trigger
    operation: Operation
    amount: int = 1  # 1 to 9; for armor and delay also -9 to -1
    area: Area = Area.HERE
    side: Side = Side.ANY
    title: Title | None = None  # the title that a target must have
    pick: Pick = Pick.ALL
    condition: Condition = Condition.ALWAYS
    condition_count: int = 0
    condition_title: Title | None = None
    condition_weather: Weather = Weather.CLEAR
    multiplier: Multiplier = Multiplier.ONE
    multiplier_title: Title | None = None
    weather: Weather = Weather.CLEAR  # what `Operation.WEATHER` sets

    @property
    def counts_money(self) -> bool:
        """Whether the condition or the multiplier reads the source's money."""
        return self.condition is Condition.MONEY or self.multiplier is Multiplier.MONEY


@dataclass(frozen=True)
class Card:
    """One card. Its id is its position in the card file. A spell's four numbers are 0.

    A name has no `@` and single spaces only, and is unique under `name_key`. It may end in a digit.
    """

    name: str
    kind: Kind = Kind.ROLE
    rarity: Rarity = Rarity.WHITE
    titles: tuple[Title, ...] = ()  # at most 2
    traits: tuple[Trait, ...] = ()
    effects: tuple[Effect, ...] = ()  # at most 2
    points: int = 0
    armor: int = 0
    period: int = 0  # 0 means none
    threshold: int = 0  # 0 means none
    aim: Aim = Aim.EMPTY

    @property
    def is_unit(self) -> bool:
        """Whether the card occupies a cell."""
        return self.kind in (Kind.ROLE, Kind.LANDSCAPE)


@dataclass(frozen=True)
class Deck:
    """A fixed deck for one board."""

    name: str
    cards: tuple[int, ...]  # `Board.deck_size` card ids, ascending, one for each copy


@dataclass(frozen=True)
class Board:
    """A board size, with the deck size and the round limit that go with it."""

    name: str
    columns: int
    rows: int
    deck_size: int
    round_limit: int


BOARDS = {
    "3x3": Board("3x3", columns=3, rows=3, deck_size=15, round_limit=8),
    "4x4": Board("4x4", columns=4, rows=4, deck_size=25, round_limit=14),
    "6x4": Board("6x4", columns=6, rows=4, deck_size=35, round_limit=20),
}


def name_key(name: str) -> str:
    """Returns a card's or deck's name without differences of case, width, spacing or apostrophe."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("’", "'").casefold().split())
