"""Cards and decks as the tables and the text of their files. `files` reads both back exactly."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any

from envs_jax.yuxi.cards import (
    Aim,
    Card,
    Condition,
    Deck,
    Effect,
    Multiplier,
    Operation,
    Pick,
    Side,
    name_key,
)
from envs_jax.yuxi.entries import FORMAT_VERSION

Fields = dict[str, Any]


def card_fields(card: Card) -> Fields:
    """One `[[card]]`, without the fields that are empty."""
    fields = {
        "name": card.name,
        "kind": _words(card.kind),
        "rarity": _words(card.rarity),
        "titles": _words(*card.titles),
        "traits": _words(*card.traits),
        **{name: getattr(card, name) for name in ("points", "armor", "period", "threshold")},
        "aim": None if card.aim is Aim.EMPTY else _words(card.aim),
        "effects": [_phrase(effect) for effect in card.effects],
    }
    return {name: value for name, value in fields.items() if value}


def deck_fields(deck: Deck, board: str, cards: Sequence[Card]) -> Fields:
    """One `[[deck]]`."""
    names = {name_key(card.name) for card in cards}
    items = []
    for name, count in Counter(cards[number].name for number in deck.cards).items():
        counted = f"{count} {name}"  # This may be the name of another card.
        items += [name] * count if count == 1 or name_key(counted) in names else [counted]
    return {"name": deck.name, "board": board, "cards": items}


def card_file(cards: Iterable[Card]) -> str:
    return toml("card", map(card_fields, cards))


def deck_file(decks: Mapping[str, Sequence[Deck]], cards: Sequence[Card]) -> str:
    """Writes the decks of each board as a deck file."""
    return toml("deck", (deck_fields(d, board, cards) for board in decks for d in decks[board]))


def toml(noun: str, entries: Iterable[Fields]) -> str:
    """Writes one `[[noun]]` for each entry."""
    lines = [f"version = {FORMAT_VERSION}"]
    for fields in entries:
        lines += ["", f"[[{noun}]]"]
        # JSON's numbers, strings and lists are TOML's too.
        lines += [f"{name} = {json.dumps(v, ensure_ascii=False)}" for name, v in fields.items()]
    return "\n".join([*lines, ""])


def _phrase(effect: Effect) -> str:
    condition = {
        Condition.ALWAYS: "",
        Condition.WEATHER: _words("if", effect.condition_weather),
        Condition.ALLIES: _words("if", effect.condition_count, effect.condition_title, "allies"),
        Condition.ENEMIES: _words("if", effect.condition_count, "enemies"),
        Condition.MONEY: _words("if", effect.condition_count, "money"),
        Condition.BEHIND: "if behind",
    }[effect.condition]
    side = None if effect.side is Side.ANY else effect.side
    pick = None if effect.pick is Pick.ALL else effect.pick
    target = _words(effect.area, side, effect.title, pick) + ","
    action = _words(effect.operation, effect.amount)
    if effect.operation is Operation.WEATHER:
        action = _words(effect.weather)
    if effect.multiplier is not Multiplier.ONE:
        action += f" per {_words(effect.multiplier_title) or 'money'}"
    head = _words(effect.trigger, condition) + ":"
    return _words(head, None if effect.operation is Operation.DRAW else target, action)


def _words(*parts: object) -> str:
    words = (part.name.lower() if isinstance(part, IntEnum) else part for part in parts)
    return " ".join(str(word) for word in words if word)
