"""Yuxi: click a card, and then a cell, or a card of the deck to exchange it for."""

import dataclasses
import itertools
import json
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import jax
import numpy as np

from envs_jax.yuxi import Yuxi, files, notation, render, snapshot
from envs_jax.yuxi.cards import Card, Deck, Weather
from envs_jax.yuxi.state import EXCHANGE_DEPTH, Cells, YuxiState
from envs_jax.yuxi.tables import NO_CARD
from envs_jax.yuxi.text import describe
from plyzero.serve.database import Database, StoredGame
from plyzero.serve.messages import NewGame
from plyzero.serve.pages import MoveClicks, Page, Rules, Scene, Section, Setting, Tile, UserFiles

RECORD_VERSION = 2
_COUNTERS = ("armor", "money", "cd", "charge", "rest")


class YuxiPage(Page[Yuxi, YuxiState]):
    title, sides = "Yuxi", ("First", "Second")
    hint = "Click a card, and then a cell. A turn has one main play and two quick ones."
    players = ("online", "uct", "greedy", "random")

    def __init__(self, given: UserFiles) -> None:
        cards = files.read_cards(given.cards)
        deck_file = Path(given.decks or files.SHIPPED_DECKS).expanduser()
        by_board = files.decks_by_board(deck_file, cards)
        self.boards = {board: _settings(decks) for board, decks in by_board.items()}
        self._files = {"cards": files.card_bytes(given.cards), "decks": deck_file.read_bytes()}

    def rules(self, choice: NewGame, database: Database) -> Rules:
        kept = {name: database.keep_file(content) for name, content in self._files.items()}
        die, exchange = choice.settings["die"], choice.settings["exchange"] == "on"
        return {"board": choice.board, "die": die, "exchange": exchange, **kept}

    def variant(self, rules: Rules) -> str:
        exchange = ", exchange" if rules["exchange"] else ""
        return f"die: {rules['die']}{exchange}, cards {rules['cards'][:6]}"

    def make(self, rules: Rules, database: Database) -> Yuxi:
        with tempfile.TemporaryDirectory() as folder:
            paths = {name: Path(folder, f"{name}.toml") for name in ("cards", "decks")}
            for name, path in paths.items():
                path.write_bytes(database.read_file(rules[name]))
            options: Rules = {**rules, **paths}
            return Yuxi(**options)

    def start(self, env: Yuxi, choice: NewGame, seed: int) -> str:
        rng, names = np.random.default_rng(seed), [deck.name for deck in env.decks]
        decks = rng.integers(len(names), size=2, dtype=np.int32)
        if chosen := choice.settings["deck"]:
            decks[choice.side] = names.index(chosen)
        deals = (_deal(env, decks, int(rng.integers(2**31))) for _ in itertools.count())
        return env.dump(next(deal for deal in deals if deal.starter == 0))

    def scene(self, env: Yuxi, state: YuxiState, seat: int, revealed: bool) -> Scene:
        hands, decks = (
            [[env.cards[card] for card in pile if card != NO_CARD] for pile in piles]
            for piles in (state.hands, state.decks)
        )
        scores, enemy = _scores(env, state).tolist(), 1 - seat
        cells = notation.cells_by_name(env.board, state)
        board = [_cell(env, name, cell, seat) for name, cell in cells.items()]
        hand = [_card(card, f"hand {card.name}", "own") for card in hands[seat]]
        sections = [
            Section(render.summary(state, scores, enemy, "The agent")),
            Section("", board, env.board.columns),
            Section(
                render.summary(state, scores, seat, "You"),
                [*hand, Tile("end", "End turn", style="button")],
            ),
        ]
        if env.rules.exchange:
            top = enumerate(decks[seat][:EXCHANGE_DEPTH], 1)
            heading = "The top of your deck. As a turn begins, you may swap a hand card for one."
            sections.append(Section(heading, [_card(card, f"deck {n}", "") for n, card in top]))
        if revealed:
            theirs = [_card(card, None, "enemy") for card in hands[enemy]]
            heading = f"The agent's hand, from {env.decks[state.deck_numbers[enemy]].name}"
            sections.append(Section(heading, theirs))
        graves = [[env.cards[card] for card in grave] for grave in snapshot.graves(state)]
        mover = "You have" if state.current_player == seat else "The agent has"
        notes = [
            render.status(env.rules, state, mover),
            _pile(f"Your deck, {env.decks[state.deck_numbers[seat]].name}", decks[seat]),
            _pile("Your grave", graves[seat]),
            _pile("The agent's grave", graves[enemy]),
        ]
        return Scene(sections=sections, notes=notes)

    def clicks(self, state: YuxiState, moves: Iterable[str]) -> list[MoveClicks]:
        return [_clicks(move) for move in moves]

    def record(self, env: Yuxi, game: StoredGame, names: Sequence[str]) -> tuple[str, str]:
        options = env.options()
        if not game.over:  # Without its start, a record cannot be replayed.
            del options["cards"], options["decks"]
        content = {
            "format": "plyzero-yuxi-record",
            "format_version": RECORD_VERSION,
            "game": f"yuxi-{env.board.name}",
            "players": names,
            "start": json.loads(game.start) if game.over else None,
            "moves": game.moves,
            "first_player_score": None if game.score is None else abs(game.seat - game.score),
            "env": options,
        }
        return "json", json.dumps(content, indent=1, ensure_ascii=False)

    def is_secret(self, move: str) -> bool:
        return move != "end" and "@" not in move


