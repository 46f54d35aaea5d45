"""The rules on the host, one whole unit action a step. Nothing here allocates.

A move is one integer that holds the unit's slot, its destination and its target's slot.
"""

import numpy as np

from envs_jax.tactics.state import NO_UNIT
from envs_jax.tactics.units import AIR, CANNON, GAIT, MOVE_POINTS, POWER
from plyzero.tactics.players.jit import ONE, ZERO, Word, compiled, count_bits, inlined, lowest_bit
from plyzero.tactics.players.position import Record, Setup

MOVE_BITS = 21


@inlined
def pack_move(unit: int, destination: int, foe: int) -> int:
    """`foe` is `NO_UNIT` for a move without an attack."""
    return unit | (foe + 1) << 5 | destination << 11


@inlined
def unpack_move(move: int) -> tuple[int, int, int]:
    """The unit, the destination and the foe."""
    return move & 31, move >> 11, (move >> 5 & 63) - 1


@inlined
def cell_in_word(cell: int, word: int) -> Word:
    """One word of the set that holds only this cell."""
    return ONE << (cell & 63) if cell >> 6 == word else ZERO


@inlined
def shifted(board: Record, before: Word, cells: Word, after: Word, word: int) -> tuple[Word, ...]:
    """One word of a set, moved a step in each of the four directions, given the words around it."""
    return (
        (cells << 1 | before >> 63) & board.not_west_edge[word],
        (cells >> 1 | after << 63) & board.not_east_edge[word],
        cells << board.width | before >> (64 - board.width),
        cells >> board.width | after << (64 - board.width),
    )


@inlined
def find_paths(board: Record, position: Record, unit: int) -> None:
    """Brings a unit's `paths` up to date. Only foes block them, so they last most of a turn."""
    if position.paths_known >> unit & 1:
        return
    side, words = position.turn & 1, len(position.within)
    kind = board.kind[side, unit]
    gait = GAIT[kind]
    for word in range(words):
        position.within[word] = cell_in_word(position.cell[side, unit], word)
        position.rim[word] = ZERO
    for _ in range(MOVE_POINTS[kind]):
        before = ZERO
        for word in range(words):
            within = position.within[word]
            after = position.within[word + 1] if word + 1 < words else ZERO
            east, west, south, north = shifted(board, before, within, after, word)
            rim = (east | west | south | north) & ~position.occupied[1 - side, word]
            entered = rim & board.costs_one[gait, word]
            entered |= position.rim[word] & board.costs_two[gait, word]
            position.within[word], position.rim[word], before = within | entered, rim, within
    for word in range(words):
        position.paths[unit, word] = position.within[word]
    position.paths_known |= 1 << unit


@inlined
def destinations(position: Record, unit: int, word: int) -> Word:
    """One word of the cells where a unit, whose paths are known, can end its move."""
    side = position.turn & 1
    here = cell_in_word(position.cell[side, unit], word)
    return position.paths[unit, word] & ~position.occupied[side, word] | here


@inlined
def firing_cells(board: Record, position: Record, unit: int, foe: int, word: int) -> Word:
    """One word of the cells from which a unit, whose paths are known, can attack a foe."""
    side = position.turn & 1
    target = position.cell[1 - side, foe]
    if board.kind[side, unit] == CANNON:
        return cell_in_word(position.cell[side, unit], word) & board.in_range[1, target, word]
    return destinations(position, unit, word) & board.in_range[0, target, word]


@inlined
def cover(board: Record, position: Record, side: int, unit: int) -> int:
    """The defence of a unit where it stands. Planes have none."""
    return board.defence[position.cell[side, unit]] * (GAIT[board.kind[side, unit]] != AIR)


