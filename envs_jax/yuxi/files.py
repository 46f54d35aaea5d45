"""Card and deck files, and the constraints that the rules put on them. See docs/yuxi-cards.md."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from envs_jax.inputs import InputError, PathLike, read_bytes, suggest
from envs_jax.yuxi import idle, writing
from envs_jax.yuxi.cards import (
    BOARDS,
    COPY_LIMITS,
    MAX_COUNTER,
    MAX_EFFECTS,
    MAX_POINTS,
    MAX_TITLES,
    Aim,
    Board,
    Card,
    Deck,
    Effect,
    Kind,
    Operation,
    Rarity,
    Title,
    Trait,
    Trigger,
    name_key,
)
from envs_jax.yuxi.entries import MAX_FILE_BYTES, Entry, Source, label, read_entries
from envs_jax.yuxi.phrases import E, look_up, parse_effect, vocabulary

SHIPPED_CARDS = Path(__file__).parent / "data" / "cards.toml"
SHIPPED_DECKS = Path(__file__).parent / "data" / "decks.toml"
#: Names the cards of release 0.1 wherever a card file is wanted.
FIRST_EDITION = "edition-1"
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


def read_cards(source: Source | None = None) -> tuple[Card, ...]:
    """Reads a card file, by default the shipped one. A card's id is its position."""
    if source is None or str(source) == FIRST_EDITION:
        return _shipped(first_edition=source is not None)
    mistakes: list[str] = []
    cards, _ = _cards(source, mistakes)
    _raise_first(mistakes)
    return cards


@functools.cache
def retired_cards() -> tuple[Card, ...]:
    """The cards of the first edition that have since been changed."""
    return read_cards(SHIPPED_CARDS.with_name(f"{FIRST_EDITION}.toml"))


def card_bytes(path: PathLike | None) -> bytes:
    """The content of a card file, for keeping a copy."""
    if str(path) == FIRST_EDITION:
        return writing.card_file(read_cards(path)).encode()
    return read_bytes(path or SHIPPED_CARDS, MAX_FILE_BYTES)


def read_decks(
    source: Source | None, cards: Sequence[Card], board: Board | str
) -> tuple[Deck, ...]:
    """Reads the decks for one board from a deck file, by default the shipped one."""
    wanted = board if isinstance(board, str) else board.name
    mistakes: list[str] = []
    decks = _decks(source, cards, [wanted], mistakes)
    _raise_first(mistakes)
    if not decks.get(wanted):
        place = label(source or SHIPPED_DECKS, "deck")
        raise InputError(f"{place}: has no deck for {wanted}, only for {' and '.join(decks)}")
    return tuple(decks[wanted])


def decks_by_board(path: PathLike, cards: Sequence[Card]) -> dict[str, tuple[Deck, ...]]:
    """Reads the decks of every board that a deck file has any for."""
    mistakes: list[str] = []
    decks = _decks(path, cards, list(BOARDS), mistakes)
    _raise_first(mistakes)
    return {board: tuple(decks[board]) for board in BOARDS if board in decks}


class Survey(NamedTuple):
    """Two files. Where there are mistakes, the cards and decks are what could be read."""

    cards: tuple[Card, ...]
    decks: dict[str, list[Deck]]  # by board
    mistakes: list[str]
    notes: list[str]  # on the cards and effects that these decks leave unused


def survey(cards_path: PathLike | None, decks_path: PathLike | None) -> Survey:
    """Finds every mistake in either file.

    An effect that can never act is one here, although it does no harm and `read_cards` takes it.
    """
    cards: tuple[Card, ...] = ()
    whole: Sequence[Card] = ()
    decks: dict[str, list[Deck]] = {}
    mistakes: list[str] = []
    source = SHIPPED_CARDS if cards_path is None else cards_path
    try:
        if str(source) == FIRST_EDITION:
            cards = read_cards(source)
        else:
            cards, whole = _cards(source, mistakes)
        decks = _decks(decks_path, cards, list(BOARDS), mistakes, source)
    except InputError as error:
        mistakes.append(str(error))
    # What is half read would mislead: a card with a mistake may be the one that another needs.
    notes = [] if mistakes else list(idle.in_decks(cards, decks))
    for card, number, reason in idle.alone(whole) if mistakes else idle.together(cards):
        place = f"{source}: card {card.name!r}, effects (number {number})"
        mistakes.append(f"{place}: can never act: {reason}")
    return Survey(cards, decks, mistakes, notes)


@functools.cache
def _shipped(first_edition: bool) -> tuple[Card, ...]:
    if not first_edition:
        return read_cards(SHIPPED_CARDS)
    retired = {card.name: card for card in retired_cards()}
    return tuple(retired.get(card.name, card) for card in read_cards())


def _raise_first(mistakes: list[str]) -> None:
    if len(mistakes) > 1:
        raise InputError(f"{mistakes[0]} (`plyzero yuxi check` lists {len(mistakes) - 1} more)")
    if mistakes:
        raise InputError(mistakes[0])


def _cards(source: Source, mistakes: list[str]) -> tuple[tuple[Card, ...], Sequence[Card]]:
    """Returns all the cards, and those whose fields have no mistake."""
    cards, whole, names = [], [], set()
    for entry in read_entries(source, "card", _CARD_FIELDS, MAX_CARDS, mistakes):
        if "@" in entry.name:
            entry.complain("name", "may not hold '@', which ends the name in a move")
        if entry.name and name_key(entry.name) in names:
            entry.complain("name", "an earlier card has this name")
        names.add(name_key(entry.name))
        before = len(mistakes)
        cards.append(_card(entry))
        whole += cards[-1:] if len(mistakes) == before else []
    return tuple(cards), whole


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
    trigger = effect.trigger
    rules = {
        "a spell's only trigger is play": not is_unit and trigger is not Trigger.PLAY,
        f"a spell cannot {verb}": not is_unit and takes,
        "a spell has no money to count": not is_unit and effect.counts_money,
        f"a death effect cannot {verb}": is_unit and takes and trigger is Trigger.DEATH,
        "timer needs the card to have a period": (
            trigger is Trigger.TIMER and numbers.get("period") == 0
        ),
        "charged needs the card to have a threshold": (
            trigger is Trigger.CHARGED and numbers.get("threshold") == 0
        ),
    }
    return [rule for rule, broken in rules.items() if broken]


def _decks(
    path: Source | None,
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
