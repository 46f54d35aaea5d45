"""Who is to blame when a position stands for the third time, by Pikafish's reading of the rules."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from envs_jax.xiangqi import history, movement, points, tables
from envs_jax.xiangqi.board import ADVISOR, CANNON, ELEPHANT, HORSE, KING, ROOK, SOLDIER
from envs_jax.xiangqi.history import AGES, History
from envs_jax.xiangqi.tables import FAR_BANK, KINDS, PASS, SLOTS

_ATTACKERS = SLOTS.kind[:PASS, None]
_MAY_CHASE = ~np.isin(_ATTACKERS, (KING, SOLDIER)) & (KINDS != KING)
# [action, victim]: protection is no excuse for attacking a stronger piece.
_STRONGER_VICTIM = np.isin(_ATTACKERS, (HORSE, CANNON)) & (KINDS == ROOK) | np.isin(
    _ATTACKERS, (ADVISOR, ELEPHANT)
) & np.isin(KINDS, (ROOK, CANNON, HORSE))
# A batch judges its chases in groups of this share of its games.
_GROUP_SHARE = 128


def judge(pieces: Array, past: History, playing: Array) -> tuple[Array, Array]:
    """Returns whether the position stands a third time, and then its value to the mover."""
    stood = history.recurrences(past)
    latest = jnp.min(jnp.where(stood, AGES, history.LENGTH))
    cycle = jnp.min(jnp.where(stood & (latest < AGES), AGES, history.LENGTH + 1))
    third_time = playing & (cycle <= history.LENGTH)

    _, _, gave_check = history.unpack(past.moves)
    by_side = np.array([AGES % 2 == 0, AGES % 2 == 1])  # the mover's plies, then the other side's
    checks = jnp.sum(gave_check & (cycle >= AGES) & by_side, axis=1)
    # A check that is not perpetual excuses any chase.
    chases = _perpetual_chases(pieces, past.moves, cycle * (third_time & (checks.sum() == 0)))
    guilty = ((2 * checks == cycle) | chases).astype(jnp.int32)
    return third_time, jnp.where(third_time, guilty[1] - guilty[0], 0)


def _chases_in_cycle(pieces: Array, moves: Array, cycle: Array) -> Array:
    """Returns bool[2], the mover first: who chased one piece with every move of the last plies."""

    def undecided(carry: tuple[Array, Array, Array]) -> Array:
        ply, _, victims = carry
        return (ply < cycle) & victims.any()

    def take_back(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        ply, pieces, victims = carry
        action, origin, _ = history.unpack(moves[ply])
        after = movement.turn(pieces)
        before = movement.move(after, tables.destination(tables.look_up(action), origin), origin)
        now, earlier = lax.map(_threatened, jnp.stack([after, before]))
        is_other_side = (np.arange(2) == ply & 1)[:, None]
        return ply + 1, before, victims & (now & ~earlier | is_other_side)

    victims = jnp.broadcast_to(cycle > 0, (2, len(KINDS)))
    return lax.while_loop(undecided, take_back, (jnp.int32(0), pieces, victims))[2].any(axis=1)


def _threatened(pieces: Array) -> Array:
    """Returns bool[16]: the enemies that the mover threatens in the sense of the chase rule."""
    origin, target, legal = _moves_of(pieces)
    at_home = (KINDS == SOLDIER) & (points.rank_of(pieces[1]) >= FAR_BANK)
    captures = legal[:, None] & (target[:, None] == pieces[1]) & _MAY_CHASE & ~at_home

    def try_capture(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        untried, threatened = carry
        action = jnp.argmax(untried)
        start, end = origin[action], target[action]
        victim = pieces[1] == end
        # The other side's moves once the capture is made, and if it could strike first.
        boards = jnp.stack([movement.move(pieces, start, end), pieces])
        starts, ends, allowed = jax.vmap(lambda board: _moves_of(movement.turn(board)))(boards)
        starts, ends = points.rotate(starts), points.rotate(ends)
        protected = jnp.any(allowed[0] & (ends[0] == end))
        like_piece = SLOTS.kind[:PASS] == tables.look_up(action).kind
        offered_trade = jnp.any(allowed[1] & like_piece & (starts[1] == end) & (ends[1] == start))
        return untried & (np.arange(PASS) != action), threatened | victim & ~(
            protected | offered_trade
        )

    start = (captures & ~_STRONGER_VICTIM).any(axis=1), (captures & _STRONGER_VICTIM).any(axis=0)
    return lax.while_loop(lambda carry: carry[0].any(), try_capture, start)[1]


def _moves_of(pieces: Array) -> tuple[Array, Array, Array]:
    origin = pieces[0][SLOTS.piece]
    return origin[:PASS], tables.destination(SLOTS, origin)[:PASS], movement.legal_moves(pieces)[0]


_perpetual_chases = jax.custom_batching.custom_vmap(_chases_in_cycle)


@_perpetual_chases.def_vmap
def _only_where_needed(games: int, batched: list[bool], *arguments: Any) -> tuple[Array, bool]:
    """Under plain vmap, one repetition would make every game of the batch pay for the loop."""
    pieces, moves, cycles = (
        x if is_batched else jnp.broadcast_to(x, (games, *x.shape))
        for x, is_batched in zip(arguments, batched, strict=True)
    )
    group = -(-games // _GROUP_SHARE)

    def judge_group(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        waiting, verdicts = carry
        if group == 1:
            chosen = jnp.argmax(waiting)
            found = _chases_in_cycle(pieces[chosen], moves[chosen], waiting[chosen])
        else:
            chosen = lax.top_k(waiting, group)[1]
            found = jax.vmap(_chases_in_cycle)(pieces[chosen], moves[chosen], waiting[chosen])
        return waiting.at[chosen].set(0), verdicts.at[chosen].max(found)

    start = cycles, jnp.zeros((games, 2), bool)
    return lax.while_loop(lambda carry: carry[0].any(), judge_group, start)[1], True
