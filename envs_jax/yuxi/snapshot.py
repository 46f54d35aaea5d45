"""Positions as JSON that a person can read and edit."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from envs_jax.inputs import InputError, suggest
from envs_jax.yuxi.cards import MAX_COUNTER, MAX_POINTS, Card, Deck, Trait, Weather, name_key
from envs_jax.yuxi.files import retired_cards
from envs_jax.yuxi.notation import cell_names, cells_by_name
from envs_jax.yuxi.rules import Rules, die_sign, positions
from envs_jax.yuxi.state import (
    DIE_FACES,
    HAND_LIMIT,
    NO_DECK,
    NO_SLOT,
    QUICK_PLAYS,
    Cells,
    YuxiState,
    card_limit,
)
from envs_jax.yuxi.tables import NO_CARD, Tables

#: Version 2 has the same fields. It says that the cards are not those of the first edition.
VERSION = 2
#: A full 6x4 snapshot takes about 6,000 characters.
MAX_LENGTH = 2**20

_UNIT_FIELDS = Cells._fields[:-1]
_FIELDS = (
    *("version", "board", "starter", "current_player", "round", "main_played", "quick_played"),
    *("may_swap", "last_turn_passed", "chosen", "units", "weather", "hands", "decks", "graves"),
    *("deck_names", "terminated", "die_roll", "rewards"),
)


def graves(state: YuxiState) -> list[list[int]]:
    """Lists each player's grave, by ascending card id."""
    units, camps = np.asarray(state.units), np.asarray(state.attributes)[0]
    return [
        sorted((Counter(_cards(played)) - Counter(_cards(units[camps == player]))).elements())
        for player, played in enumerate(np.asarray(state.played))
    ]


def dump(rules: Rules, cards: Sequence[Card], decks: Sequence[Deck], state: YuxiState) -> str:
    """Writes a snapshot, with one line for each unit and each list of cards."""
    state = jax.device_get(state)
    cells = cells_by_name(rules.board, state)

    def names(lists: Iterable[Any]) -> list[list[str]]:
        return [[cards[card].name for card in _cards(pile)] for pile in lists]

    hands, mover = names(state.hands), int(state.current_player)
    data = {
        "version": VERSION if holds_mended_cards(cards, state) else 1,
        "board": rules.board.name,
        "starter": int(state.starter),
        "current_player": mover,
        "round": int(state.turn) // 2 + 1,
        "main_played": bool(state.main_played),
        "quick_played": int(state.quick_played),
        "may_swap": bool(state.may_swap),
        "last_turn_passed": bool(state.last_turn_passed),
        "chosen": None if state.chosen == NO_SLOT else hands[mover][state.chosen],
        "units": {
            name: dict(zip(_UNIT_FIELDS, (cards[int(cell.card)].name, *cell[1:-1]), strict=True))
            for name, cell in cells.items()
            if cell.occupied
        },
        "weather": {
            name: Weather(int(c.weather)).name.lower() for name, c in cells.items() if c.weather
        },
        "hands": hands,
        "decks": names(state.decks),
        "graves": names(graves(state)),
        "deck_names": [None if n == NO_DECK else decks[n].name for n in state.deck_numbers],
        "terminated": bool(state.terminated),
        "die_roll": int(state.die_roll),
        "rewards": (state.rewards + 0.0).tolist(),
    }
    return "{\n" + ",\n".join(f'  "{key}": {_layout(key, data[key])}' for key in data) + "\n}\n"


def holds_mended_cards(cards: Sequence[Card], state: YuxiState) -> bool:
    """Whether any card of the position differs from its namesake in the first edition."""
    retired = {card.name: card for card in retired_cards()}
    held = (cards[n] for n in _cards(np.hstack([state.hands, state.decks, state.played]).ravel()))
    return any(retired.get(card.name, card) != card for card in held)


def _cards(pile: Any) -> list[int]:
    return [int(card) for card in pile if card != NO_CARD]


def _layout(key: str, value: Any) -> str:
    def line(item: object) -> str:
        return json.dumps(item, ensure_ascii=False)

    if key == "units" and value:
        return "{\n" + ",\n".join(f'    "{c}": {line(u)}' for c, u in value.items()) + "\n  }"
    if key in ("hands", "decks", "graves"):
        return "[\n" + ",\n".join(f"    {line(pile)}" for pile in value) + "\n  ]"
    return line(value)


