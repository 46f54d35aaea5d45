"""Between states and what people write: maps, and moves such as `3,4>5,4x6,4`."""

import re
from collections.abc import Iterator, Sequence
from typing import SupportsInt

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.inputs import InputError
from envs_jax.tactics import rules
from envs_jax.tactics.maps import Map, Unit
from envs_jax.tactics.state import NO_UNIT, Army, TacticsState
from envs_jax.tactics.units import CANNON, UNIT_NAMES

Place = tuple[int, int]


def coordinates(cell: SupportsInt, width: int) -> Place:
    """A cell's (x, y) in the map file, whose border is row and column 0."""
    return int(cell) % width + 1, int(cell) // width + 1


def format_move(*places: Place) -> str:
    """Writes a move from its origin, its destination and, for an attack, its target."""
    origin, destination, *target = (f"{x},{y}" for x, y in places)
    return "x".join([f"{origin}>{destination}", *target])


def parse_move(move: str) -> list[Place]:
    """The places that `format_move` wrote."""
    return [(int(x), int(y)) for x, y in re.findall(r"(\d+),(\d+)", move)]


def move_name(board: Map, move: str) -> str:
    """Names a legal move by its units: `Panzer 3,4 to 5,4, attacks infantry 6,4`."""
    kinds = {f"{unit.x},{unit.y}": UNIT_NAMES[unit.kind] for unit in board.units}
    origin, destination, *targets = re.split("[>x]", move)
    deeds = [f"to {destination}"] * (destination != origin)
    deeds += [f"attacks {kinds[target]} {target}" for target in targets]
    return f"{kinds[origin].capitalize()} {origin} {', '.join(deeds) or 'waits'}"


def army_size(board: Map) -> int:
    """The number of units of the larger side."""
    return max(sum(unit.team == team for unit in board.units) for team in (0, 1))


def to_state(board: Map, height: int, width: int, slots: int) -> TacticsState:
    """Sets a map up in a game of the given shape. A smaller map is filled out with walls."""
    inner = np.array(board.terrain, np.int8)[1:-1, 1:-1]
    if inner.shape[0] > height or inner.shape[1] > width or army_size(board) > slots:
        raise InputError(
            f"this game holds a playing area of {width}x{height} and {slots} units a side; "
            'make one for the larger map with envs_jax.make("tactics", map=FILE)'
        )
    terrain = np.pad(inner, [(0, height - inner.shape[0]), (0, width - inner.shape[1])])
    kind, cell, hp, acted, order = np.zeros((5, 2, slots), np.int32)
    selected = None
    for team in (0, 1):
        members = [(number, unit) for number, unit in enumerate(board.units) if unit.team == team]
        for slot, (number, unit) in enumerate(members):
            kind[team, slot], cell[team, slot] = unit.kind, (unit.y - 1) * width + unit.x - 1
            hp[team, slot], acted[team, slot], order[team, slot] = unit.hp, unit.acted, number
            if (unit.x, unit.y) == board.selected:
                selected = slot
    state: TacticsState = _start(
        terrain,
        Army(*map(jnp.asarray, (kind, cell, hp, acted.astype(bool), hp))),
        order.astype(np.int8),
        *np.array([board.turn, board.turn_limit, board.hp_threshold], np.int32),
    )
    return state if selected is None else state.replace(selected=jnp.int32(selected))


def to_map(state: TacticsState) -> Map:
    """The map of a position, without its dead units."""
    state = jax.device_get(state)
    armies, width = state.armies, state.grid.width
    living = sorted(zip(*np.nonzero(armies.hp), strict=True), key=lambda u: state.file_order[u])
    units = tuple(
        Unit(
            *coordinates(int(armies.cell[u]), width),
            int(armies.kind[u]),
            int(u[0]),
            int(armies.hp[u]),
            bool(armies.acted[u]),
        )
        for u in living
    )
    chosen = int(armies.cell[state.current_player, state.selected])
    return Map(
        tuple(map(tuple, np.pad(state.terrain, 1).tolist())),
        units,
        int(state.turn_limit),
        int(state.hp_threshold),
        int(state.turn),
        coordinates(chosen, width) if _has_chosen(state) else None,
    )


def whole_moves(state: TacticsState) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Yields the text and the decisions of every legal whole move."""
    state = jax.device_get(state)
    if state.terminated:
        return
    masks, choosing = np.asarray(_orders_of_each_unit(state)), state.selected == NO_UNIT
    ready = np.flatnonzero(state.armies.ready[state.current_player]).tolist()
    for unit in ready if choosing else [int(state.selected)]:
        for action in np.flatnonzero(masks[unit]).tolist():
            actions = (unit, action) if choosing else (action,)
            yield move_text(state, actions), actions


def move_text(state: TacticsState, actions: Sequence[int]) -> str:
    """Writes the whole move that these decisions complete. It reads them as `rules.decode` does."""
    grid, mover, cells = state.grid, int(state.current_player), np.asarray(state.armies.cell)
    unit, order = int(actions[0] if len(actions) > 1 else state.selected), actions[-1] - state.slots
    places = [cells[mover, unit], order]
    if order >= grid.cells:
        foe, side = divmod(order - grid.cells, 4)
        stays, target = np.asarray(state.armies.kind)[mover, unit] == CANNON, cells[1 - mover, foe]
        places[1:] = places[0] if stays else grid.neighbour[target, side], target
    return format_move(*(coordinates(cell, grid.width) for cell in places))


def _has_chosen(state: TacticsState) -> bool:
    return bool(state.selected >= 0 and state.armies.ready[state.current_player].sum() > 1)


_start = jax.jit(rules.start)


@jax.jit
def _orders_of_each_unit(state: TacticsState) -> Array:
    """bool[U, num_actions]: what each unit could do if it were selected."""
    units = jnp.arange(state.slots)
    return jax.vmap(lambda unit: rules.legal_actions(state.replace(selected=unit)))(units)
