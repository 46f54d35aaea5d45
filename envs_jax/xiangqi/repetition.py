"""Who is to blame when a position stands for the third time, by Pikafish's reading of the rules."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from envs_jax.xiangqi import history, movement, points, tables
from envs_jax.xiangqi.board import ADVISOR, CANNON, ELEPHANT, HORSE, KING, ROOK, SOLDIER
from envs_jax.xiangqi.history import AGES, History
from envs_jax.xiangqi.tables import FAR_BANK, KINDS, PASS, SLOTS

_ACTIONS, _PIECES = np.arange(PASS, dtype=np.int32), SLOTS.piece[:PASS]
_ATTACKERS = SLOTS.kind[:PASS, None]
_MAY_CHASE = ~np.isin(_ATTACKERS, (KING, SOLDIER)) & (KINDS != KING)
# [action, victim]: protection is no excuse for attacking a stronger piece.
_STRONGER_VICTIM = np.isin(_ATTACKERS, (HORSE, CANNON)) & (KINDS == ROOK)
_STRONGER_VICTIM |= np.isin(_ATTACKERS, (ADVISOR, ELEPHANT)) & np.isin(KINDS, (ROOK, CANNON, HORSE))
# A batch judges its chases a few games at a time, in this many rounds at worst.
_MOST_ROUNDS = 128


def judge(pieces: Array, past: History, playing: Array) -> tuple[Array, Array]:
    """Returns whether the position stands a third time, and then its value to the mover."""
    stood = history.recurrences(past)
    latest = jnp.min(jnp.where(stood, AGES, history.LENGTH))
    cycle = jnp.min(jnp.where(stood & (latest < AGES), AGES, history.LENGTH + 1))
    third_time = playing & (cycle <= history.LENGTH)

    _, _, gave_check = history.unpack(past.moves)
    by_side = np.array([AGES % 2 == 0, AGES % 2 == 1])  # the mover's plies, then the other side's
    in_cycle = cycle >= AGES
    always_checked = ~jnp.any(in_cycle & ~gave_check & by_side, axis=1)
    # A check that is not perpetual excuses any chase.
    chases = _perpetual_chases(
        pieces, past.moves, cycle * (third_time & ~jnp.any(in_cycle & gave_check))
    )
    guilty = (always_checked | chases).astype(jnp.int32)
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
    sides = jnp.stack([pieces[0], points.rotate(pieces[1])])
    own_target, reply_target = tables.destination(SLOTS, tables.origins(sides, SLOTS))[:, :PASS]
    reply_target = points.rotate(reply_target)
    at_home = (KINDS == SOLDIER) & (points.rank_of(pieces[1]) >= FAR_BANK)
    aims = (own_target[:, None] == pieces[1]) & _MAY_CHASE & ~at_home

    def try_capture(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        action, threatened = carry
        slot, victim = tables.look_up(action), aims[action]
        start, end = pieces[0, slot.piece], own_target[action]
        # One loop over all three boards, so that the rules of movement are compiled only once.
        boards = [pieces, movement.turn(pieces), movement.turn(movement.move(pieces, start, end))]
        legal, first_strikes, replies = lax.map(_legal, jnp.stack(boards))
        protected = jnp.any(replies & (reply_target == end))
        like_victim = (victim & (slot.kind == KINDS))[_PIECES]
        offered_trade = jnp.any(first_strikes & like_victim & (reply_target == start))
        stronger = jnp.asarray(_STRONGER_VICTIM)[action]
        threatened |= victim & (stronger | ~(protected | offered_trade))
        untried = legal & aims.any(axis=1) & (action < _ACTIONS)
        return jnp.min(jnp.where(untried, _ACTIONS, PASS)), threatened

    # Action 0 is the king's and so chases nothing: its round only finds the first real capture.
    start = jnp.int32(0), jnp.zeros(len(KINDS), bool)
    return lax.while_loop(lambda carry: carry[0] < PASS, try_capture, start)[1]


def _legal(pieces: Array) -> Array:
    return movement.legal_moves(pieces)[0]


_perpetual_chases = jax.custom_batching.custom_vmap(_chases_in_cycle)


@_perpetual_chases.def_vmap
def _only_where_needed(games: int, batched: list[bool], *arguments: Array) -> tuple[Array, bool]:
    """Under plain vmap, one repetition would make every game of the batch pay for the loop."""
    pieces, moves, cycles = (
        x if is_batched else jnp.broadcast_to(x, (games, *x.shape))
        for x, is_batched in zip(arguments, batched, strict=True)
    )
    group = -(-games // _MOST_ROUNDS)

    def judge_group(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        waiting, verdicts = carry
        chosen = lax.top_k(waiting, group)[1]
        found = jax.vmap(_chases_in_cycle)(pieces[chosen], moves[chosen], waiting[chosen])
        return waiting.at[chosen].set(0), verdicts.at[chosen].max(found)

    start = cycles, jnp.zeros((games, 2), bool)
    return lax.while_loop(lambda carry: carry[0].any(), judge_group, start)[1], True
