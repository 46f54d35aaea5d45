"""Tiles, moves and endings as text. All of it runs on the host, on NumPy arrays."""

import numpy as np
from mahjax import Action

from envs_jax.mahjong.rules import FIRST_KAN
from envs_jax.mahjong.state import PLAYERS, MahjongState
from envs_jax.mahjong.tiles import EAST, FIRST_RED, FIVES, KINDS

HONOURS = "east", "south", "west", "north", "white", "green", "red"
#: By tile. A red five has the rank 0.
NAMES = (*(f"{rank}{suit}" for suit in "mps" for rank in range(1, 10)), *HONOURS, "0m", "0p", "0s")
KIND_OF = np.r_[KINDS, FIVES]
_SPELLINGS = (
    {f"{number}z": name for number, name in enumerate(HONOURS, 1)}
    | {wind[0]: wind for wind in HONOURS[:PLAYERS]}
    | {f"5{suit}r": f"0{suit}" for suit in "mps"}
)
_WORDS = {
    Action.RIICHI: "riichi",
    Action.TSUMO: "tsumo",
    Action.RON: "ron",
    Action.PASS: "pass",
    Action.KYUUSHU: "abort",
}
_WITH_RED = Action.PON_RED, Action.CHI_L_RED, Action.CHI_M_RED, Action.CHI_R_RED
_STARTING_SCORE = 250


def move_text(state: MahjongState, action: int) -> str:
    """It names only tiles that the move shows to the table."""
    if action in _WORDS:
        return _WORDS[action]
    if action < FIRST_KAN:
        return f"discard {NAMES[action]}"
    if action == Action.TSUMOGIRI:
        return f"tsumogiri {NAMES[state.last_draw]}"
    if action < Action.TSUMOGIRI:
        return f"kan {NAMES[action - FIRST_KAN]}"
    if action == Action.OPEN_KAN:
        return f"kan {NAMES[KIND_OF[state.target]]}"
    first, second = laid_down(action, int(KIND_OF[state.target]))
    return f"{'chi' if action >= Action.CHI_L else 'pon'} {NAMES[first]} {NAMES[second]}"


def laid_down(action: int, kind: int) -> list[int]:
    """The two tiles from the hand with which a pon or a chi calls a tile of this kind."""
    two = [kind, kind]
    if action >= Action.CHI_L:
        lowest = kind - (action - Action.CHI_L) // 2
        two = [tile for tile in range(lowest, lowest + 3) if tile != kind]
    if action in _WITH_RED:
        two[two[1] in FIVES] = FIRST_RED + kind // 9
    return two


def normalize_move(move: str) -> str:
    """Forgives letter case, the order of a call's tiles, and names such as `1z`, `E` and `5mr`."""
    words = [_SPELLINGS.get(word, word) for word in move.lower().split()]
    if set(words[1:]) <= set(NAMES):
        words[1:] = sorted(words[1:], key=lambda name: (KIND_OF[tile := NAMES.index(name)], tile))
    return " ".join(words)


def in_order(hand: np.ndarray) -> list[int]:
    """The tiles of int[37] counts, as a player would sort them."""
    return sorted(np.repeat(np.arange(len(hand)), hand).tolist(), key=KIND_OF.__getitem__)


def wind_of(state: MahjongState, player: int) -> str:
    return NAMES[EAST + int(state.seat_wind[player])]


def dealt_in(state: MahjongState) -> int | None:
    """The player whose tile won a finished hand by ron, if one did."""
    by_ron = state.has_won & (state.hand_with_red.sum(axis=1) % 3 == 1)
    return int(state.last_player) if by_ron.any() else None


def ending(state: MahjongState) -> str:
    """Says how a finished hand ended."""
    if winners := np.flatnonzero(state.has_won).tolist():
        gains = " and ".join(f"{100 * (state.score[p] - _STARTING_SCORE):,}" for p in winners)
        who = f"{_players(winners)} {'wins' if len(winners) == 1 else 'win'} {gains} points"
        how = "tsumo" if (loser := dealt_in(state)) is None else f"ron from player {loser}"
        return f"{who.capitalize()} by {how}"
    if (offered := state.legal_action_mask[state.current_player])[Action.KYUUSHU]:
        return f"Abortive draw: {_why_aborted(state, chosen=int(offered.sum()) > 1)}"
    if paid := np.flatnonzero(state.has_nagashi_mangan).tolist():
        return f"Exhaustive draw, with nagashi mangan for {_players(paid)}"
    ready = np.flatnonzero(state.can_win.any(axis=1)).tolist()
    return f"Exhaustive draw, with {_players(ready) if ready else 'nobody'} ready"


def _why_aborted(state: MahjongState, chosen: bool) -> str:
    if chosen:
        return f"player {state.current_player} shows nine different terminals and honours"
    if state.riichi.all():
        return "all four players are in riichi"
    if state.n_kan.sum() == 4:
        return "there are four kans"
    if state.target < 0 and state.discard_counts.sum() == PLAYERS:
        return "all four players began with the same wind"
    return "three players call ron on one tile"


def _players(numbers: list[int]) -> str:
    *others, last = map(str, numbers)
    return f"players {', '.join(others)} and {last}" if others else f"player {last}"
