"""The exact search. It answers one question: can the attacker force a win by a deadline?

An answer is a turn number, `when`. If it is at most the deadline, the attacker wins by then.
Otherwise no earlier deadline would do. So the attacker wants it small, and the defender large.

More time never spoils a forced wipe-out, so one table entry serves every deadline. More time can
spoil a win on HP, so while one is possible an entry holds for its exact number of turns left.
"""

from typing import NamedTuple

import numpy as np

from envs_jax.tactics.state import NO_UNIT
from envs_jax.tactics.units import POWER
from plyzero.tactics.players import kernel, passive, table
from plyzero.tactics.players.jit import Word, compiled, copy_record, inlined, lowest_bit
from plyzero.tactics.players.kernel import MOVE_BITS
from plyzero.tactics.players.position import Record, Setup
from plyzero.tactics.players.table import NEVER

#: The answer when the nodes or the stack ran out.
UNKNOWN = -1
_MOST_ACTIONS = 2048  # in one line of play
_MOST_MOVES = 2**20  # waiting to be tried, along that line
# Later moves are tried as they come, since sorting them costs more than it saves.
_SORTED_MOVES = 48
_FRAME = np.dtype(
    [(name, "i8") for name in ("first", "next", "end", "move", "when", "nodes_before")]
    + [("place", "u8"), ("check", "u8")],
    align=True,
)


class Question(NamedTuple):
    """Whether `attacker` wins before the turn `deadline`: by a wipe-out, or `on_hp` as well."""

    attacker: int
    deadline: int
    on_hp: bool


class Workspace(NamedTuple):
    """The arrays that searches of one position use."""

    entries: np.ndarray
    salt: np.ndarray
    approach: np.ndarray
    positions: np.ndarray
    frames: np.ndarray
    moves: np.ndarray


def workspace(setup: Setup, terrain: np.ndarray, entries: np.ndarray) -> Workspace:
    """Prepares to search a position, with a table that may hold earlier proofs."""
    positions = np.empty(_MOST_ACTIONS + 1, setup.position.dtype)
    positions[0] = setup.position
    return Workspace(
        entries,
        table.map_salt(terrain, int(setup.board["hp_threshold"])),
        passive.approaches(terrain),
        positions,
        np.empty(_MOST_ACTIONS, _FRAME),
        np.empty(_MOST_MOVES + setup.most_moves, np.int64),
    )


@compiled
def prove(
    board: Record, space: Workspace, root_moves: np.ndarray, question: Question, budget: int
) -> tuple[int, int, int]:
    """Searches depth first, with the mover held to `root_moves`.

    Returns `when`, the move that gets the mover its way if one does, and the nodes used.
    """
    moves, frames, deadline = space.moves, space.frames, question.deadline
    for index in range(len(root_moves)):
        moves[index] = root_moves[index]
    depth = nodes = listed = 0
    _open(frames[0], 0, (space.positions[0].turn & 1) == question.attacker, 0)
    unseen = len(root_moves)
    while True:
        frame, position, child = frames[depth], space.positions[depth], space.positions[depth + 1]
        attacking = (position.turn & 1) == question.attacker
        decided = (frame.when <= deadline) == attacking
        if decided or (unseen == 0 and frame.next == frame.end):
            if depth == 0:
                return frame.when, frame.move, nodes
            turns, work = frame.when - position.turn, nodes - frame.nodes_before
            table.store(
                space.entries, frame.place, frame.check, turns, frame.when <= deadline, work
            )
            depth, unseen = depth - 1, 0
            parent_attacks = (space.positions[depth].turn & 1) == question.attacker
            _back_up(frames[depth], parent_attacks, frame.when)
            continue
        if nodes >= budget:
            return UNKNOWN, 0, nodes

        # Every move gets its static bound before any is searched, as one may decide at once.
        first_pass = unseen > 0
        frame.move = moves[listed] if first_pass else _take_best(frame, moves)
        if first_pass:
            listed, unseen = listed + 1, unseen - 1
        nodes += 1
        copy_record(child, position)
        kernel.play(board, child, frame.move)
        when, least, place, check = _static_bound(board, space, child, question)
        if when != UNKNOWN:
            _back_up(frame, attacking, when)
        elif first_pass:
            priority = _move_order(board, space.approach, position, child, frame.move, attacking)
            if not attacking:
                priority += least << 20  # The defence that held for longest so far goes first.
            moves[frame.end] = priority << MOVE_BITS | frame.move
            frame.end += 1
        elif depth + 1 == len(frames) or frame.end > _MOST_MOVES:
            return UNKNOWN, 0, nodes
        else:
            depth, listed = depth + 1, frame.end
            _open(frames[depth], listed, (child.turn & 1) == question.attacker, nodes)
            frames[depth].place, frames[depth].check = place, check
            slots = child.ready[child.turn & 1]
            unseen = kernel.list_moves(board, child, slots, True, moves, listed) - listed


