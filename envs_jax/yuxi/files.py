"""Card and deck files, and the constraints that the rules put on them. See docs/yuxi-cards.md."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from envs_jax.inputs import InputError, PathLike, suggest
from envs_jax.yuxi.cards import (
    BOARDS,
    COPY_LIMITS,
    MAX_COUNTER,
    MAX_EFFECTS,
    MAX_POINTS,
    MAX_TITLES,
    Aim,
    Area,
    Board,
    Card,
    Condition,
    Deck,
    Effect,
    Kind,
    Multiplier,
    Operation,
    Rarity,
    Side,
    Title,
    Trait,
    Trigger,
    Weather,
    name_key,
)
from envs_jax.yuxi.entries import Entry, read_entries
from envs_jax.yuxi.phrases import E, look_up, parse_effect, vocabulary

SHIPPED_CARDS = Path(__file__).parent / "data" / "cards.toml"
SHIPPED_DECKS = Path(__file__).parent / "data" / "decks.toml"
MAX_CARDS = 2_000
MAX_DECKS = 3_000

_NUMBERS = ("points", "armor", "period", "threshold")
_CARD_FIELDS = ("name", "kind", "rarity", "titles", "traits", *_NUMBERS, "aim", "effects")
_DECK_FIELDS = ("name", "board", "cards")
_AIMS = {"any cell": Aim.CELL, "any unit": Aim.UNIT, "ally": Aim.ALLY, "enemy": Aim.ENEMY}
_OTHER_AIMS = {
    "cell": Aim.CELL,
    "unit": Aim.UNIT,
    "allied unit": Aim.ALLY,
    "ally unit": Aim.ALLY,
    "enemy unit": Aim.ENEMY,
}
_OTHER_BOARDS = {
    f"{game}{board.columns}{times}{board.rows}": board
    for game in ("", "yuxi-")
    for times in ("x", "×", "*", " x ", " × ")
    for board in BOARDS.values()
}


def read_cards(path: PathLike | None = None) -> tuple[Card, ...]:
    """Reads a card file, by default the shipped one. A card's id is its position."""
    mistakes: list[str] = []
    cards = _cards(SHIPPED_CARDS if path is None else path, mistakes)
    _raise_first(mistakes)
    return cards


def read_decks(
    path: PathLike | None, cards: Sequence[Card], board: Board | str
) -> tuple[Deck, ...]:
    """Reads the decks for one board from a deck file, by default the shipped one."""
    wanted = board if isinstance(board, str) else board.name
    mistakes: list[str] = []
    decks = _decks(path, cards, [wanted], mistakes)
    _raise_first(mistakes)
    if not decks.get(wanted):
        raise InputError(f"{path}: has no deck for {wanted}, only for {' and '.join(decks)}")
    return tuple(decks[wanted])


def deck_boards(path: PathLike, cards: Sequence[Card]) -> list[str]:
    """Lists the boards that a deck file has decks for."""
    mistakes: list[str] = []
    decks = _decks(path, cards, list(BOARDS), mistakes)
    _raise_first(mistakes)
    return [board for board in BOARDS if board in decks]


def survey(
    cards_path: PathLike | None, decks_path: PathLike | None
) -> tuple[tuple[Card, ...], dict[str, list[Deck]], list[str]]:
    """Returns the cards, the decks by board, and one line for each mistake in either file.

    Where there are mistakes, the cards and decks are only the parts that could be read. An effect
    that can never act is a mistake here, although it does a game no harm and `read_cards` takes it.
    """
    cards: tuple[Card, ...] = ()
    decks: dict[str, list[Deck]] = {}
    mistakes: list[str] = []
    source = SHIPPED_CARDS if cards_path is None else cards_path
    try:
        cards = _cards(source, mistakes, report_idle=True)
        decks = _decks(decks_path, cards, list(BOARDS), mistakes, source)
    except InputError as error:
        mistakes.append(str(error))
    return cards, decks, mistakes


def _raise_first(mistakes: list[str]) -> None:
    if len(mistakes) > 1:
        raise InputError(f"{mistakes[0]} (`plyzero yuxi check` lists {len(mistakes) - 1} more)")
    if mistakes:
        raise InputError(mistakes[0])


def _cards(path: PathLike, mistakes: list[str], report_idle: bool = False) -> tuple[Card, ...]:
    cards, names = [], set()
    for entry in read_entries(path, "card", _CARD_FIELDS, MAX_CARDS, mistakes):
        if "@" in entry.name:
            entry.complain("name", "may not hold '@', which ends the name in a move")
        if entry.name and name_key(entry.name) in names:
            entry.complain("name", "an earlier card has this name")
        names.add(name_key(entry.name))
        before = len(mistakes)
        card = _card(entry)
        cards.append(card)
        if report_idle and len(mistakes) == before:  # A half-read card would mislead.
            for number, effect in enumerate(card.effects, 1):
                if reason := _why_idle(card, effect):
                    entry.complain(f"effects (number {number})", f"can never act: {reason}")
    return tuple(cards)