def _settings(decks: Sequence[Deck]) -> dict[str, Setting]:
    holders = {"first": "The first player", "second": "The second player", "none": "Nobody"}
    return {
        "deck": Setting("Your deck", {"": "A random one"} | {d.name: d.name for d in decks}),
        "die": Setting("Who adds the die", holders),
        "exchange": Setting("Exchange", {"off": "Off", "on": "On"}),
    }


def _clicks(move: str) -> MoveClicks:
    if move == "end":
        return MoveClicks(move, ["end"])
    if "@" in move:
        card, _, cell = move.rpartition("@")
        return MoveClicks(move, [f"hand {card}", cell])
    card, _, depth = move.removeprefix("swap ").rpartition(" ")
    return MoveClicks(move, [f"hand {card}", f"deck {depth}"], "swap")


def _card(card: Card, spot: str | None, style: str) -> Tile:
    label = ", ".join(word.name.lower() for word in (card.kind, *card.titles))
    return Tile(spot, card.name, f"{card.points}" * card.is_unit, label, describe(card), style)


def _cell(env: Yuxi, name: str, cell: Cells, seat: int) -> Tile:
    weather = [Weather(int(cell.weather)).name.lower()] if cell.weather else []
    if not cell.occupied:
        return Tile(name, label=", ".join([name, *weather]), style=" ".join(["cell", *weather]))
    style = " ".join(["cell", "own" if cell.camp == seat else "enemy", *weather])
    tile = _card(env.cards[cell.card], name, style)
    counters = [f"{key} {getattr(cell, key)}" for key in _COUNTERS if getattr(cell, key)]
    label, text = ", ".join([name, *weather, *counters]), f"{tile.label.capitalize()}. {tile.text}"
    return dataclasses.replace(tile, corner=str(cell.points), label=label, text=text)


def _pile(label: str, cards: Sequence[Card]) -> str:
    """In the order of the alphabet, which says nothing about that of a deck."""
    counts = sorted(Counter(card.name for card in cards).items())
    names = [name + f" ×{count}" * (count > 1) for name, count in counts]
    return f"{label}: {', '.join(names) or 'empty'}."


@jax.jit
def _deal(env: Yuxi, decks: jax.Array, seed: int) -> YuxiState:
    return env.init_with_decks(decks, jax.random.key(seed))


@jax.jit
def _scores(env: Yuxi, state: YuxiState) -> jax.Array:
    return env.scores(state)
