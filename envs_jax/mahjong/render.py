"""One player's view of the table, in Latin letters and digits."""

import enum
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from mahjax import Action, Meld, River

from envs_jax import svg
from envs_jax.mahjong import notation, tiles
from envs_jax.mahjong.notation import KIND_OF, NAMES
from envs_jax.mahjong.state import PLAYERS, MahjongState
from envs_jax.mahjong.tiles import FIRST_RED, FIVES

_TILE, _HEIGHT, _GAP, _MARGIN = 25, 34, 5, 10
_HEADER, _BAND, _HAND_TOP, _RIVER_TOP = 54, 106, 24, 63
# Four kans and a pair make the widest hand. A longer river overlaps.
_ROW = 18 * _TILE + 4 * _GAP
_WIDTH = _ROW + 2 * _MARGIN
_INDICATORS = _WIDTH - _MARGIN - len(tiles.INDICATORS) * _TILE
_FELT, _OWN_FELT, _CHALK, _GOLD = "#1f5c45", "#2a7257", "#f2f2ea", "#ffd24d"
_RED, _GREEN, _BLUE, _BLACK = "#c4161c", "#12733a", "#1b4fa8", "#222"
_INKS = {"m": "#7a3b12", "p": _BLUE, "s": _GREEN, "green": _GREEN, "red": _RED, "white": "#667"}


#: x, y, width and height.
Box = tuple[int, int, int, int]


class Place(enum.Enum):
    """Where a tile lies. One that was just drawn, or that has won, stands apart from the hand."""

    HAND = enum.auto()
    DRAWN = enum.auto()
    WINNING = enum.auto()
    MELD = enum.auto()
    DISCARD = enum.auto()
    INDICATOR = enum.auto()


class Laid(NamedTuple):
    """A tile as one player sees it, and where the picture has it. Tile -1 lies face down."""

    tile: int
    place: Place
    player: int | None
    box: Box
    #: Of a discard: whether it declared riichi, another player took it, or the viewer may take it.
    with_riichi: bool = False
    called: bool = False
    offered: bool = False


def lay_out(state: MahjongState, viewer: int, revealed: bool = False) -> list[Laid]:
    """Every tile of the picture. A winner's hand lies open at the end, and all do if `revealed`."""
    laid = []
    for player in ((viewer + n) % PLAYERS for n in range(PLAYERS)):
        top = _top(player, viewer)
        is_open = revealed or player == viewer or bool(state.terminated and state.has_won[player])
        laid += _hand(state, player, top + _HAND_TOP, is_open)
        laid += _melds(state, player, top + _HAND_TOP)
        laid += _river(state, player, top + _RIVER_TOP, viewer)
    return laid + [
        Laid(int(tile), Place.INDICATOR, None, _box(_INDICATORS + n * _TILE, 10))
        for n, tile in enumerate(state.dora_indicators)
    ]


def draw(state: MahjongState, viewer: int, revealed: bool = False) -> svg.Svg:
    """A band for each player in the order of play, with the viewer's last."""
    height = _HEADER + PLAYERS * _BAND
    parts = [svg.element("rect", width=_WIDTH, height=height, rx=8, fill=_FELT)]
    parts += _header(state, viewer)
    for player in range(PLAYERS):
        band = "".join(_band(state, player, viewer))
        parts.append(svg.element("g", band, transform=f"translate(0 {_top(player, viewer)})"))
    for laid in lay_out(state, viewer, revealed):
        is_red = laid.offered or laid.place is Place.WINNING
        face = _tile(
            laid.tile, *laid.box[:2], _RED if is_red else _GOLD if laid.with_riichi else None
        )
        parts.append(svg.element("g", face, opacity=0.4) if laid.called else face)
    return svg.document(_WIDTH, height, parts)


def _top(player: int, viewer: int) -> int:
    return _HEADER + (player - viewer - 1) % PLAYERS * _BAND


def _box(left: int, top: int) -> Box:
    return left, top, _TILE - 2, _HEIGHT


def _hand(state: MahjongState, player: int, top: int, is_open: bool) -> list[Laid]:
    size = 13 - 3 * int(state.meld_counts[player])
    held, apart, has_won = [-1] * size, -1, bool(state.has_won[player])
    if is_open:
        held = notation.in_order(np.asarray(state.hand_with_red[player]))
        if has_won and len(held) == size:
            apart = _tile_of_the_ron(state, player)
        elif (drawn := int(tiles.drawn_by(state, jnp.int32(player)))) in held:
            held.remove(apart := drawn)
    laid = [Laid(t, Place.HAND, player, _box(_MARGIN + n * _TILE, top)) for n, t in enumerate(held)]
    place, box = (
        Place.WINNING if has_won else Place.DRAWN,
        _box(_MARGIN + len(held) * _TILE + _GAP, top),
    )
    return laid + [Laid(apart, place, player, box)] * (apart >= 0)


