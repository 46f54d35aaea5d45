"""Why a winning hand is worth what it pays, as mahjax judges it."""

from typing import NamedTuple

import jax
import numpy as np
from jax import Array
from mahjax.red_mahjong import env as red
from mahjax.red_mahjong import yaku as judge

from envs_jax.mahjong import rules
from envs_jax.mahjong.notation import HONOURS, NAMES
from envs_jax.mahjong.state import MahjongState

# In mahjax's order, which is Tenhou's.
# fmt: off
_YAKU = (
    "concealed tsumo", "riichi", "ippatsu", "robbing a kan", "a draw after a kan", "the last draw",
    "the last discard", "pinfu", "all simples", "twin runs",
    *(f"{wind} as the seat's wind" for wind in HONOURS[:4]),
    *(f"{wind} as the round's wind" for wind in HONOURS[:4]),
    *(f"{colour} dragons" for colour in HONOURS[4:]),
    "double riichi", "seven pairs", "outside hand", "pure straight", "three-suit runs",
    "three-suit triplets", "three kans", "all triplets", "three concealed triplets",
    "little three dragons", "all terminals and honours", "two twin runs", "pure outside hand",
    "half flush", "full flush", "renhou", "blessing of heaven", "blessing of earth",
    "big three dragons", "four concealed triplets", "four concealed triplets", "all honours",
    "all green", "all terminals", "nine gates", "nine gates", "thirteen orphans",
    "thirteen orphans", "big four winds", "little four winds", "four kans",
)
# fmt: on


class Worth(NamedTuple):
    """A yakuman has no fu, and its `han` is the number of yakuman."""

    yaku: list[str]
    dora: int
    han: int
    fu: int


def worth(state: MahjongState) -> Worth:
    """Of the hand with which the player to move may now win. The state is of NumPy arrays."""
    player, by_ron = int(state.current_player), bool(state.target >= 0)
    found = np.asarray(_yaku_of_the_hand(state))
    yaku = [_YAKU[number] for number in np.flatnonzero(found)]
    han, fu = int(state.fan[player, 0]), int(state.fu[player, 0])
    if not by_ron and red._is_first_turn(state.next_deck_ix) and not state.meld_counts.any():
        blessing = "blessing of heaven" if player == state.dealer else "blessing of earth"
        return Worth([blessing], 0, 1, 0) if fu else Worth([blessing, *yaku], 0, han + 1, 0)
    if not fu:
        return Worth(yaku, 0, han, 0)
    values = np.asarray(judge._Internal.FAN)[int(state.is_hand_concealed[player])]
    timely = _yaku_of_the_moment(state, player, by_ron)
    if "double riichi" in timely:
        yaku.remove("riichi")
    return Worth(yaku + timely, han - int(values @ found), han + len(timely), fu)


def _yaku_of_the_moment(state: MahjongState, player: int, by_ron: bool) -> list[str]:
    """Each adds one han to what mahjax has scored ahead."""
    by_kan = state.kan_declared if by_ron else state.can_after_kan
    holds = {
        "double riichi": state.double_riichi[player],
        "ippatsu": state.ippatsu[player] and state.riichi[player],
        "robbing a kan" if by_ron else "a draw after a kan": by_kan,
        "the last discard" if by_ron else "the last draw": state.is_haitei and not by_kan,
    }
    return [name for name, held in holds.items() if held]


@jax.jit
def _yaku_of_the_hand(state: MahjongState) -> Array:
    """bool[yaku]. mahjax adds the winning tile itself."""
    player, by_ron = state.current_player, state.target >= 0
    drawn = ~by_ron & (np.arange(len(NAMES)) == state.last_draw)
    hand = state.hand_with_red[player] - drawn
    found: Array = judge.Yaku.judge(hand, by_ron, player, rules.to_mahjax(state))[0]
    return found
