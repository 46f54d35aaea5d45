"""Yuxi: click a card, and then a cell, or a card of the deck to exchange it for."""

import dataclasses
import itertools
import json
import tempfile
from collections.abc import Sequence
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
from plyzero.serve.pages import Page, Rules, Setting, UserFiles, Viewer
from plyzero.serve.positions import Position
from plyzero.serve.scenes import Grid, Guide, MoveClicks, Scene, Section, Standing, Tile

RECORD_VERSION = 2
_COUNTERS = ("armor", "money", "cd", "charge", "rest")
_FILLS = ("", "#d3d7dc", "#f5e07a", "#c4e8f7", "#d9b48f")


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

    def guide(self, env: Yuxi) -> Guide:
        terms = {card.name: describe(card) for card in env.cards}
        return Guide("Have the higher score when the game ends.", terms=terms)

    def scene(self, position: Position[Yuxi, YuxiState], viewer: Viewer) -> Scene:
        env, state, seat, enemy = position.env, position.state, viewer.seat, 1 - viewer.seat
        hands, decks = (
            [[env.cards[card] for card in pile if card != NO_CARD] for pile in piles]
            for piles in (state.hands, state.decks)
        )
        cells = notation.cells_by_name(env.board, state)
        held = [Section("Your hand", [_card(c, f"hand {c.name}", seat) for c in hands[seat]])]
        if env.rules.exchange:
            top = enumerate(decks[seat][:EXCHANGE_DEPTH], 1)
            held.append(Section("Top of deck", [_card(card, f"deck {n}", None) for n, card in top]))
        graves = [[env.cards[card] for card in grave] for grave in snapshot.graves(state)]
        piles = [
            _pile(f"Your deck, {env.decks[state.deck_numbers[seat]].name}", decks[seat]),
            _pile("Your grave", graves[seat]),
            _pile("The agent's grave", graves[enemy]),
        ]
        if viewer.revealed:
            heading = f"The agent's hand, from {env.decks[state.deck_numbers[enemy]].name}"
            piles.append(Section(heading, [_card(card, None, enemy) for card in hands[enemy]]))
        mover = "You have" if state.current_player == seat else "The agent has"
        return Scene(
            Grid([_cell(env, name, cell) for name, cell in cells.items()], env.board.columns),
            progress=render.status(env.rules, state, mover),
            standings=[
                Standing(str(score), f"{len(hand)} in hand, {len(deck)} in deck")
                for score, hand, deck in zip(
                    _scores(env, state).tolist(), hands, decks, strict=True
                )
            ],
            hands=held,
            piles=piles,
            buttons={"end": "End turn"},
        )

    def clicks(self, position: Position[Yuxi, YuxiState], viewer: Viewer) -> list[MoveClicks]:
        return [_clicks(move) for move in position.legal]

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


def _card(card: Card, spot: str | None, owner: int | None) -> Tile:
    label = ", ".join(word.name.lower() for word in (card.kind, *card.titles))
    return Tile(spot, card.name, f"{card.points}" * card.is_unit, label, describe(card), (), owner)


def _cell(env: Yuxi, name: str, cell: Cells) -> Tile:
    badges = [Weather(int(cell.weather)).name.lower()] if cell.weather else []
    if not cell.occupied:
        return Tile(name, label=name, badges=badges, fill=_FILLS[cell.weather])
    badges += [f"{key} {getattr(cell, key)}" for key in _COUNTERS if getattr(cell, key)]
    tile = _card(env.cards[cell.card], name, int(cell.camp))
    return dataclasses.replace(
        tile, corner=str(cell.points), badges=badges, fill=_FILLS[cell.weather]
    )


def _pile(heading: str, cards: Sequence[Card]) -> Section:
    """In the order of the alphabet, which says nothing about that of a deck."""
    return Section(heading, [_card(c, None, None) for c in sorted(cards, key=lambda c: c.name)])


@jax.jit
def _deal(env: Yuxi, decks: jax.Array, seed: int) -> YuxiState:
    return env.init_with_decks(decks, jax.random.key(seed))


@jax.jit
def _scores(env: Yuxi, state: YuxiState) -> jax.Array:
    return env.scores(state)