@inlined
def blow(power: int, hp: int, defence: int, target_hp: int) -> int | np.int64:
    """The damage formula, before it is capped at the target's HP."""
    return np.int64(np.uint32(power * hp + 70) // np.uint32(100 + defence * target_hp))


@inlined
def hit(board: Record, position: Record, side: int, unit: int, foe: int) -> int | np.int64:
    """The HP that one blow of a side's unit takes from a foe."""
    power = POWER[board.kind[side, unit], board.kind[1 - side, foe]]
    foe_hp = np.int64(position.hp[1 - side, foe])
    defence = cover(board, position, 1 - side, foe)
    return min(foe_hp, blow(power, position.hp[side, unit], defence, foe_hp))


@inlined
def _strike(board: Record, position: Record, side: int, unit: int, foe: int) -> bool:
    """Deals one blow, and says whether the foe survives it."""
    damage, other = hit(board, position, side, unit, foe), 1 - side
    position.hp[other, foe] -= damage
    position.total_hp[other] -= damage
    if position.hp[other, foe]:
        return True
    cell = position.cell[other, foe]
    position.occupied[other, cell >> 6] ^= ONE << (cell & 63)
    position.alive[other] &= ~(1 << foe)
    position.ready[other] &= ~(1 << foe)
    position.paths_known = 0
    return False


@inlined
def wiped_out(position: Record) -> bool:
    """Whether a side has no units."""
    return position.alive[0] == 0 or position.alive[1] == 0


@inlined
def play(board: Record, position: Record, move: int) -> None:
    """Makes a legal move in place. It does not look at the turn limit."""
    unit, destination, foe = unpack_move(move)
    side = position.turn & 1
    origin = position.cell[side, unit]
    position.occupied[side, origin >> 6] ^= ONE << (origin & 63)
    position.occupied[side, destination >> 6] ^= ONE << (destination & 63)
    position.cell[side, unit] = destination
    position.ready[side] &= ~(1 << unit)
    if foe != NO_UNIT:
        survives = _strike(board, position, side, unit, foe)
        if survives and board.kind[side, unit] != CANNON and board.kind[1 - side, foe] != CANNON:
            _strike(board, position, 1 - side, foe, unit)
    # A loop, because a side whose units all start acted passes its first turn.
    while position.ready[side] == 0 and not wiped_out(position):
        position.ready[side] = position.alive[side]
        position.turn += 1
        position.paths_known = 0
        side = 1 - side


@inlined
def is_over(board: Record, position: Record) -> bool:
    """Whether the game has ended."""
    return wiped_out(position) or position.turn >= board.turn_limit


@inlined
def result(board: Record, position: Record) -> int:
    """Red's result in a finished game: 1, 0 or -1."""
    lead = position.total_hp[0] - position.total_hp[1]
    if wiped_out(position) or abs(lead) > board.hp_threshold:
        return 1 if lead > 0 else -1
    return 0


@inlined
def list_moves(
    board: Record, position: Record, slots: int, harmless: bool, moves: np.ndarray, end: int
) -> int:
    """Writes moves from `moves[end]` on, and returns the new end.

    They go unit by unit, for those in the bit mask `slots`: its attacks and then its plain moves.
    Attacks that deal no damage are listed only if `harmless`.
    """
    side = position.turn & 1
    while slots:
        unit = lowest_bit(slots)
        slots &= slots - 1
        find_paths(board, position, unit)
        foes = position.alive[1 - side]
        while foes:
            foe = lowest_bit(foes)
            foes &= foes - 1
            for word in range(len(position.within)):
                cells = firing_cells(board, position, unit, foe, word)
                if cells and (harmless or hit(board, position, side, unit, foe)):
                    end = _list_cells(unit, cells, word, foe, moves, end)
        for word in range(len(position.within)):
            end = _list_cells(unit, destinations(position, unit, word), word, NO_UNIT, moves, end)
    return end


@inlined
def _list_cells(unit: int, cells: Word, word: int, foe: int, moves: np.ndarray, end: int) -> int:
    for _ in range(count_bits(cells)):
        moves[end] = pack_move(unit, 64 * word + lowest_bit(cells), foe)
        cells &= cells - ONE
        end += 1
    return end


def legal_moves(setup: Setup, harmless: bool = True) -> np.ndarray:
    """int64[N]: the moves in an unfinished game, of the selected unit if there is one."""
    board, position, selected, most_moves = setup
    slots = int(position["ready"][position["turn"] % 2]) if selected == NO_UNIT else 1 << selected
    moves = np.empty(most_moves, np.int64)
    return moves[: _list_moves(board, position, slots, harmless, moves)]


@compiled
def _list_moves(
    board: Record, position: Record, slots: int, harmless: bool, moves: np.ndarray
) -> int:
    return list_moves(board, position, slots, harmless, moves, 0)