@inlined
def _open(frame: Record, first: int, attacking: bool, nodes: int) -> None:
    frame.first = frame.next = frame.end = first
    frame.when, frame.nodes_before = NEVER if attacking else 0, nodes


@inlined
def _back_up(frame: Record, attacking: bool, when: int) -> None:
    frame.when = min(frame.when, when) if attacking else max(frame.when, when)


@inlined
def _take_best(frame: Record, moves: np.ndarray) -> int:
    best = frame.next
    if frame.next - frame.first < _SORTED_MOVES:
        for index in range(frame.next + 1, frame.end):
            if moves[index] > moves[best]:
                best = index
    move, moves[best] = moves[best], moves[frame.next]
    frame.next += 1
    return move & ((1 << MOVE_BITS) - 1)


@inlined
def _static_bound(
    board: Record, space: Workspace, position: Record, question: Question
) -> tuple[int, int, Word, Word]:
    """`when` if it needs no search, or UNKNOWN; then a lower bound on it, and the table's key."""
    attacker, deadline, on_hp = question
    turn, no_key = position.turn, np.uint64(0)
    if kernel.wiped_out(position):
        return turn + 1 if position.alive[attacker] else NEVER, 0, no_key, no_key
    # HP never grows, and an enemy that is not wiped out has at least 1.
    on_hp = on_hp and position.total_hp[attacker] - 1 > board.hp_threshold
    spare = position.total_hp[attacker] - position.total_hp[1 - attacker] - board.hp_threshold
    harm, in_time, ever = passive.most_harm(board, space.approach, position, attacker, deadline)
    if not in_time and not (on_hp and spare + harm > 0):
        # A wipe-out can be forced only in one of the attacker's own turns.
        next_chance = deadline + 1 + ((deadline & 1) != attacker)
        return next_chance if ever else NEVER, 0, no_key, no_key
    if on_hp and spare > 0:
        loss, _, _ = passive.most_harm(board, space.approach, position, 1 - attacker, deadline)
        if spare > loss:
            return deadline, 0, no_key, no_key

    code = 2 * (1 + (deadline - turn) * on_hp) + attacker
    place, check = table.key_of(board, position, space.salt, code)
    least, most, _ = table.look_up(space.entries, place, check)
    if turn + most <= deadline:
        return turn + most, 0, place, check
    if turn + least > deadline:
        return turn + least, 0, place, check
    return UNKNOWN, turn + least if least else 0, place, check


@inlined
def _move_order(
    board: Record, approach: np.ndarray, position: Record, child: Record, move: int, attacking: bool
) -> int:
    """Orders moves: good trades first, then the attacker closes in and the defender flees."""
    unit, destination, target = kernel.unpack_move(move)
    side = position.turn & 1
    kind, origin = board.kind[side, unit], position.cell[side, unit]
    foes, before, after = position.alive[1 - side], 99, 99
    while foes:
        foe = lowest_bit(foes)
        foes &= foes - 1
        foe_kind, cell = board.kind[1 - side, foe], position.cell[1 - side, foe]
        if attacking and POWER[kind, foe_kind]:
            before = min(before, int(approach[kind, origin, cell].points))
            after = min(after, int(approach[kind, destination, cell].points))
        elif not attacking and POWER[foe_kind, kind]:
            before = min(before, int(approach[foe_kind, cell, origin].points))
            after = min(after, int(approach[foe_kind, cell, destination].points))
    priority = before - after if attacking else after - before
    if target != NO_UNIT:
        damage = position.total_hp[1 - side] - child.total_hp[1 - side]
        counter = position.total_hp[side] - child.total_hp[side]
        kills = child.hp[1 - side, target] == 0
        priority += 16 * (damage - counter) + 8 * (damage > 0) + 128 * kills
    return priority
