"""The most that a side can do to an enemy that only waits.

Waiting is always legal, so what cannot be done against it cannot be forced. The bounds are
generous: nothing but terrain blocks a path, and no counter-attack weakens a unit.
"""

import functools

import numpy as np
from scipy.sparse import csgraph, csr_array

from envs_jax.tactics import units
from envs_jax.tactics.units import POWER
from plyzero.tactics.players import kernel
from plyzero.tactics.players.jit import inlined, lowest_bit
from plyzero.tactics.players.position import Record, in_range

# More than any path costs, and than any game lasts.
_OUT_OF_REACH = 2**15
_APPROACH = np.dtype([("points", "u2"), ("turns", "u2")], align=True)


def approaches(terrain: np.ndarray) -> np.ndarray:
    """[kind, cell, target's cell]: the move `points` and whole `turns` before a first attack."""
    return _approaches(terrain.astype(np.int8).tobytes(), *terrain.shape)


@functools.lru_cache(maxsize=8)
def _approaches(terrain: bytes, height: int, width: int) -> np.ndarray:
    ranges = in_range(height, width)
    entry_costs = units.ENTRY_COST[:, np.frombuffer(terrain, np.int8)]
    paths = [csgraph.dijkstra(csr_array(ranges[0] * costs)) for costs in entry_costs]
    table = np.empty((len(units.GAIT), *ranges[0].shape), _APPROACH)
    for kind, gait in enumerate(units.GAIT):
        is_cannon = kind == units.CANNON
        to_fire = [paths[gait][:, c].min(axis=1, initial=np.inf) for c in ranges[int(is_cannon)]]
        points = np.transpose(to_fire)
        # All but a cannon attack in the turn of their last move.
        turns = np.ceil(points / units.MOVE_POINTS[kind]) - (not is_cannon)
        table["points"][kind] = np.minimum(points, _OUT_OF_REACH)
        table["turns"][kind] = np.clip(turns, 0, _OUT_OF_REACH)
    return table


@inlined
def most_harm(
    board: Record, approach: np.ndarray, position: Record, side: int, deadline: int
) -> tuple[int, bool, bool]:
    """Bounds what a side does before the turn `deadline`.

    Returns the most HP that it takes, whether it might wipe the enemy out by then, and whether it
    might ever.
    """
    turns = (deadline - position.turn + ((position.turn & 1) == side)) >> 1
    foes, harm, blows_needed, blows, ever = position.alive[1 - side], 0, 0, 0, True
    while foes:
        foe = lowest_bit(foes)
        foes &= foes - 1
        foe_hp, target = int(position.hp[1 - side, foe]), position.cell[1 - side, foe]
        defence = kernel.cover(board, position, 1 - side, foe)
        slots, total, hardest, blows = position.alive[side], 0, 0, 0
        while slots:
            unit = lowest_bit(slots)
            slots &= slots - 1
            kind = board.kind[side, unit]
            actions = max(turns - 1 + (position.ready[side] >> unit & 1), 0)
            blows += actions
            delay = int(approach[kind, position.cell[side, unit], target].turns)
            if delay < _OUT_OF_REACH:
                # A blow is hardest when its target is down to 1 HP.
                power = POWER[kind, board.kind[1 - side, foe]]
                damage = kernel.blow(power, position.hp[side, unit], defence, 1)
                total += damage * max(actions - delay, 0)
                hardest = max(hardest, damage)
        harm += min(total, foe_hp)
        blows_needed += 1 if hardest >= foe_hp else 2
        ever &= hardest > 0
    return harm, harm == position.total_hp[1 - side] and blows_needed <= blows, ever
