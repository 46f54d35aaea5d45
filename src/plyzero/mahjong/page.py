"""Mahjong: click a tile and then Discard, or a button to claim a tile or to win."""

from collections.abc import Sequence
from typing import NamedTuple

import envs_jax
from envs_jax import Env
from envs_jax.extras import needs_extra
from plyzero.mahjong.guide import GUIDE
from plyzero.serve.pages import UserFiles, Viewer
from plyzero.serve.plain_page import PlainPage
from plyzero.serve.positions import Position
from plyzero.serve.scenes import Ending, Guide, Mark, MoveClicks, Picture, Scene, Standing

with needs_extra("mahjong", "the game mahjong"):
    from envs_jax.mahjong import notation, render

_DISCARDS = "discard", "tsumogiri"
_DEEDS = {
    "discard": "discarded {tile}",
    "tsumogiri": "drew {tile} and discarded it",
    "chi": "called chi on {offered}",
    "pon": "called pon on {offered}",
    "kan": "declared a kan of {tile}",
    "riichi": "declared riichi",
    "ron": "won by ron on {offered}",
    "tsumo": "won by tsumo",
    "abort": "called an abortive draw",
    "pass": "passed on {offered}",
}


class _Held(NamedTuple):
    """A tile in the viewer's hand, and the move that discards it."""

    spot: str
    move: str
    box: Sequence[int]


class MahjongPage(PlainPage):
    reward_unit = 100

    def __init__(self, files: UserFiles) -> None:
        super().__init__(envs_jax.make("mahjong"))
        self.summary = "One hand of Riichi Mahjong, against three agents."
        self.hint = "Click a tile of your hand, and then Discard."

    def guide(self, env: Env) -> Guide:
        return GUIDE

    def scene(self, position: Position, viewer: Viewer) -> Scene:
        state, seat = position.state, viewer.seat
        own_turn = position.mover == seat and not state.terminated
        calls = [move for move in position.legal if not _is_discard(move)] if own_turn else []
        offered = own_turn and state.target >= 0
        spots = {held.spot: held.box for held in _hand(position, seat)}
        if box := render.last_discard(state, seat):
            spots["last discard"] = box
        return Scene(
            Picture(self.env.render(state, seat), spots),
            alert="You can win" if {"ron", "tsumo"} & {*calls} else "",
            progress=f"You may claim the {_spoken(state.target)}" if offered else "",
            standings=[
                Standing(detail=f"{self.reward_unit * int(score):,}, {notation.wind_of(state, n)}")
                for n, score in enumerate(state.score)
            ],
            buttons={move: move.capitalize() for move in [*calls, *["discard"] * (not offered)]},
            marks=[Mark("last discard")],
        )

    def clicks(self, position: Position, viewer: Viewer) -> list[MoveClicks]:
        legal = position.legal
        can_win = "ron" in legal or "tsumo" in legal
        warning = "You could win the hand now. This move gives that up." * can_win
        ways = [
            MoveClicks(move, [move], warning="" if move in ("ron", "tsumo") else warning)
            for move in legal
            if not _is_discard(move)
        ]
        for spot, move, _ in _hand(position, position.mover):
            if move in legal:  # A tile is small on a phone, so the first touch only picks it up.
                about = f"Discard the {_spoken(notation.NAMES.index(move.split()[1]))}."
                ways += [MoveClicks(move, [spot, s], "", about, warning) for s in (spot, "discard")]
        return ways

    def marks(self, position: Position, move: str) -> Sequence[Mark]:
        return [Mark(_spot(position, position.mover, move))] if _is_discard(move) else ()

    def story(self, before: Position, after: Position, viewer: Viewer) -> str:
        word, *tiles = after.move.split()
        tile = _spoken(notation.NAMES.index(tiles[0])) if tiles else ""
        deed = _DEEDS[word].format(tile=tile, offered=_spoken(before.state.target))
        return f"{'You' if before.mover == viewer.seat else self.sides[before.mover]} {deed}."

    def ending(self, position: Position, viewer: Viewer) -> Ending:
        assert position.returns is not None
        gains = (f"{self.reward_unit * gain:+,.0f} points" for gain in position.returns + 0)
        sums = [gain.replace("-", "−") for gain in gains]
        return Ending(f"{self.env.ending(position.state)}.", sums)

    def is_secret(self, move: str) -> bool:
        """A pass would tell that the player could have claimed the tile."""
        return move == "pass"


def _is_discard(move: str) -> bool:
    return move.startswith(_DISCARDS)


def _hand(position: Position, player: int) -> list[_Held]:
    hand: list[_Held] = []
    for tile, drawn, box in render.held_tiles(position.state, player):
        move = f"{_DISCARDS[drawn]} {notation.NAMES[tile]}"
        copies = sum(held.move == move for held in hand)
        hand.append(_Held(_spot(position, player, move) + "'" * copies, move, box))
    return hand


def _spot(position: Position, player: int, move: str) -> str:
    """It is made only of what is public, and names no tile of another hand or a later turn."""
    return f"{move} (player {player}, turn {position.state.discard_counts[player] + 1})"


def _spoken(tile: int) -> str:
    name = notation.NAMES[tile]
    return f"red 5{name[1]}" if name[0] == "0" else name
