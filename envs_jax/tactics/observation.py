"""What the network reads. Nothing here depends on the size of the map or of the armies."""

from functools import reduce

import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.core import Actions, Observation
from envs_jax.tactics import rules, units
from envs_jax.tactics.rules import Army, TacticsState
from envs_jax.tactics.units import CANNON, FULL_HP, pick

CHOOSE, MOVE, ATTACK = range(3)
_KINDS = np.arange(len(units.UNIT_NAMES))


def observe(state: TacticsState, player: Array) -> Observation:
    """Planes of terrain, units and fields of fire, with the viewer's side first."""
    grid, army, foes = state.grid, state.army(player), state.army(1 - player)
    terrain = state.terrain.reshape(-1, 1)
    mover = state.army(state.current_player)
    is_selected = state.selected != rules.NO_UNIT
    planes = jnp.concatenate(
        [
            terrain == np.arange(len(units.TERRAIN_NAMES)),
            _army_planes(state, army),
            _army_planes(state, foes),
            (is_selected & (np.arange(grid.cells) == mover.cell[state.selected]))[:, None],
            (is_selected & grid.unpack(mover.reach[state.selected]))[:, None],
        ],
        axis=1,
        dtype=jnp.float32,
    )
    lead = army.hp.sum() - foes.hp.sum()
    turns_left = state.turn_limit - state.turn
    to_move = player == state.current_player
    figures = [
        lead / FULL_HP / 2,
        jnp.tanh(lead / 3),
        lead > state.hp_threshold,
        -lead > state.hp_threshold,
        jnp.minimum(state.hp_threshold / FULL_HP / 2, 2),
        jnp.minimum(turns_left / 16, 2),
        turns_left == 1,
        turns_left == 2,
        turns_left == 3,
        (turns_left % 2 == 1) == to_move,  # The viewer has the last turn.
        to_move,
        is_selected,
        jnp.log1p(mover.ready.sum()) / 2,
        jnp.log1p(army.hp.sum() / FULL_HP),
        jnp.log1p(foes.hp.sum() / FULL_HP),
    ]
    selected_kind = is_selected & (mover.kind[state.selected] == _KINDS)
    vector = jnp.concatenate([jnp.stack(figures), selected_kind], dtype=jnp.float32)
    return Observation(planes.reshape(grid.height, grid.width, -1), vector)


def describe_actions(state: TacticsState, actions: Array) -> Actions:
    """Gives each action its cells, the fight that it starts and the danger that it walks into."""
    army, foes = state.army(state.current_player), state.army(1 - state.current_player)
    order = rules.decode(state, actions)
    damage, counter = rules.combat(state, order)
    kind, hp_left = pick(army.kind, order.unit), pick(army.hp, order.unit) - counter
    defence = units.defence(kind, state.terrain_at(order.destination))

    # [U, K]: what each enemy, as this action leaves it, could do to the unit where it ends.
    foe_hp = foes.hp[:, None] - (np.arange(state.slots)[:, None] == order.foe) * damage
    exposed = _can_strike(state, foes, order.destination) & (foe_hp > 0)
    blows = exposed * units.hit(foes.kind[:, None], foe_hp, kind, hp_left, defence)
    distance = state.grid.distance(foes.cell[:, None], order.destination)
    # Folded row by row, since XLA does not vectorise a reduction over so few.
    worst_blow, all_blows = reduce(jnp.maximum, blows), reduce(jnp.add, blows)
    nearest = reduce(jnp.minimum, jnp.where(foe_hp > 0, distance, 99))

    # [U]: the best trade that each of our units has, to guide the choice of unit.
    dealt, taken = rules.attack_outcomes(state, army, foes)
    possible = rules.possible_attacks(state.grid, army, foes)
    best_trade = jnp.max(jnp.where(possible, dealt - taken, 0), axis=(1, 2))
    can_kill = jnp.any(possible & (dealt >= foes.hp[:, None]), axis=(1, 2))

    features = [
        damage / 5,
        counter / 5,
        order.is_attack & (damage == pick(foes.hp, order.foe)),
        hp_left == 0,
        defence / 4,
        worst_blow / 5,
        jnp.minimum(all_blows, hp_left) / 5,
        all_blows >= hp_left,
        2 / (1 + nearest),
        pick(best_trade, order.unit) / 5,
        pick(can_kill, order.unit),
    ]
    return Actions(
        number=actions,
        kind=jnp.where(order.is_choice, CHOOSE, jnp.where(order.is_attack, ATTACK, MOVE)),
        origin=pick(army.cell, order.unit),
        destination=order.destination,
        target=jnp.where(order.is_attack, pick(foes.cell, order.foe), -1),
        features=jnp.stack(features, axis=1, dtype=jnp.float32),
    )


def _can_strike(state: TacticsState, army: Army, cells: Array) -> Array:
    """bool[U, K]: whether each unit could strike each of K cells with its next action."""
    ranged = rules.in_cannon_range(state.grid.distance(army.cell[:, None], cells))
    close = state.grid.contains(state.grid.adjacent(army.reach), cells)
    return jnp.where((army.kind == CANNON)[:, None], ranged, close) & (army.hp > 0)[:, None]


def _army_planes(state: TacticsState, army: Army) -> Array:
    """float32[cells, 15]: type, HP and readiness where units stand, and their fire by type."""
    is_kind = (army.kind[:, None] == _KINDS) & (army.hp > 0)[:, None]
    hp = army.hp[:, None] / FULL_HP
    traits = jnp.concatenate([is_kind, hp, hp > 0, army.ready[:, None]], axis=1, dtype=jnp.float32)
    stands = army.cell[:, None] == np.arange(state.grid.cells)
    fire = _can_strike(state, army, jnp.arange(state.grid.cells))
    return jnp.concatenate([stands.T @ traits, fire.T @ (is_kind * hp)], axis=1)
