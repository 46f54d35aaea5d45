"""The observation's planes: terrain, units, fields of fire and the selected unit.

A cell's 39 features are first packed in 8 words, and then unpacked in one pass over the planes,
which is several times quicker than to draw each plane and interleave them.
"""

from functools import reduce
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.backend import barrier
from envs_jax.tactics import rules, units
from envs_jax.tactics.state import NO_UNIT, Army, TacticsState
from envs_jax.tactics.units import FULL_HP, pick

_KINDS, _TERRAINS = len(units.UNIT_NAMES), len(units.TERRAIN_NAMES)
# Word 0 holds flags: terrain, the selected unit, its reach, and a byte for each side's unit, which
# is its kind, that it is there, and that it is ready. Word 1 holds each side's HP. Each side has
# three more words for the HP that can fire at the cell, two kinds to a word.
_SELECTED, _REACH, _FIRST_UNIT = _TERRAINS, _TERRAINS + 1, 16
_PRESENT, _READY = _KINDS, _KINDS + 1
_WORDS = 8


def _layout() -> list[tuple[int, int, int, float]]:
    """The word, first bit, mask and scale of each plane."""

    def flag(bit: int) -> tuple[int, int, int, float]:
        return 0, bit, 1, 1

    def hp(word: int, half: int) -> tuple[int, int, int, float]:
        return word, 16 * half, 0xFFFF, 1 / FULL_HP

    planes = [flag(terrain) for terrain in range(_TERRAINS)]
    for side in range(2):
        unit = _FIRST_UNIT + 8 * side
        planes += [flag(unit + kind) for kind in range(_KINDS)]
        planes += [hp(1, side), flag(unit + _PRESENT), flag(unit + _READY)]
    for side in range(2):
        planes += [hp(2 + 3 * side + kind // 2, kind % 2) for kind in range(_KINDS)]
    return [*planes, flag(_SELECTED), flag(_REACH)]


_WORD, _BIT, _MASK, _SCALE = (np.array(column) for column in zip(*_layout(), strict=True))


class Marks(NamedTuple):
    """What each unit adds to the words of its own cell, and of the cells under its fire."""

    cell: Array  # int32[2, U]
    flags: Array  # int32[2, U]
    hp: Array  # int32[2, U]
    fire: Array  # uint32[2, U, words]
    strength: Array  # int32[2, U, 3]
    selected_cell: Array  # int32[], or -1
    selected_reach: Array  # uint32[words]


def marks(state: TacticsState, both: Army) -> Marks:
    """`both` holds the viewer's army, and then the other."""
    side, kind = np.arange(2, dtype=np.int32)[:, None], both.kind[..., None]
    flags = (both.hp > 0) * (1 << both.kind | 1 << _PRESENT) | both.ready * (1 << _READY)
    mover, is_selected = state.army(state.current_player), state.selected != NO_UNIT
    return Marks(
        cell=both.cell,
        flags=flags << _FIRST_UNIT + 8 * side,
        hp=both.hp << 16 * side,
        fire=rules.fields_of_fire(state.grid, both),
        strength=(kind >> 1 == np.arange(3)) * (both.hp[..., None] << 16 * (kind & 1)),
        selected_cell=jnp.where(is_selected, pick(mover.cell, state.selected), -1),
        selected_reach=jnp.where(is_selected, pick(mover.reach, state.selected), 0),
    )


def draw(state: TacticsState, marks: Marks) -> Array:
    """float32[H, W, 39]."""
    grid, cells = state.grid, jnp.arange(state.grid.cells)
    flags = (
        1 << state.terrain.reshape(-1).astype(jnp.int32)
        | (cells == marks.selected_cell) << _SELECTED
        | grid.contains(marks.selected_reach[None], cells)[0] << _REACH
    )
    hp, fire = jnp.zeros_like(flags), []
    for side in range(2):
        under_fire = grid.contains(marks.fire[side], cells)
        for unit in range(state.slots):
            stands = cells == marks.cell[side, unit]
            flags |= stands * marks.flags[side, unit]
            hp |= stands * marks.hp[side, unit]
        for word in range(3):
            pairs = zip(under_fire, marks.strength[side, :, word], strict=True)
            fire.append(reduce(jnp.add, [jnp.where(hit, strength, 0) for hit, strength in pairs]))
    words = barrier([flags, hp, *fire])
    chosen = words[0][:, None]
    for number in range(1, _WORDS):
        chosen = jnp.where(number == _WORD, words[number][:, None], chosen)
    planes = (chosen >> _BIT & _MASK) * _SCALE.astype(np.float32)
    return barrier(planes).reshape(grid.height, grid.width, -1)