def _card(entry: Entry) -> Card:
    kind = entry.word("kind", vocabulary(Kind), Kind.ROLE)
    if kind is None:  # Guess, so that one misspelt word is one mistake.
        kind = Kind.SPELL if entry.has("aim") else Kind.ROLE
    elif entry.has("aim") and not entry.has("kind") and not entry.has("points"):
        entry.complain("kind", 'missing; a card with an aim is a spell, so write kind = "spell"')
        kind = Kind.SPELL
    rarity = entry.word("rarity", vocabulary(Rarity), Rarity.WHITE)
    titles, traits = _word_set(entry, "titles", Title), _word_set(entry, "traits", Trait)
    if len(titles) > MAX_TITLES:
        entry.complain("titles", f"a card has at most {MAX_TITLES}, not {len(titles)}")
    is_unit = kind in (Kind.ROLE, Kind.LANDSCAPE)
    numbers = _unit_numbers(entry, traits) if is_unit else _spell_numbers(entry, traits)
    aim = None if is_unit else entry.word("aim", _AIMS, spellings=_OTHER_AIMS)
    return Card(
        name=entry.name,
        kind=kind,
        rarity=rarity or Rarity.WHITE,
        titles=titles,
        traits=traits,
        effects=_effects(entry, is_unit, numbers),
        aim=aim or Aim.EMPTY,
        **{field: number or 0 for field, number in numbers.items()},
    )


def _word_set(entry: Entry, field: str, enum: type[E]) -> tuple[E, ...]:
    words = re.findall(r"[^\s,;]+", name_key(" ".join(entry.texts(field, ""))))
    with entry.problems(field) as problems:
        members = [look_up(word, vocabulary(enum), field[:-1], problems) for word in words]
    return tuple(dict.fromkeys(member for member in members if member is not None))


def _unit_numbers(entry: Entry, traits: tuple[Trait, ...]) -> dict[str, int | None]:
    numbers = {"points": entry.number("points", 1, MAX_POINTS)}
    numbers |= {field: entry.number(field, 0, MAX_COUNTER) for field in _NUMBERS[1:]}
    if Trait.BRITTLE in traits and numbers["armor"] == 0:
        entry.complain("armor", "a brittle card must print armor")
    if entry.has("aim"):
        entry.complain("aim", "only a spell has one; a unit goes on any empty cell")
    return numbers


def _spell_numbers(entry: Entry, traits: tuple[Trait, ...]) -> dict[str, int | None]:
    for field in _NUMBERS:
        if entry.number(field, 0, MAX_POINTS):
            entry.complain(field, "a spell has none; only a role or a landscape does")
    for trait in traits:
        if trait is not Trait.QUICK:
            entry.complain("traits", f"a spell cannot be {trait.name.lower()}, only quick")
    return {}


def _effects(entry: Entry, is_unit: bool, numbers: dict[str, int | None]) -> tuple[Effect, ...]:
    texts = [
        part for text in entry.texts("effects", "") for part in text.split(";") if part.strip()
    ]
    if len(texts) > MAX_EFFECTS:
        entry.complain("effects", f"a card has at most {MAX_EFFECTS}, not {len(texts)}")
    effects = []
    for number, text in enumerate(texts, 1):
        with entry.problems(f"effects (number {number})") as problems:
            if effect := parse_effect(text, is_unit, problems):
                problems += _broken_rules(effect, is_unit, numbers)
                effects.append(effect)
    return tuple(effects)


def _broken_rules(effect: Effect, is_unit: bool, numbers: dict[str, int | None]) -> list[str]:
    takes = effect.operation in (Operation.EAT, Operation.STEAL)
    verb = effect.operation.name.lower()
    counts_money = effect.condition is Condition.MONEY or effect.multiplier is Multiplier.MONEY
    trigger = effect.trigger
    rules = {
        "a spell's only trigger is play": not is_unit and trigger is not Trigger.PLAY,
        f"a spell cannot {verb}": not is_unit and takes,
        "a spell has no money to count": not is_unit and counts_money,
        f"a death effect cannot {verb}": is_unit and takes and trigger is Trigger.DEATH,
        "timer needs the card to have a period": (
            trigger is Trigger.TIMER and numbers.get("period") == 0
        ),
        "charged needs the card to have a threshold": (
            trigger is Trigger.CHARGED and numbers.get("threshold") == 0
        ),
    }
    return [rule for rule, broken in rules.items() if broken]


