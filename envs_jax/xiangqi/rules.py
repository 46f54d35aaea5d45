"""What a move does to a position."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.core import absorb
from envs_jax.xiangqi import history, movement, points, repetition, tables
from envs_jax.xiangqi.board import HORSE, SIDE_NAMES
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
        terminated |= _has_no_attackers(state) | (state.counted_plies >= MOVE_LIMIT)
    return state.replace(terminated=terminated, rewards=_by_player(state, -1 * no_move))


def ending(state: XiangqiState) -> str:
    """Says why a finished game ended. A repetition outranks the move limit, as in `step`."""
    if not state.legal.any():
        reason = "checkmate" if state.in_check else "stalemate"
        return f"{SIDE_NAMES[int(state.current_player)]} loses by {reason}"
    if state.rewards.any():
        # A chase is judged only in a cycle without any check.
        _, _, gave_check = history.unpack(state.history.moves[:2])
        reason = "check" if gave_check.any() else "chase"
        return f"{SIDE_NAMES[int(state.rewards.argmin())]} loses by perpetual {reason}"
    if history.recurrences(state.history).sum() >= 2:
        return "A draw by repetition"
    if _has_no_attackers(state):
        return "A draw: neither side has a piece that can cross the river"
    return f"A draw after {MOVE_LIMIT // 2} moves each without a capture"


def _has_no_attackers(state: XiangqiState) -> Array:
    """Whether only kings, advisors and elephants are left."""
    return ((state.points == NOWHERE) | (KINDS < HORSE)).all()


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