def _tile_of_the_ron(state: MahjongState, winner: int) -> int:
    """mahjax forgets it if a second player passes on it. If it was of a kan, it is then -1."""
    if state.target >= 0:
        return int(state.target)
    last = [discard.tile for discard in _river(state, int(state.last_player), 0, winner)[-1:]]
    return next((tile for tile in last if state.can_win[winner, KIND_OF[tile]]), -1)


def _melds(state: MahjongState, player: int, top: int) -> list[Laid]:
    laid, left = [], _MARGIN + _ROW + _GAP
    for meld in map(_meld, state.melds[player, : state.meld_counts[player]]):
        left -= len(meld) * _TILE + _GAP
        laid += [
            Laid(t, Place.MELD, player, _box(left + n * _TILE, top)) for n, t in enumerate(meld)
        ]
    return laid


def _river(state: MahjongState, player: int, top: int, viewer: int) -> list[Laid]:
    river = np.asarray(River.decode_river(state.river[player])).T[: state.discard_counts[player]]
    asked = tiles.offered_to(state, jnp.int32(viewer)) >= 0 and not state.terminated
    offers = bool(asked and player == state.last_player and not state.kan_declared)
    laid = []
    for n, (tile, with_riichi, called, *_) in enumerate(river.tolist()):
        box = _box(_MARGIN + n * min(_TILE, _ROW // len(river)), top)
        offered = offers and n == len(river) - 1
        laid.append(
            Laid(tile, Place.DISCARD, player, box, bool(with_riichi), bool(called), offered)
        )
    return laid


def _header(state: MahjongState, viewer: int) -> list[str]:
    sticks = f"{state.kyotaku} riichi stick{'s' * int(state.kyotaku != 1)}"
    return [
        _label(f"East round, {tiles.draws_left(state, viewer)} to draw, {sticks}", _MARGIN, 32),
        _label("Indicators", _INDICATORS - _GAP, 32, text_anchor="end"),
    ]


def _band(state: MahjongState, player: int, viewer: int) -> list[str]:
    """The frame round a player's tiles, with their name."""
    fill = _OWN_FELT if player == viewer else "none"
    frame = {"x": 4, "width": _WIDTH - 8, "height": _BAND - 4, "rx": 6, "stroke": _OWN_FELT}
    wind, points = notation.wind_of(state, player).capitalize(), 100 * state.score[player]
    parts = [
        svg.element("rect", "", fill=fill, **frame),
        _label(f"Player {player}, {wind}, {points:,} points", _MARGIN, 17),
    ]
    if state.has_won[player] or state.riichi[player] or state.riichi_declared[player]:
        word = "Winner" if state.has_won[player] else "Riichi"
        parts.append(_label(word, _WIDTH - _MARGIN, 17, text_anchor="end", fill=_GOLD))
    return parts


def _meld(meld: np.ndarray) -> list[int]:
    action, called = int(Meld.action(meld)), int(Meld.target_tile(meld))
    kind = int(KIND_OF[called])
    if action > Action.TSUMOGIRI and action != Action.OPEN_KAN:
        return sorted([called, *notation.laid_down(action, kind)], key=KIND_OF.__getitem__)
    middle = [kind, FIRST_RED + kind // 9 if kind in FIVES else kind]
    end = -1 if Meld.is_closed_kan(meld) else kind
    return [end, *middle, end]


def _tile(tile: int, x: int, y: int, outline: str | None) -> str:
    """Tile -1 lies face down."""
    border = {"stroke": outline, "stroke_width": 3} if outline else {}
    fill = "#d9a441" if tile < 0 else "#fffdf4"
    body = svg.element(
        "rect", "", x=x, y=y, width=_TILE - 2, height=_HEIGHT, rx=3, fill=fill, **border
    )
    if tile < 0:
        return body
    name, centre = NAMES[tile], x + _TILE / 2 - 1
    if name in notation.HONOURS:  # The white dragon is blank.
        big, small, ink = name[0].upper() * (name != "white"), name, _INKS.get(name, _BLACK)
    elif tile >= FIRST_RED:
        big, small, ink = "5", f"red {name[1]}", _RED
    else:
        big, small, ink = name[0], name[1], _INKS[name[1]]
    return (
        body
        + svg.text(big, centre, y + 18, 17, fill=ink, font_weight="bold")
        + svg.text(small, centre, y + 30, 12 if len(small) == 1 else 7.5, fill=ink)
    )


def _label(words: str, x: float, y: float, **attributes: object) -> str:
    return svg.text(words, x, y, 13, **{"text_anchor": "start", "fill": _CHALK, **attributes})
