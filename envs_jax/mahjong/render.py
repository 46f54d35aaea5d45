"""One player's view of the table, in Latin letters and digits."""

from typing import NamedTuple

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
_FELT, _OWN_FELT, _CHALK, _GOLD = "#1f5c45", "#2a7257", "#f2f2ea", "#ffd24d"
_RED, _GREEN, _BLUE, _BLACK = "#c4161c", "#12733a", "#1b4fa8", "#222"
_INKS = {"m": "#7a3b12", "p": _BLUE, "s": _GREEN, "green": _GREEN, "red": _RED, "white": "#667"}


#: x, y, width and height.
Box = tuple[int, int, int, int]


class HeldTile(NamedTuple):
    """One of the viewer's concealed tiles, and where the picture has it."""

    tile: int
    drawn: bool
    box: Box


def held_tiles(state: MahjongState, viewer: int) -> list[HeldTile]:
    """The viewer's hand in order, where a tile that was just drawn stands apart at the end."""
    hand, drawn = notation.in_order(state.hand_with_red[viewer]), int(tiles.drawn_by(state, viewer))
    held = [(tile, False) for tile in hand]
    if drawn in hand:
        held.remove((drawn, False))
        held.append((drawn, True))
    top = _HEADER + (PLAYERS - 1) * _BAND + _HAND_TOP
    return [
        HeldTile(tile, apart, (_MARGIN + n * _TILE + apart * _GAP, top, _TILE - 2, _HEIGHT))
        for n, (tile, apart) in enumerate(held)
    ]


def last_discard(state: MahjongState, viewer: int) -> Box | None:
    """Where the picture has the newest discard of the player who last gave up a tile."""
    player = int(state.last_player)
    if player < 0 or not (count := int(state.discard_counts[player])):
        return None
    top = _HEADER + (player - viewer - 1) % PLAYERS * _BAND + _RIVER_TOP
    return _in_river(count - 1, count), top, _TILE - 2, _HEIGHT


def draw(state: MahjongState, viewer: int) -> svg.Svg:
    """A band for each player in the order of play, with the viewer's last."""
    height = _HEADER + PLAYERS * _BAND
    parts = [svg.element("rect", width=_WIDTH, height=height, rx=8, fill=_FELT)]
    parts += _header(state, viewer)
    for row in range(PLAYERS):
        band = "".join(_band(state, (viewer + 1 + row) % PLAYERS, viewer))
        parts.append(svg.element("g", band, transform=f"translate(0 {_HEADER + row * _BAND})"))
    parts += [_tile(held.tile, *held.box[:2]) for held in held_tiles(state, viewer)]
    return svg.document(_WIDTH, height, parts)


def _header(state: MahjongState, viewer: int) -> list[str]:
    sticks = f"{state.kyotaku} riichi stick{'s' * int(state.kyotaku != 1)}"
    left = _WIDTH - _MARGIN - len(state.dora_indicators) * _TILE
    return [
        _label(f"East round, {tiles.draws_left(state, viewer)} to draw, {sticks}", _MARGIN, 32),
        _label("Indicators", left - _GAP, 32, text_anchor="end"),
        *(_tile(tile, left + n * _TILE, 10) for n, tile in enumerate(state.dora_indicators)),
    ]


def _band(state: MahjongState, player: int, viewer: int) -> list[str]:
    """A player's name, their hand and melds, and below those their discards."""
    fill = _OWN_FELT if player == viewer else "none"
    frame = {"x": 4, "width": _WIDTH - 8, "height": _BAND - 4, "rx": 6, "stroke": _OWN_FELT}
    wind, points = notation.wind_of(state, player).capitalize(), 100 * state.score[player]
    parts = [
        svg.element("rect", fill=fill, **frame),
        _label(f"Player {player}, {wind}, {points:,} points", _MARGIN, 17),
    ]
    if state.has_won[player] or state.riichi[player] or state.riichi_declared[player]:
        word = "Winner" if state.has_won[player] else "Riichi"
        parts.append(_label(word, _WIDTH - _MARGIN, 17, text_anchor="end", fill=_GOLD))

    melds = [_meld(meld) for meld in state.melds[player, : state.meld_counts[player]]]
    if player != viewer:
        parts += [_tile(-1, _MARGIN + n * _TILE, _HAND_TOP) for n in range(13 - 3 * len(melds))]
    left = _MARGIN + _ROW + _GAP
    for meld in melds:
        left -= len(meld) * _TILE + _GAP
        parts += [_tile(tile, left + n * _TILE, _HAND_TOP) for n, tile in enumerate(meld)]

    river = np.asarray(River.decode_river(state.river[player])).T[: state.discard_counts[player]]
    asked = tiles.offered_to(state, np.int32(viewer)) >= 0 and not state.terminated
    offered = asked and player == state.last_player and not state.kan_declared
    for n, (tile, with_riichi, called, *_) in enumerate(river):
        outline = _RED if offered and n == len(river) - 1 else _GOLD if with_riichi else None
        face = _tile(tile, _in_river(n, len(river)), _RIVER_TOP, outline)
        parts.append(svg.element("g", face, opacity=0.4) if called else face)
    return parts


def _in_river(number: int, count: int) -> int:
    return _MARGIN + number * min(_TILE, _ROW // count)


def _meld(meld: np.ndarray) -> list[int]:
    action, called = int(Meld.action(meld)), int(Meld.target_tile(meld))
    kind = int(KIND_OF[called])
    if action > Action.TSUMOGIRI and action != Action.OPEN_KAN:
        return sorted([called, *notation.laid_down(action, kind)], key=KIND_OF.__getitem__)
    middle = [kind, FIRST_RED + kind // 9 if kind in FIVES else kind]
    end = -1 if Meld.is_closed_kan(meld) else kind
    return [end, *middle, end]


def _tile(tile: int, x: int, y: int, outline: str | None = None) -> str:
    """Tile -1 lies face down."""
    border = {"stroke": outline, "stroke_width": 3} if outline else {}
    fill = "#d9a441" if tile < 0 else "#fffdf4"
    body = svg.element("rect", x=x, y=y, width=_TILE - 2, height=_HEIGHT, rx=3, fill=fill, **border)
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
