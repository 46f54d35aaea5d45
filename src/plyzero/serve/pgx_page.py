"""Pgx's games: Pgx's own picture made clickable, or cards where that would show every hand."""

import collections
from collections.abc import Sequence
from typing import Any

from envs_jax import Env, svg
from envs_jax.core import Origin
from envs_jax.pgx_adapter import PgxGame
from envs_jax.pgx_names import SPARROW_TILES
from plyzero.serve.messages import NewGame
from plyzero.serve.pages import Viewer
from plyzero.serve.pgx_boards import BOARDS
from plyzero.serve.plain_page import PlainPage
from plyzero.serve.positions import Position
from plyzero.serve.scenes import (
    Grid,
    Guide,
    Mark,
    MoveClicks,
    Picture,
    Preview,
    Scene,
    Section,
    Standing,
    Tile,
    Topic,
)

_CARDS = "Jack", "Queen", "King"


class PgxPage(PlainPage):
    """A part of a move's name is a spot on the picture if it can be, and otherwise a button."""

    env: PgxGame

    def __init__(self, env: PgxGame, named: Origin | None = None) -> None:
        self._name = env.family.removeprefix("pgx:")
        self._board = BOARDS[self._name]
        super().__init__(env, named)
        self.title, self.summary = self._board.title, self._board.goal
        self.hint = "Click a piece or a place on the board, or a button."
        stones = {"Black": "#222", "White": "#8a8578"}
        self.colours = [stones.get(s, c) for s, c in zip(self.sides, self.colours, strict=False)]

    def guide(self, env: Env) -> Guide:
        return Guide(self._board.goal, [Topic("Rules", [self._board.rules])])

    def preview(self, env: Env, choice: NewGame) -> Preview:
        return Preview() if env.has_hidden_state else super().preview(env, choice)

    def picture(self, state: Any, seat: int) -> Picture:
        labels = "".join(
            svg.text(words, x, y + 0.35 * size, size, fill="#555", font_family="sans-serif")
            for words, x, y, size in self._board.labels
        )
        drawn, close, rest = self.env.render(state, seat).rpartition("</svg>")
        return Picture(drawn + labels + close + rest, self._board.spots)

    def scene(self, position: Position, viewer: Viewer) -> Scene:
        if self._name == "sparrow_mahjong":
            return _sparrow(position.state.inner, viewer, self.sides)
        ways = self.clicks(position, viewer) if position.mover == viewer.seat else []
        spots = (spot for way in ways for spot in way.clicks if spot not in self._board.spots)
        buttons = {spot: spot.capitalize() for spot in spots}
        if self.env.has_hidden_state:
            return _poker(position.state.inner, viewer, buttons)
        board = self.picture(position.state, viewer.seat)
        return Scene(board, standings=self.standings(position, viewer), buttons=buttons)

    def clicks(self, position: Position, viewer: Viewer) -> list[MoveClicks]:
        paths = {move: self._spots(position, move) for move in position.legal}
        sharing = collections.Counter(path[:2] for path in paths.values())
        for move, path in paths.items():
            if sharing[path[:2]] == 1:  # There is nothing to choose, as when a piece must promote.
                paths[move] = path[:2]
            elif len(path) == 2:
                paths[move] = (*path, "do not promote")
        warnings = self.warnings(position)
        return [MoveClicks(m, path, warning=warnings.get(m, "")) for m, path in paths.items()]

    def marks(self, position: Position, move: str) -> Sequence[Mark]:
        spots = [spot for spot in self._spots(position, move) if spot in self._board.spots]
        return [Mark(spots[-1], spots[0] if len(spots) > 1 else None)] if spots else ()

    def _spots(self, position: Position, move: str) -> tuple[str, ...]:
        parts = self.env.move_parts(position.state, move)
        if self._name == "backgammon" and position.mover:  # White counts from the other end.
            return tuple(str(25 - int(part)) if part.isdigit() else part for part in parts)
        return parts


def _poker(fields: Any, viewer: Viewer, buttons: dict[str, str]) -> Scene:
    def card(label: str, index: int, seen: bool, owner: int | None) -> Tile:
        name = _CARDS[fields["_cards"][index]] if seen else "Face down"
        return Tile(
            None, name, name[0] if seen else "?", badges=[label], owner=owner, faded=not seen
        )

    seat, other = viewer.seat, 1 - viewer.seat
    cards = [card("yours", seat, True, seat), card("theirs", other, viewer.revealed, other)]
    if "_round" in fields:
        cards.insert(1, card("shared", 2, fields["_round"] > 0, None))
    chips = fields["_chips"] if "_chips" in fields else fields["_pot"] + 1
    standings = [Standing(str(count), "chips in the pot") for count in chips]
    return Scene(Grid(cards, len(cards)), standings=standings, buttons=buttons)


def _sparrow(fields: Any, viewer: Viewer, sides: Sequence[str]) -> Scene:
    def tile(kind: int, red: bool, owner: int, spot: str | None = None) -> Tile:
        if kind < 0:
            return Tile(None)
        return Tile(spot, SPARROW_TILES[kind], owner=owner, fill="#fbd5cf" if red else "")

    def hand(player: int) -> list[Tile]:
        counts, reds = fields["_hands"][player], fields["_n_red_in_hands"][player]
        return [
            tile(kind, copy < reds[kind], player, name if player == viewer.seat else None)
            for kind, name in enumerate(SPARROW_TILES)
            for copy in range(counts[kind])
        ]

    rivers = zip(fields["_rivers"], fields["_is_red_in_river"], strict=True)
    discards = [tile(k, r, p) for p, pair in enumerate(rivers) for k, r in zip(*pair, strict=True)]
    others = [player for player in range(len(sides)) if player != viewer.seat and viewer.revealed]
    return Scene(
        Grid(discards, fields["_rivers"].shape[1]),
        progress=f"The dora is {SPARROW_TILES[fields['_dora']]}. Each row is a player's discards.",
        standings=[Standing() for _ in sides],
        hands=[Section("Your hand", hand(viewer.seat))],
        piles=[Section(f"{sides[player]}'s hand", hand(player)) for player in others],
    )
