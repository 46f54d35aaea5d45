"""Random games to the end. Moves are counted and drawn on bitboards, and never listed."""

import numpy as np

from envs_jax.tactics.state import NO_UNIT
from envs_jax.tactics.units import CANNON
from plyzero.tactics.players import kernel
from plyzero.tactics.players.jit import (
    ZERO,
    compiled,
    count_bits,
    inlined,
    lowest_bit,
    nth_bit,
    random_below,
)
from plyzero.tactics.players.position import Record

#: Four times in five any attack of the side. Otherwise any unit, and any of its plain moves or
#: damaging attacks.
M_UCT = 0
#: Any attack of the side while there is one. Otherwise any of the side's plain moves.
ATTACK_FIRST = 1
_NO_MOVE = -1


@compiled
def play_out(board: Record, position: Record, policy: int, seed: np.ndarray) -> int:
    """Finishes the game in place, and returns Red's result."""
    while not kernel.is_over(board, position):
        kernel.play(board, position, random_move(board, position, policy, seed))
    return kernel.result(board, position)


@inlined
def random_move(board: Record, position: Record, policy: int, seed: np.ndarray) -> int:
    """Draws a move as the policy does. Each of its choices is uniform."""
    if policy == ATTACK_FIRST or random_below(seed, 5) < 4:
        move = _any_attack(board, position, seed)
        if move != _NO_MOVE:
            return move
    if policy == ATTACK_FIRST:
        return _any_plain_move(position, seed)
    return _any_move_of_any_unit(board, position, seed)


@inlined
def _any_attack(board: Record, position: Record, seed: np.ndarray) -> int:
    """Leaves the paths of every ready unit known."""
    side = position.turn & 1
    slots, total, attacker, attacks = position.ready[side], 0, 0, 0
    while slots:
        unit = lowest_bit(slots)
        slots &= slots - 1
        kernel.find_paths(board, position, unit)
        count = _count_attacks(board, position, unit)
        total += count
        if random_below(seed, total) < count:  # Reservoir sampling, weighted by the count.
            attacker, attacks = unit, count
    if total == 0:
        return _NO_MOVE
    foes = position.alive[1 - side]
    return _nth_attack(board, position, attacker, foes, random_below(seed, attacks))


@inlined
def _any_plain_move(position: Record, seed: np.ndarray) -> int:
    slots, total, mover, moves = position.ready[position.turn & 1], 0, 0, 0
    while slots:
        unit = lowest_bit(slots)
        slots &= slots - 1
        count = _count_plain_moves(position, unit)
        total += count
        if random_below(seed, total) < count:
            mover, moves = unit, count
    return _nth_plain_move(position, mover, random_below(seed, moves))


@inlined
def _any_move_of_any_unit(board: Record, position: Record, seed: np.ndarray) -> int:
    side = position.turn & 1
    ready = position.ready[side]
    unit = nth_bit(ready, random_below(seed, count_bits(ready)))
    kernel.find_paths(board, position, unit)
    foes, victims, attacks = position.alive[1 - side], 0, 0
    while foes:
        foe = lowest_bit(foes)
        foes &= foes - 1
        hurts = kernel.hit(board, position, side, unit, foe) > 0
        victims |= hurts << foe
        for word in range(len(position.within)):
            attacks += hurts * count_bits(kernel.firing_cells(board, position, unit, foe, word))
    n = random_below(seed, attacks + _count_plain_moves(position, unit))
    if n < attacks:
        return _nth_attack(board, position, unit, victims, n)
    return _nth_plain_move(position, unit, n - attacks)


@inlined
def _count_attacks(board: Record, position: Record, unit: int) -> int:
    side, words, count = position.turn & 1, len(position.within), 0
    for word in range(words):
        foes = position.occupied[1 - side, word]
        if board.kind[side, unit] == CANNON:
            count += count_bits(foes & board.in_range[1, position.cell[side, unit], word])
            continue
        before = position.occupied[1 - side, word - 1] if word else ZERO
        after = position.occupied[1 - side, word + 1] if word + 1 < words else ZERO
        east, west, south, north = kernel.shifted(board, before, foes, after, word)
        cells = kernel.destinations(position, unit, word)
        count += count_bits(cells & east) + count_bits(cells & west)
        count += count_bits(cells & south) + count_bits(cells & north)
    return count


@inlined
def _count_plain_moves(position: Record, unit: int) -> int:
    count = 0
    for word in range(len(position.within)):
        count += count_bits(kernel.destinations(position, unit, word))
    return count


@inlined
def _nth_attack(board: Record, position: Record, unit: int, foes: int, n: int) -> int:
    while foes:
        foe = lowest_bit(foes)
        foes &= foes - 1
        for word in range(len(position.within)):
            cells = kernel.firing_cells(board, position, unit, foe, word)
            if n < count_bits(cells):
                return kernel.pack_move(unit, 64 * word + nth_bit(cells, n), foe)
            n -= count_bits(cells)
    return _NO_MOVE


@inlined
def _nth_plain_move(position: Record, unit: int, n: int) -> int:
    for word in range(len(position.within)):
        cells = kernel.destinations(position, unit, word)
        if n < count_bits(cells):
            return kernel.pack_move(unit, 64 * word + nth_bit(cells, n), NO_UNIT)
        n -= count_bits(cells)
    return _NO_MOVE