def load(
    rules: Rules, cards: Sequence[Card], decks: Sequence[Deck], tables: Tables, data: dict[str, Any]
) -> YuxiState:
    """Reads a parsed snapshot. Fields that are left out are as at the start of a game, or empty."""
    board = rules.board
    if name_key(str(data.get("board", board.name))) != board.name:
        raise _mistake("board", f"is {data['board']!r}, but this game is on {board.name}")
    reader = _Reader(cards, cell_names(board))
    cells, limit = reader.cells(data), card_limit(board)
    hands, piles, dead = (reader.piles(data, key) for key in ("hands", "decks", "graves"))
    played = [dead[p] + _cards(cells.card[cells.camp == p]) for p in range(2)]
    for player in range(2):
        if (held := len(hands[player])) > HAND_LIMIT:
            raise _mistake(f"hands[{player}]", f"has {held} cards; the limit is {HAND_LIMIT}")
        if (owned := held + len(piles[player]) + len(played[player])) > limit:
            where = "in hand, deck, grave and on the board"
            raise _mistake(f"player {player}", f"has {owned} cards {where}; the limit is {limit}")
        hands[player].sort()

    starter = _number(data, "starter", 0, 0, 1)
    mover = _number(data, "current_player", starter, 0, 1)
    main_played = _flag(data, "main_played", False)
    quick_played = _number(data, "quick_played", 0, 0, QUICK_PLAYS)
    terminated = _flag(data, "terminated", False)
    chosen = NO_SLOT
    if data.get("chosen") is not None:
        if (card := reader.card(data["chosen"], "chosen")) not in hands[mover]:
            raise _mistake("chosen", f"{cards[card].name!r} is not in player {mover}'s hand")
        chosen = hands[mover].index(card)
    turn_is_fresh = not (main_played or quick_played or terminated) and chosen == NO_SLOT
    can_swap = rules.exchange and turn_is_fresh and bool(hands[mover] and piles[mover])

    state = YuxiState(
        current_player=jnp.int32(mover),
        terminated=jnp.bool_(terminated),
        rewards=jnp.asarray(_rewards(data, terminated)),
        units=jnp.asarray(cells.card.astype(np.int16)),
        attributes=jnp.asarray(np.array(cells[1:], np.int8)),
        hands=_padded(hands, HAND_LIMIT),
        decks=_padded(piles, limit),
        played=_padded(map(sorted, played), limit),
        deck_numbers=jnp.asarray(_deck_numbers(data, decks)),
        starter=jnp.int32(starter),
        turn=jnp.int32(
            2 * _number(data, "round", 1, 1, board.round_limit) - 1 - (mover == starter)
        ),
        chosen=jnp.int32(chosen),
        main_played=jnp.bool_(main_played),
        quick_played=jnp.int32(quick_played),
        may_swap=jnp.bool_(_flag(data, "may_swap", True) and can_swap),
        last_turn_passed=jnp.bool_(_flag(data, "last_turn_passed", False)),
        die_sign=die_sign(rules.die, starter),
        die_roll=jnp.int32(_number(data, "die_roll", 0, 0, DIE_FACES if terminated else 0)),
    )
    if chosen != NO_SLOT and not jax.jit(positions)(tables, state, hands[mover][chosen]):
        raise _mistake("chosen", f"{data['chosen']!r} has no legal position")
    return state


class _Reader:
    """Turns the names in a snapshot into card ids and cells."""

    def __init__(self, cards: Sequence[Card], cells: list[str]) -> None:
        self._cards, self._cells = cards, cells
        self._ids = {name_key(card.name): number for number, card in enumerate(cards)}

    def card(self, name: object, place: str) -> int:
        if not isinstance(name, str):
            raise _mistake(place, f"needs a card's name, not {_shown(name)}")
        if name_key(name) not in self._ids:
            hint = suggest(name, (card.name for card in self._cards))
            raise _mistake(place, f"unknown card {_shown(name)}; {hint}")
        return self._ids[name_key(name)]

    def piles(self, data: dict[str, Any], key: str) -> list[list[int]]:
        lists = data.get(key, [[], []])
        if not (_is_pair(lists) and all(isinstance(names, list) for names in lists)):
            raise _mistake(key, "must be two lists of card names, one for each player")
        return [[self.card(n, f"{key}[{p}]") for n in names] for p, names in enumerate(lists)]

    def cells(self, data: dict[str, Any]) -> Cells:
        values = np.zeros((len(Cells._fields), len(self._cells)), np.int32)
        cells = Cells(*values)
        cells.card[:] = NO_CARD
        for name, unit in _record(data.get("units", {}), "units", self._cells).items():
            values[:-1, self._cells.index(name)] = self._unit(unit, f"units.{name}")
        weathers = [weather.name.lower() for weather in Weather]
        for name, word in _record(data.get("weather", {}), "weather", self._cells).items():
            if (key := name_key(str(word))) not in weathers:
                hint = suggest(key, weathers)
                raise _mistake(f"weather.{name}", f"unknown weather {_shown(word)}; {hint}")
            cells.weather[self._cells.index(name)] = weathers.index(key)
        return cells

    def _unit(self, value: object, place: str) -> list[int]:
        unit = _record(value, place, _UNIT_FIELDS)
        if "card" not in unit or "camp" not in unit:
            raise _mistake(place, "needs a card and a camp")
        number = self.card(unit["card"], place)
        card = self._cards[number]
        if not card.is_unit:
            raise _mistake(place, f"{card.name!r} is a spell, which cannot stand in a cell")
        ranges = {  # default, least, most
            "camp": (0, 0, 1),
            "points": (card.points, 1, MAX_POINTS),
            "armor": (card.armor, int(Trait.BRITTLE in card.traits), MAX_COUNTER),
            "cd": (card.period, 1, MAX_COUNTER) if card.period else (0, 0, 0),
        }
        return [number] + [
            _number(unit, field, *ranges.get(field, (0, 0, MAX_COUNTER)), within=f"{place}.")
            for field in _UNIT_FIELDS[1:]
        ]


