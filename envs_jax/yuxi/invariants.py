"""What no decision may break, whatever the cards. A broken one is a fault in the rules' code."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.yuxi import piles
from envs_jax.yuxi.cards import MAX_COUNTER, MAX_POINTS
from envs_jax.yuxi.rules import Rules
from envs_jax.yuxi.state import QUICK_PLAYS, YuxiState
from envs_jax.yuxi.tables import Tables, look_up


def hold(rules: Rules, tables: Tables, before: YuxiState, after: YuxiState) -> dict[str, Array]:
    """Says whether each invariant survived a step."""
    cells = after.cells
    printed = look_up(tables.printed, cells.card)
    counters = jnp.stack([cells.armor, cells.money, cells.cd, cells.charge, cells.rest])
    alive = (printed.is_unit == 1) & (cells.points >= 1) & (cells.points <= MAX_POINTS)
    bare = (cells.points == 0) & (counters == 0).all(axis=0)
    on_board = jnp.sum(cells.occupied & (cells.camp == np.arange(2)[:, None]), axis=1)
    return {
        "a cell holds a living unit or nothing": jnp.where(cells.occupied, alive, bare).all(),
        "counters stay in range": ((counters >= 0) & (counters <= MAX_COUNTER)).all(),
        "a brittle unit has armor": ((printed.brittle == 0) | (cells.armor > 0)).all(),
        "no card is lost or made": (_owned(before) == _owned(after)).all(),
        "every unit was played": (on_board <= piles.size(after.played)).all(),
        "quick plays stay within the limit": after.quick_played <= QUICK_PLAYS,
        "the game ends by the round limit": after.turn < 2 * rules.board.round_limit,
    }


def _owned(state: YuxiState) -> Array:
    """The number of each player's cards, and the sum of their ids."""
    cards = jnp.concatenate([state.hands, state.decks, state.played], axis=1)
    return jnp.stack([piles.size(cards), cards.sum(axis=1, dtype=jnp.int32)])
