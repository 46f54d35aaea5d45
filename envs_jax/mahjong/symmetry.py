"""Swapping characters with circles. Bamboo has no twin, since only it can make All Green."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from mahjax import Meld, River
from mahjax.red_mahjong.tile import EMPTY_RIVER, TILE_MASK

from envs_jax.mahjong.rules import ACTIONS, FIRST_KAN
from envs_jax.mahjong.state import MahjongState

_KINDS = np.r_[9:18, 0:9, 18:34]
_TILES = np.r_[_KINDS, 35, 34, 36]
_ACTIONS = np.r_[_TILES, FIRST_KAN + _KINDS, ACTIONS[FIRST_KAN + len(_KINDS) :]]


@jax.jit
def swap(state: MahjongState) -> MahjongState:
    melds, river = state.melds, state.river
    tile = _swap_tiles(Meld.target_tile(melds))
    twin_melds = Meld.init(swap_actions(Meld.action(melds)), tile, Meld.src(melds))
    twin_river = river & ~TILE_MASK | _swap_tiles(River.decode_tile(river)).astype(river.dtype)
    loose = "deck", "dora_indicators", "ura_dora_indicators", "last_draw", "target"
    return state.replace(
        hand_with_red=state.hand_with_red[:, _TILES],
        legal_action_mask=state.legal_action_mask[:, _ACTIONS],
        melds=jnp.where(Meld.is_empty(melds), melds, twin_melds),
        river=jnp.where(river == EMPTY_RIVER, river, twin_river),
        **{name: getattr(state, name)[:, _KINDS] for name in ("can_win", "pon", "passed")},
        **{name: _swap_tiles(getattr(state, name)) for name in loose},
    )


def swap_actions(actions: Array) -> Array:
    return jnp.asarray(_ACTIONS)[actions]


def _swap_tiles(tiles: Array) -> Array:
    return jnp.where(tiles < 0, tiles, jnp.asarray(_TILES, tiles.dtype)[tiles])
