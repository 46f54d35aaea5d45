"""Yuxi: click a card, and then a cell, or a card of the deck to exchange it for."""

import itertools
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import jax
import numpy as np

from envs_jax.yuxi import Yuxi, files, notation, rules
from envs_jax.yuxi.cards import Deck
from envs_jax.yuxi.state import DIE_FACES, YuxiState
from envs_jax.yuxi.tables import NO_CARD
from plyzero.serve.database import Database, StoredGame
from plyzero.serve.messages import NewGame
from plyzero.serve.pages import BASELINES, Page, Rules, Setting, UserFiles, Viewer
from plyzero.serve.scenes import Ending, Guide, Mark, MoveClicks, Preview, Scene
from plyzero.yuxi import guide, narration, scene
from plyzero.yuxi.reader import RECORD_VERSION
from plyzero.yuxi.scene import YuxiPosition


class YuxiPage(Page[Yuxi, YuxiState]):
    title, sides = "Yuxi", ("First", "Second")
    summary = "A card game on a shared board, with hidden hands: the higher score wins."
    hint = "Click a card, and then a cell. A turn has one main play and two quick ones."
    players = {"online": "The shipped network's first choice, with no look ahead."} | BASELINES

    def __init__(self, given: UserFiles) -> None:
        cards = files.read_cards(given.cards)
        deck_file = Path(given.decks or files.SHIPPED_DECKS).expanduser()
        by_board = files.decks_by_board(deck_file, cards)
        self.boards = {board: _settings(decks) for board, decks in by_board.items()}
        self._files = {"cards": files.card_bytes(given.cards), "decks": deck_file.read_bytes()}
        own = {"Cards": given.cards, "Decks": given.decks}
        self.loaded = [f"{what} from {Path(path).name}" for what, path in own.items() if path]

    def rules(self, choice: NewGame, database: Database) -> Rules:
        kept = {name: database.keep_file(content) for name, content in self._files.items()}
        die, exchange = choice.settings["die"], choice.settings["exchange"] == "on"
        return {"board": choice.board, "die": die, "exchange": exchange, **kept}

    def variant(self, rules: Rules) -> str:
        exchange = ", exchange" if rules["exchange"] else ""
        return f"die: {rules['die']}{exchange}"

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

    def preview(self, env: Yuxi, choice: NewGame) -> Preview:
        chosen = [deck for deck in env.decks if deck.name == choice.settings["deck"]]
        drawn = "The agent's deck is" if chosen else "Both decks are"
        size = f"A deck holds {env.board.deck_size} cards."
        return Preview(
            [f"{size} {drawn} drawn at random from the {len(env.decks)} on offer."],
            sections=[scene.pile(deck.name, [env.cards[c] for c in deck.cards]) for deck in chosen],
        )

    def guide(self, env: Yuxi) -> Guide:
        return guide.guide(env)

    def scene(self, position: YuxiPosition, viewer: Viewer) -> Scene:
        return scene.scene(position, viewer)

    def clicks(self, position: YuxiPosition, viewer: Viewer) -> list[MoveClicks]:
        return position.remembered("clicks", lambda: [_clicks(position, m) for m in position.legal])

    def marks(self, position: YuxiPosition, move: str) -> list[Mark]:
        cell = notation.parse_move(move).cell
        return [Mark(cell)] if cell else []

    def notation(self, position: YuxiPosition, move: str, viewer: Viewer) -> str:
        if self.is_secret(move) and position.mover != viewer.seat and not viewer.revealed:
            return "Swap"
        return position.env.move_name(position.state, move)

    def number(self, position: YuxiPosition) -> int:
        return int(position.state.turn) // 2 + 1

    def story(self, before: YuxiPosition, after: YuxiPosition, viewer: Viewer) -> str:
        return narration.tell(before.env, before.state, after.move, viewer.seat)

    def ending(self, position: YuxiPosition, viewer: Viewer) -> Ending:
        state, sums, totals = position.state, [], []
        for player in 0, 1:
            parts = scene.score_parts(position, player)
            parts["on the die"] = int(state.die_roll) * scene.holds_die(state, player)
            terms = [f"{number} {what}" for what, number in parts.items() if number]
            totals.append(sum(parts.values()))
            total = f" = {totals[-1]}" if len(terms) > 1 else ""
            sums.append(f"{' + '.join(terms) or 0}{total}")
        cause = rules.cause_of_ending(position.env.rules, state)
        own, other = totals[viewer.seat], totals[1 - viewer.seat]
        return Ending(f"{cause}. You scored {own}, and the agent {other}.", sums)

    def record(self, end: YuxiPosition, game: StoredGame, names: Sequence[str]) -> tuple[str, str]:
        content = {
            "format": "plyzero-yuxi-record",
            "format_version": RECORD_VERSION,
            "game": f"yuxi-{end.env.board.name}",
            "players": names,
            "start": json.loads(game.start),
            "moves": game.moves,
            "began": game.began,
            "resigned": game.seat if game.resigned else None,
            "first_player_score": None if game.score is None else abs(game.seat - game.score),
            "env": end.env.options(),
        }
        return "json", json.dumps(content, indent=1, ensure_ascii=False)

    def is_secret(self, move: str) -> bool:
        return bool(notation.parse_move(move).depth)


def _settings(decks: Sequence[Deck]) -> dict[str, Setting]:
    holders = {"first": "The first player", "second": "The second player", "none": "Nobody"}
    return {
        "deck": Setting("Your deck", {"": "A random one"} | {d.name: d.name for d in decks}),
        "die": Setting("Who adds the die", holders, guide.DIE),
        "exchange": Setting("Exchange", {"off": "Off", "on": "On"}, guide.EXCHANGE),
    }


def _clicks(position: YuxiPosition, move: str) -> MoveClicks:
    card, cell, depth = notation.parse_move(move)
    if depth:
        return MoveClicks(move, [f"hand {card}", f"deck {depth}"], "swap")
    if not card:
        return MoveClicks(move, ["end"], warning=_warning(position))
    env, state = position.env, position.state
    number = [held.name for held in env.cards].index(card)
    note, about = narration.foretell(env, state, number, notation.cell_names(env.board).index(cell))
    if env.cards[number].is_unit and np.sum(state.units == NO_CARD) == 1:
        about += " This is the last empty cell. The game ends if a turn ends on a full board."
    return MoveClicks(move, [f"hand {card}", cell], note, about.strip())


def _warning(position: YuxiPosition) -> str:
    """What to know before ending a turn. The scores are those after its last effects."""
    after, mover = position.after("end"), position.mover
    passes = bool(after.state.last_turn_passed)
    if not after.state.terminated and not passes:
        return ""
    own, other = (
        f"{scene.score(after, player)}"
        + f" + the die (1 to {DIE_FACES})" * scene.holds_die(after.state, player)
        for player in (mover, 1 - mover)
    )
    standing = f"After this turn you have {own}, and the agent {other}."
    if not after.state.terminated:
        return f"You have played no card. If the agent passes too, the game ends. {standing}"
    if np.all(after.state.units != NO_CARD):
        cause = "The board is full"
    elif rules.ends_regardless(position.env.rules, after.state, passes=False):
        cause = f"Round {position.env.board.round_limit} is the last"
    else:
        cause = "The agent has just passed"
    return f"{cause}, so {'passing' if passes else 'ending the turn'} ends the game. {standing}"


@jax.jit
def _deal(env: Yuxi, decks: jax.Array, seed: int) -> YuxiState:
    return env.init_with_decks(decks, jax.random.key(seed))