def _why_idle(card: Card, effect: Effect) -> str:
    """Returns the rule by which an effect does nothing in any position, or "" if there is none."""
    trigger, area, side, operation = effect.trigger, effect.area, effect.side, effect.operation
    needs_unit = operation not in (Operation.WEATHER, Operation.DRAW)
    at_origin = area is Area.HERE or (area is Area.PLAYED and trigger is Trigger.PLAY)
    on_itself = card.is_unit and needs_unit and at_origin
    only_itself = f"{area.name.lower()} holds only this unit"
    counts_money = effect.condition is Condition.MONEY or effect.multiplier is Multiplier.MONEY
    reasons = {
        "no cell is played at turn end, when a timer fires": (
            trigger is Trigger.TIMER and area is Area.PLAYED
        ),
        "here is empty once the unit has died": on_itself and trigger is Trigger.DEATH,
        f"{only_itself}, which is no enemy": on_itself and side is Side.ENEMY,
        f"{only_itself}, which cannot eat itself": on_itself and operation is Operation.EAT,
        f"{only_itself}, which cannot rob itself": on_itself and operation is Operation.STEAL,
        f"{only_itself}, which lacks that title": (
            on_itself and effect.title not in (None, *card.titles)
        ),
        f"{only_itself}, which has no period to delay": (
            on_itself and operation is Operation.DELAY and not card.period
        ),
        f"the spell is aimed at an {card.aim.name.lower()}, so no {side.name.lower()} is there": (
            at_origin and (card.aim, side) in ((Aim.ALLY, Side.ENEMY), (Aim.ENEMY, Side.ALLY))
        ),
        "a unit has no money yet when it is played": trigger is Trigger.PLAY and counts_money,
        "a unit on ice sleeps": card.is_unit and effect.condition_weather is Weather.ICE,
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def _decks(
    path: PathLike | None,
    cards: Sequence[Card],
    boards: list[str],
    mistakes: list[str],
    cards_source: PathLike = "the card file",
) -> dict[str, list[Deck]]:
    """Checks all of a user's file, but only the wanted boards of the shipped one."""
    ids = {name_key(card.name): number for number, card in enumerate(cards)}
    decks: dict[str, list[Deck]] = {}
    names: set[tuple[str, str]] = set()
    gone: dict[str, None] = {}
    source = SHIPPED_DECKS if path is None else path
    for entry in read_entries(source, "deck", _DECK_FIELDS, MAX_DECKS, mistakes):
        board = entry.word("board", BOARDS, spellings=_OTHER_BOARDS)
        if path is None and board and board.name not in boards:
            continue
        contents, unknown = _contents(entry, board, cards, ids)
        if path is None:
            gone |= dict.fromkeys(unknown)
        else:
            for name in unknown:
                hint = suggest(name, (card.name for card in cards))
                entry.complain("cards", f"unknown card {name!r}; {hint}")
        if board is not None:
            if entry.name and (board.name, name_key(entry.name)) in names:
                entry.complain("name", f"an earlier {board.name} deck has this name")
            names.add((board.name, name_key(entry.name)))
            decks.setdefault(board.name, []).append(Deck(entry.name, contents))
    if gone:
        more = f" and {len(gone) - 5} more" if len(gone) > 5 else ""
        mistakes.append(
            f"{cards_source}: lacks {', '.join(map(repr, list(gone)[:5]))}{more}, which the "
            "shipped decks need; keep every shipped card, or give a deck file of your own"
        )
    return decks


def _contents(
    entry: Entry, board: Board | None, cards: Sequence[Card], ids: dict[str, int]
) -> tuple[tuple[int, ...], list[str]]:
    """Returns the ids of a deck's cards, and the names in it that are no card's."""
    copies: Counter[int] = Counter()
    unknown, size = [], 0
    for item in entry.texts("cards", ",;"):
        count, name = (1, item) if name_key(item) in ids else _count_and_name(item)
        size += count
        if name_key(name) in ids:
            copies[ids[name_key(name)]] += count
        else:
            unknown.append(name)
    for number, count in copies.items():
        card, limit = cards[number], COPY_LIMITS[cards[number].rarity]
        if count > limit:
            rule = f"the limit for {card.rarity.name.lower()} cards is {limit}"
            entry.complain("cards", f"{count} copies of {card.name!r}, but {rule}")
    if board is not None and size != board.deck_size:
        entry.complain("cards", f"a {board.name} deck holds {board.deck_size} cards, not {size}")
    return tuple(sorted(copies.elements())), unknown


def _count_and_name(item: str) -> tuple[int, str]:
    """Reads `2 Glutton`, `2x Glutton`, `Glutton x2` or `Glutton`."""
    for pattern in (r"(?P<n>\d{1,3}) ?[x×*]? (?P<name>.+)", r"(?P<name>.+) [x×*] ?(?P<n>\d{1,3})"):
        if match := re.fullmatch(pattern, item, re.IGNORECASE):
            return int(match["n"]), match["name"]
    return 1, item
