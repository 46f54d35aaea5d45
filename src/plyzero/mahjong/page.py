"""Mahjong: click a tile and then Discard, or a button to claim a tile or to win."""

from collections.abc import Sequence

import envs_jax
from envs_jax import Env
from envs_jax.extras import needs_extra
from plyzero.mahjong.guide import GUIDE
from plyzero.serve.pages import UserFiles, Viewer
from plyzero.serve.plain_page import PlainPage
from plyzero.serve.positions import Position
from plyzero.serve.scenes import Ending, Guide, Mark, MoveClicks, Picture, Scene, Standing, Tile

with needs_extra("mahjong", "the game mahjong"):
    from envs_jax.mahjong import notation, render, scoring
    from envs_jax.mahjong.render import Laid, Place

_WINS = "ron", "tsumo"
_DISCARDS = {Place.HAND: "discard", Place.DRAWN: "tsumogiri"}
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

_PLACES = {
    Place.HAND: "In the hand.",
    Place.DRAWN: "Just drawn.",
    Place.WINNING: "Ringed in red, since it completed the winning hand.",
    Place.MELD: "Part of a set that was declared by chi, pon or kan.",
    Place.DISCARD: "A discard.",
    Place.INDICATOR: "An indicator, or one that a kan would turn up.",
}
_SUITS = {"m": "characters", "p": "circles", "s": "bamboo"}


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
        laid = _by_spot(position, seat, viewer.revealed)
        spots = {spot: tile.box for spot, tile in laid.items()}
        tiles = [self._tile(spot, tile, seat) for spot, tile in laid.items()]
        discards = [
            s for s, t in laid.items() if t.place is Place.DISCARD and t.player == state.last_player
        ]
        return Scene(
            Picture(render.draw(state, seat, viewer.revealed), spots, tiles),
            alert="You can win" if {*_WINS} & {*calls} else "",
            progress=f"You may claim the {_spoken(state.target)}" if offered else "",
            standings=[
                Standing(detail=f"{self.reward_unit * int(score):,}, {notation.wind_of(state, n)}")
                for n, score in enumerate(state.score)
            ],
            buttons={move: move.capitalize() for move in [*calls, *["discard"] * (not offered)]},
            marks=[Mark(spot) for spot in discards[-1:]],
        )

    def clicks(self, position: Position, viewer: Viewer) -> list[MoveClicks]:
        legal = position.legal
        can_win = any(move in legal for move in _WINS)
        warning = "You could win the hand now. This move gives that up." * can_win
        ways = [
            MoveClicks(move, [move], warning="" if move in _WINS else warning)
            for move in legal
            if not _is_discard(move)
        ]
        for spot, held in _by_spot(position, position.mover).items():
            # A tile is small on a phone, so the first touch only picks it up.
            if (move := _discard(held, position.mover)) in legal:
                about = f"Discard the {_spoken(held.tile)}."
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
        for after in position.line:  # A third ron takes the other two back.
            if after.before and after.move in _WINS and position.state.has_won[after.before.mover]:
                sums[after.before.mover] += f", for {_in_words(scoring.worth(after.before.state))}"
        return Ending(f"{self.env.ending(position.state)}.", sums)

    def is_secret(self, move: str) -> bool:
        """A pass would tell that the player could have claimed the tile."""
        return move == "pass"

    def _tile(self, spot: str, laid: Laid, seat: int) -> Tile:
        notes = {
            _PLACES[laid.place]: True,
            "Ringed in yellow, since it declared riichi.": laid.with_riichi,
            "Dimmed, since another player took it for a set.": laid.called,
            "Ringed in red, since you may claim it now.": laid.offered,
        }
        text = " ".join(note for note, holds in notes.items() if holds)
        owner = (
            ""
            if laid.player is None
            else "yours"
            if laid.player == seat
            else f"{self.sides[laid.player]}'s"
        )
        return Tile(spot, _full_name(laid.tile), label=owner, text=text, owner=laid.player)


def _is_discard(move: str) -> bool:
    return move.split()[0] in _DISCARDS.values()


def _discard(laid: Laid, player: int) -> str:
    """The move that would discard a tile, if it is in this player's hand."""
    is_held = laid.player == player and laid.place in _DISCARDS
    return f"{_DISCARDS[laid.place]} {notation.NAMES[laid.tile]}" if is_held else ""


def _by_spot(position: Position, seat: int, revealed: bool = False) -> dict[str, Laid]:
    """The tiles of the picture. Those of the viewer's hand are named for their discards."""
    found = {}
    for number, laid in enumerate(render.lay_out(position.state, seat, revealed)):
        spot = _spot(position, seat, move) if (move := _discard(laid, seat)) else f"tile {number}"
        while spot in found:
            spot += "'"
        found[spot] = laid
    return found


def _spot(position: Position, player: int, move: str) -> str:
    """It is made only of what is public, and names no tile of another hand or a later turn."""
    return f"{move} (player {player}, turn {position.state.discard_counts[player] + 1})"


def _in_words(worth: scoring.Worth) -> str:
    size = f"{worth.han} han, {worth.fu} fu" if worth.fu else f"{worth.han} yakuman"
    return f"{', '.join(worth.yaku + [f'{worth.dora} dora'] * bool(worth.dora))} ({size})"


def _full_name(tile: int) -> str:
    if tile < 0:
        return "Face down"
    if (name := notation.NAMES[tile]) in notation.HONOURS:
        return f"{name.capitalize()} {'wind' if name in notation.HONOURS[:4] else 'dragon'}"
    return f"{_spoken(tile)[:-1].capitalize()} of {_SUITS[name[1]]} ({name[1]})"


def _spoken(tile: int) -> str:
    name = notation.NAMES[tile]
    return f"red 5{name[1]}" if name[0] == "0" else name
