"""The tiles, and what lies open on the table."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from mahjax import Hand, Meld, River, Tile
from mahjax.red_mahjong.constants import DORA_ARRAY

from envs_jax.mahjong.state import PLAYERS, MahjongState

#: Nine ranks each of characters, circles and bamboo, and then four winds and three dragons.
KINDS = np.arange(34)
EAST, FIRST_DRAGON, FIRST_RED = 27, 31, 34
SUIT, RANK = np.divmod(KINDS, 9)
FIVES = np.array([4, 13, 22])
IS_HONOUR = KINDS >= EAST
#: Terminals and honours.
IS_ORPHAN = IS_HONOUR | (RANK % 8 == 0)
#: The places of the dora indicators in the deck. Each one's ura dora indicator lies before it.
INDICATORS = 9 - 2 * np.arange(5)
_FIRST_REPLACEMENT = 10


def along(values: Array, ranks: int) -> Array:
    """Gives each kind the value [..., 34] of that many ranks higher in its suit, or else 0."""
    exists = ~IS_HONOUR & (RANK + ranks >= 0) & (RANK + ranks < 9)
    return jnp.roll(values, -ranks, axis=-1) * exists


def one_hot(tiles: Array) -> Array:
    """bool[..., 34]: each tile's kind."""
    return Tile.to_tile_type(tiles)[..., None] == KINDS


def concealed(state: MahjongState, player: Array) -> Array:
    """int32[34]: a player's concealed tiles."""
    return Hand.to_34(state.hand_with_red[player]).astype(jnp.int32)


def in_melds(melds: Array) -> Array:
    """int32[..., 34]: the tiles of each meld."""
    above = KINDS - Meld.target(melds)[..., None]
    place = above + Meld._chi_index(Meld.action(melds))[..., None]
    run = Meld.is_chi(melds)[..., None] & (place >= 0) & (place < 3)
    return run + (above == 0) * (3 * Meld.is_pon(melds) + 4 * Meld.is_kan(melds))[..., None]


def discards(state: MahjongState) -> Array:
    """bool[4, 24, 34]: each player's discards in order, with those that were called."""
    return one_hot(River.decode_tile(state.river))


def safe(state: MahjongState) -> Array:
    """bool[4, 34]: the kinds on which furiten is known to forbid each player's ron."""
    return discards(state).any(axis=1) | state.passed


def dora(state: MahjongState) -> Array:
    """int32[34]: how many of the open indicators point at each kind."""
    return one_hot(state.dora_indicators).sum(axis=0)[np.argsort(np.asarray(DORA_ARRAY))]


def unseen(state: MahjongState, player: Array) -> Array:
    """int32[34]: the tiles that are in the wall or in other hands, for all that a player knows."""
    shown = one_hot(_face_up(state)).sum(axis=0) + in_melds(state.melds).sum(axis=(0, 1))
    return 4 - shown - concealed(state, player)


def unseen_reds(state: MahjongState, player: Array) -> Array:
    """bool[3]: the same of the red fives."""
    melded = jnp.where(Meld.contains_red(state.melds), Meld.target(state.melds) // 9, -1)
    suits = jnp.concatenate([_face_up(state) - FIRST_RED, melded.ravel()])
    shown = (suits[:, None] == np.arange(3)).any(axis=0)
    return ~shown & (state.hand_with_red[player, FIRST_RED:] == 0)


def face_down(state: MahjongState) -> Array:
    """bool[136]: the places of the deck whose tiles nobody has drawn or turned over."""
    places = np.arange(len(state.deck))
    replacement = places - _FIRST_REPLACEMENT
    drawn = (places > state.next_deck_ix) | ((replacement >= 0) & (replacement < state.n_kan.sum()))
    turned = ((places[:, None] == INDICATORS) & (state.dora_indicators >= 0)).any(axis=1)
    return ~drawn & ~turned


def next_tile(state: MahjongState) -> Array:
    """The tile that will be drawn next, which is a secret."""
    replacement = _FIRST_REPLACEMENT + state.n_kan.sum()
    return state.deck[jnp.where(state.kan_declared, replacement, state.next_deck_ix)]


def draws_left(state: MahjongState, player: Array | int) -> Array:
    """Another player's draw counts once it is used, or its absence would give a claim away."""
    unused = (player != state.current_player) & (state.target < 0) & (state.last_draw >= 0)
    return state.next_deck_ix - state.last_deck_ix + 1 + (unused & ~state.terminated)


def drawn_by(state: MahjongState, player: Array) -> Array:
    """The tile that a player has just drawn, or -1."""
    return jnp.where((player == state.current_player) & (state.target < 0), state.last_draw, -1)


def offered_to(state: MahjongState, player: Array) -> Array:
    """The tile that a player is asked to claim, or -1. Nobody else learns that they were asked."""
    return jnp.where(player == state.current_player, state.target, -1)


def seats_from(player: Array) -> Array:
    """The players in their order of play, starting with this one."""
    return (player + np.arange(PLAYERS)) % PLAYERS


def _face_up(state: MahjongState) -> Array:
    """The indicators, and the discards that no meld has taken."""
    tiles, _, called, *_ = River.decode_river(state.river.ravel())
    return jnp.concatenate([jnp.where(called, -1, tiles), state.dora_indicators])