def _mistake(place: str, problem: str) -> InputError:
    return InputError(f"Yuxi snapshot: {place}: {problem}")


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)[:60]


def parse(text: str) -> dict[str, Any]:
    """Returns the fields of a snapshot whose version is known."""
    if len(text) > MAX_LENGTH:
        raise _mistake("text", f"is longer than the limit of {MAX_LENGTH:,} characters")
    try:
        data = json.loads(
            text.removeprefix("\ufeff"), object_pairs_hook=_without_repeats, parse_int=_integer
        )
    except json.JSONDecodeError as error:
        raise _mistake(f"line {error.lineno}", f"not JSON: {error.msg}") from None
    except RecursionError:
        raise _mistake("text", "is nested too deeply") from None
    data = _record(data, "text", _FIELDS)
    if data.get("version", VERSION) not in (1, VERSION):
        raise _mistake("version", f"is {data['version']!r}, but only 1 and {VERSION} can be read")
    return dict(data)


def _integer(digits: str) -> int:
    if len(digits) > 9:
        raise _mistake(f"{digits[:9]}...", "is too large a number")
    return int(digits)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, times in Counter(name_key(key) for key, _ in pairs).items():
        if times > 1:
            raise _mistake(_shown(key), "is given twice")
    return {name_key(key): value for key, value in pairs}


def _record(value: object, place: str, keys: Sequence[str]) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _mistake(place, f"must be a JSON object, not {_shown(value)}")
    for key in value:
        if key not in keys:
            raise _mistake(place, f"unknown key {_shown(key)}; {suggest(key, keys)}")
    return value


def _number(
    data: dict[str, Any], key: str, default: int, least: int, most: int, within: str = ""
) -> int:
    value = data.get(key, default)
    if isinstance(value, bool) or value not in range(least, most + 1):
        wanted = f"a whole number from {least} to {most}" if least < most else f"{least} here"
        raise _mistake(within + key, f"must be {wanted}, not {_shown(value)}")
    return int(value)


def _flag(data: dict[str, Any], key: str, default: bool) -> bool:
    if not isinstance(value := data.get(key, default), bool):
        raise _mistake(key, f"must be true or false, not {_shown(value)}")
    return value


def _is_pair(value: object) -> bool:
    return isinstance(value, list) and len(value) == 2


def _rewards(data: dict[str, Any], terminated: bool) -> np.ndarray:
    pair = data.get("rewards", [0, 0])
    is_numeric = _is_pair(pair) and all(isinstance(reward, int | float) for reward in pair)
    if not (is_numeric and pair[0] == -pair[1] and abs(pair[0]) <= terminated):
        raise _mistake("rewards", "must be two opposite numbers from -1 to 1, and 0 until the end")
    return np.array(pair, np.float32)


def _deck_numbers(data: dict[str, Any], decks: Sequence[Deck]) -> np.ndarray:
    """A deck's name is only a label, so a snapshot outlives the deck file it was dealt from."""
    names = data.get("deck_names", [None, None])
    if not (_is_pair(names) and all(isinstance(name, str | None) for name in names)):
        raise _mistake("deck_names", "must hold a name or null for each player")
    numbers = {name_key(deck.name): number for number, deck in enumerate(decks)}
    return np.array([numbers.get(name_key(name or ""), NO_DECK) for name in names], np.int32)


def _padded(lists: Iterable[list[int]], length: int) -> jax.Array:
    return jnp.asarray(np.array([[*p, *[NO_CARD] * (length - len(p))] for p in lists], np.int16))
