"""What a move does to a position."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.core import absorb
from envs_jax.xiangqi import history, movement, points, repetition, tables
from envs_jax.xiangqi.board import HORSE
from envs_jax.xiangqi.points import NOWHERE
from envs_jax.xiangqi.state import XiangqiState
from envs_jax.xiangqi.tables import KINDS

#: Counted plies without a capture that draw the game.
MOVE_LIMIT = 120
#: A side's further checks, and the replies to them, do not count towards the limit.
COUNTED_CHECKS = 10


def step(state: XiangqiState, action: Array, adjudicate: bool) -> XiangqiState:
    """Makes a legal move. Unless `adjudicate`, only having no move ends the game."""
    slot = tables.look_up(action)
    origin = state.points[0][slot.piece]
    target = tables.destination(slot, origin)
    capture = jnp.any(state.points[1] == target)
    pieces = movement.turn(movement.move(state.points, origin, target))
    legal, check = movement.legal_moves(pieces)

    checks = jnp.stack([state.checks[1], state.checks[0] + check])
    uncounted = jnp.any(jnp.stack([state.in_check, check]) & (checks > COUNTED_CHECKS))
    after = state.replace(
        current_player=1 - state.current_player,
        pieces=pieces.astype(jnp.uint8),
        legal=legal,
        in_check=check,
        last_move=points.rotate(jnp.stack([origin, target])).astype(jnp.uint8),
        ply=state.ply + 1,
        quiet_plies=jnp.where(capture, 0, state.quiet_plies + 1),
        counted_plies=jnp.where(capture, 0, state.counted_plies + ~uncounted),
        checks=jnp.where(capture, 0, checks),
        history=history.record(state.history, state.current_player, action, origin, check, capture),
    )
    after = conclude(after, adjudicate)
    if adjudicate:
        repeated, value = repetition.judge(pieces, after.history, ~state.terminated)
        rewards = jnp.where(repeated, _by_player(after, value), after.rewards)
        after = after.replace(terminated=after.terminated | repeated, rewards=rewards)
    return absorb(state, after)


def conclude(state: XiangqiState, adjudicate: bool) -> XiangqiState:
    """Applies the endings that need no history. Having no move loses, even at the move limit."""
    no_move = terminated = ~state.legal.any()
    if adjudicate:
        no_attackers = jnp.all((state.pieces == NOWHERE) | (KINDS < HORSE))
        terminated |= no_attackers | (state.counted_plies >= MOVE_LIMIT)
    return state.replace(terminated=terminated, rewards=_by_player(state, -1 * no_move))


def _by_player(state: XiangqiState, value_to_mover: Array) -> Array:
    # In integers, so that a draw pays no negative zero.
    signs = jnp.where(np.arange(2) == state.current_player, 1, -1)
    return (signs * value_to_mover).astype(jnp.float32)


def mirror(state: XiangqiState) -> XiangqiState:
    """Swaps left and right, in the past as well."""
    return state.replace(
        pieces=points.mirror(state.points).astype(jnp.uint8),
        legal=state.legal[tables.MIRRORED],
        last_move=points.mirror(state.last_move.astype(jnp.int32)).astype(jnp.uint8),
        history=history.mirror(state.history, state.current_player),
    )
