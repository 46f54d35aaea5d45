"""The rules.

With U unit slots a side and C cells, the actions are: U choices of a unit; then C moves of it;
then 4 U attacks, as (enemy, the side of it to fire from). A cannon's attack uses side 0.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.backend import barrier
from envs_jax.lanes import batch_last
from envs_jax.tactics import units
from envs_jax.tactics.grid import DIRECTIONS, Grid
from envs_jax.tactics.state import NO_UNIT, SIDE_NAMES, Army, TacticsState
from envs_jax.tactics.units import CANNON, look_up, pick


class Order(NamedTuple):
    """An action, decoded. The fields have the shape of the action."""

    is_choice: Array
    is_attack: Array
    unit: Array  # the mover's slot
    destination: Array  # cell
    foe: Array  # the enemy's slot, if it is an attack


def start(
    terrain: Array, armies: Army, file_order: Array, turn: Array, limit: Array, threshold: Array
) -> TacticsState:
    """Makes the position that a map describes. `armies.reach` is ignored."""
    state = TacticsState(
        current_player=turn % 2,
        terminated=jnp.zeros((), bool),
        rewards=jnp.zeros(2, jnp.float32),
        terrain=terrain,
        armies=armies,
        file_order=file_order,
        selected=jnp.int32(NO_UNIT),
        turn=turn,
        turn_limit=limit,
        hp_threshold=threshold,
    )
    return _await_decision(_judge(state))


def with_reach(state: TacticsState) -> TacticsState:
    """Works out where every unit could move: enemies block a path, and friends its end."""
    grid, armies = state.grid, state.armies
    terrain = state.terrain.reshape(-1)
    cost = jnp.stack([pick(costs, terrain) for costs in units.ENTRY_COST])
    gait = pick(units.GAIT, armies.kind)[..., None]
    here = grid.single(jnp.where(armies.hp > 0, armies.cell, -1))
    occupied = jnp.sum(here, axis=1, keepdims=True, dtype=jnp.uint32)
    costs_one, costs_two = (pick(grid.pack(cost == c), gait) & ~occupied[::-1] for c in (1, 2))
    points = pick(units.MOVE_POINTS, armies.kind)[..., None]

    def spend_a_point(spent: Array, reached: tuple[Array, Array]) -> tuple[Array, Array]:
        within, earlier_rim = reached
        rim = grid.adjacent(within)
        entered = (rim & costs_one) | (earlier_rim & costs_two)
        return jnp.where(spent < points, within | entered, within), rim

    most = int(units.MOVE_POINTS.max())
    within, _ = jax.lax.fori_loop(0, most, spend_a_point, (here, jnp.zeros_like(here)))
    return state.replace(armies=armies._replace(reach=(within & ~occupied) | here))


def in_cannon_range(distance: Array) -> Array:
    """Cannons fire two or three cells, over anything."""
    return (distance == 2) | (distance == 3)


def fields_of_fire(grid: Grid, army: Army) -> Array:
    """uint32[..., words]: the cells that each unit could strike with its next action."""
    here = grid.single(army.cell)
    one_away = barrier(grid.adjacent(here))
    two_away = grid.adjacent(one_away) & ~here
    ranged = two_away | grid.adjacent(two_away) & ~one_away
    fire = jnp.where((army.kind == CANNON)[..., None], ranged, grid.adjacent(army.reach))
    return jnp.where((army.hp > 0)[..., None], fire, 0)


def possible_attacks(grid: Grid, army: Army, foes: Army) -> Array:
    """bool[U, U, 4], by attacker, target and firing side, whether or not the attacker has acted."""
    firing_cells = barrier(grid.neighbours(foes.cell))
    close = grid.contains(army.reach, firing_cells.ravel()).reshape(-1, *firing_cells.shape)
    ranged = barrier(in_cannon_range(grid.distance(army.cell[:, None], foes.cell)))
    by_type = jnp.where(
        (army.kind == CANNON)[:, None, None], ranged[..., None] & (np.arange(4) == 0), close
    )
    return by_type & ((army.hp > 0)[:, None] & (foes.hp > 0))[..., None]


def attack_outcomes(state: TacticsState, army: Army, foes: Army) -> tuple[Array, Array]:
    """The damage int32[U, U, 1] and counter damage int32[U, U, 4] of `possible_attacks`."""
    return units.fight(
        army.kind[:, None, None],
        army.hp[:, None, None],
        state.terrain_at(state.grid.neighbours(foes.cell)),
        foes.kind[:, None],
        foes.hp[:, None],
        state.terrain_at(foes.cell)[:, None],
    )


@jax.jit
@batch_last
def legal_actions(state: TacticsState) -> Array:
    """bool[5 U + C]. A finished game allows action 0."""
    army, foes = state.army(state.current_player), state.army(1 - state.current_player)
    unit = jax.tree.map(lambda field: pick(field, state.selected)[None], army)
    choosing = state.selected == NO_UNIT
    mask = jnp.concatenate(
        [
            army.ready & choosing,
            state.grid.unpack(unit.reach[0]) & ~choosing,
            possible_attacks(state.grid, unit, foes).reshape(-1) & ~choosing,
        ]
    )
    return jnp.where(state.terminated, np.arange(mask.size) == 0, mask)


def decode(state: TacticsState, action: Array) -> Order:
    """Says what actions of any shape mean here."""
    army, foes = state.army(state.current_player), state.army(1 - state.current_player)
    first_attack = state.slots + state.grid.cells
    is_choice, is_attack = action < state.slots, action >= first_attack
    unit = jnp.where(is_choice, action, state.selected)
    attack = jnp.maximum(action - first_attack, 0)
    foe, side = attack >> 2, attack & 3
    stays = is_choice | (is_attack & (pick(army.kind, unit) == CANNON))
    firing_cell = pick(foes.cell, foe) + pick(DIRECTIONS @ [state.grid.width, 1], side)
    destination = jnp.where(is_attack, firing_cell, action - state.slots)
    destination = jnp.where(stays, pick(army.cell, unit), destination)
    return Order(is_choice, is_attack, unit, destination, foe)


def combat(state: TacticsState, order: Order) -> tuple[Array, Array]:
    """The damage and the counter damage of orders. Both are 0 for what is not an attack."""
    army, foes = state.army(state.current_player), state.army(1 - state.current_player)
    damage, counter = units.fight(
        pick(army.kind, order.unit),
        pick(army.hp, order.unit),
        state.terrain_at(order.destination),
        pick(foes.kind, order.foe),
        pick(foes.hp, order.foe),
        pick(state.terrain_at(foes.cell), order.foe),
    )
    return damage * order.is_attack, counter * order.is_attack


@jax.jit
@batch_last
def step(state: TacticsState, action: Array) -> TacticsState:
    """Takes one decision in an unfinished game."""
    order = decode(state, action)
    damage, counter = combat(state, order)
    ours = (np.arange(2) == state.current_player)[:, None]
    slot = np.arange(state.slots)
    actor = ours & (slot == order.unit) & ~order.is_choice
    target = ~ours & (slot == order.foe)
    armies = state.armies._replace(
        cell=jnp.where(actor, order.destination, state.armies.cell),
        hp=state.armies.hp - actor * counter - target * damage,
        acted=state.armies.acted | actor,
    )
    selected = jnp.where(order.is_choice, order.unit, NO_UNIT)
    return _await_decision(_judge(state.replace(armies=armies, selected=selected)))


def hp_lead(state: TacticsState) -> Array:
    """Red's HP less Blue's."""
    return state.armies.hp[0].sum() - state.armies.hp[1].sum()


def _judge(state: TacticsState) -> TacticsState:
    """A side with no units loses. At the turn limit a lead above the threshold wins."""
    wiped_out = jnp.any(jnp.all(state.armies.hp == 0, axis=1))
    lead = hp_lead(state)
    over = wiped_out | (state.turn >= state.turn_limit)
    decided = over & (wiped_out | (jnp.abs(lead) > state.hp_threshold))
    red = jnp.where(decided, jnp.sign(lead), 0)
    return state.replace(terminated=over, rewards=jnp.stack([red, -red]).astype(jnp.float32))


def ending(state: TacticsState) -> str:
    """Says why a finished game ended."""
    lead, needed = int(hp_lead(state)), int(state.hp_threshold) + 1
    leader, other = SIDE_NAMES[lead < 0], SIDE_NAMES[lead >= 0]
    if not state.armies.hp.any(axis=1).all():
        return f"{leader} wins: {other} has no units left"
    if lead == 0:
        return "A draw at the turn limit: the sides have equal HP"
    if abs(lead) < needed:
        return f"A draw at the turn limit: {leader} leads by {abs(lead)} HP and needed {needed}"
    return f"{leader} wins at the turn limit with a lead of {abs(lead)} HP"


def _end_turn_if_done(state: TacticsState) -> TacticsState:
    done = ~state.army(state.current_player).ready.any() & ~state.terminated
    rested = done & (np.arange(2) == state.current_player)[:, None]
    turn = state.turn + done
    armies = state.armies._replace(acted=state.armies.acted & ~rested)
    return _judge(state.replace(armies=armies, turn=turn, current_player=turn % 2))


def _await_decision(state: TacticsState) -> TacticsState:
    # Twice, because a side whose units all start acted passes its first turn.
    state = _end_turn_if_done(_end_turn_if_done(state))
    ready = state.army(state.current_player).ready
    only_choice = (ready.sum() == 1) & ~state.terminated
    selected = jnp.where(only_choice, jnp.argmax(ready), state.selected)
    return with_reach(state.replace(selected=selected))


def transform(state: TacticsState, symmetry: Array) -> TacticsState:
    """Flips or turns the board."""
    grid = state.grid
    terrain = state.terrain.reshape(-1)[look_up(grid.cell_source, symmetry)]
    armies = state.armies._replace(cell=look_up(grid.cell_image, symmetry, state.armies.cell))
    return with_reach(state.replace(terrain=terrain.reshape(state.terrain.shape), armies=armies))


def transform_actions(state: TacticsState, actions: Array, symmetry: Array) -> Array:
    """The twins of actions on the flipped or turned board."""
    grid, order = state.grid, decode(state, actions)
    move = state.slots + look_up(grid.cell_image, symmetry, actions - state.slots)
    side = (actions - state.slots - grid.cells) % 4
    attack = actions - side + look_up(grid.direction_image, symmetry, side)
    is_cannon = state.army(state.current_player).kind[order.unit] == CANNON
    unchanged = order.is_choice | (order.is_attack & is_cannon)
    return jnp.where(unchanged, actions, jnp.where(order.is_attack, attack, move))
