"""What the network reads. Nothing here depends on the size of the map or of the armies."""

from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.backend import barrier
from envs_jax.core import Actions, Observation
from envs_jax.lanes import batch_last
from envs_jax.tactics import planes, routes, rules, units
from envs_jax.tactics.state import NO_UNIT, Army, TacticsState
from envs_jax.tactics.units import ATTACKER, FULL_HP, pick

CHOOSE, MOVE, ATTACK = range(3)
_KINDS = np.arange(len(units.UNIT_NAMES))
# The distance to an enemy where there is none.
_NO_ENEMY = 99
# By side, the viewer first. A signed feature's sum over all units is the viewer's lead in it.
_SIGN = np.array([[1], [-1]])


class _Fights(NamedTuple):
    """What each unit would do by attacking each enemy. Each field is int32[side, unit, enemy]."""

    damage: Array  # wherever the enemy stands
    damage_in_reach: Array  # 0 unless its next action can be that attack
    trade: Array  # that damage less the counter-attack's
    distance: Array  # to an enemy that it can harm, or _NO_ENEMY


class _Prospects(NamedTuple):
    """What `describe_actions` needs to know of each unit, whatever the action."""

    enemy_fire: Array  # uint32[U, words]: each enemy's field of fire
    best_trade: Array  # int32[U]
    can_kill: Array  # bool[U]
    routes_to_enemy: Array  # see `routes.distances`
    steps_to_enemy: Array  # int32[U]


def observe(state: TacticsState, player: Array) -> Observation:
    """Planes of terrain, units and fields of fire, and the units as items. The viewer is first."""
    vector, items, marks = _survey(state, player)
    return Observation(planes.draw(state, marks), vector, items)


@batch_last
def _survey(state: TacticsState, player: Array) -> tuple[Array, Array, planes.Marks]:
    army, foes = state.army(player), state.army(1 - player)
    both, opposed = barrier((_stack(army, foes), _stack(foes, army)))
    to_move = player == state.current_player
    steps = jnp.stack([_steps_to(state, army, foes), _steps_to(state, foes, army)])
    items = _unit_items(state, both, opposed, steps, to_move)
    return _vector(state, army, foes, to_move), items, planes.marks(state, both)


def _stack(first: Army, second: Army) -> Army:
    return Army(*(jnp.stack(pair) for pair in zip(first, second, strict=True)))


def _steps_to(state: TacticsState, army: Army, foes: Army) -> Array:
    """int32[U]: each unit's way round the terrain to its nearest enemy."""
    return routes.steps_from(state.grid, routes.distances(state, foes), army.kind, army.cell)


def _vector(state: TacticsState, army: Army, foes: Army, to_move: Array) -> Array:
    """float32[22]: the lead in HP, the turns that are left to win by it, and whose move it is."""
    mover = state.army(state.current_player)
    is_selected = state.selected != NO_UNIT
    lead = army.hp.sum() - foes.hp.sum()
    total = jnp.maximum(army.hp.sum() + foes.hp.sum(), 1)
    turns_left = state.turn_limit - state.turn
    has_last_turn = (turns_left % 2 == 1) == to_move
    features = [
        lead / FULL_HP / 2,
        jnp.tanh(lead / 3),
        3 * lead / total,
        lead > state.hp_threshold,
        -lead > state.hp_threshold,
        jnp.minimum(state.hp_threshold / FULL_HP / 2, 2),
        jnp.minimum(turns_left / 16, 2),
        *(turns_left == turns for turns in (1, 2, 3)),
        has_last_turn,
        to_move,
        is_selected,
        jnp.log1p(mover.ready.sum()) / 2,
        jnp.log1p(army.hp.sum() / FULL_HP),
        jnp.log1p(foes.hp.sum() / FULL_HP),
    ]
    selected_kind = is_selected & (pick(mover.kind, state.selected) == _KINDS)
    return jnp.concatenate([jnp.stack(features), selected_kind], dtype=jnp.float32)


def _unit_items(
    state: TacticsState, both: Army, opposed: Army, steps_to_enemy: Array, to_move: Array
) -> Array:
    """float32[2 U, 27]: each unit, and the fights open to it. An empty slot is all zeros.

    Convolutions would take long to work out the damage formula, on which the value rests.
    """
    fights = barrier(jax.vmap(_fights, (None, 0, 0))(state, both, opposed))
    best_trade = jnp.maximum(fights.trade.max(axis=2), 0)
    kills = (fights.damage_in_reach >= opposed.hp[:, None]) & (fights.damage_in_reach > 0)
    enemy_count = jnp.maximum((opposed.hp > 0).sum(axis=1, keepdims=True), 1)

    threats, threats_in_reach = _received(fights.damage), _received(fights.damage_in_reach)
    threat_this_turn = (threats_in_reach * opposed.ready[:, None]).sum(axis=2)

    has_turn = (_SIGN > 0) == to_move
    turns_to_enemy = (steps_to_enemy - 1) / pick(units.MOVE_POINTS, both.kind)
    own_turns_left = (state.turn_limit - state.turn + has_turn) >> 1

    features = [
        # The unit itself.
        _SIGN,
        _SIGN * both.hp / 5,
        both.hp / FULL_HP,
        both.ready,
        has_turn,
        units.defence(both.kind, state.terrain_at(both.cell)) / 4,
        # The attacks that it can make with its next action.
        _SIGN * best_trade / 3,
        _SIGN * best_trade * both.ready / 3,
        fights.damage_in_reach.max(axis=2) / 5,
        kills.any(axis=2),
        # The attacks that can be made on it.
        _SIGN * jnp.minimum(threat_this_turn, both.hp) / 3,
        threat_this_turn >= both.hp,
        threats_in_reach.max(axis=2) / 5,
        # How its kind fares against the enemy's, wherever they stand.
        _SIGN * fights.damage.sum(axis=2) / enemy_count / 3,
        fights.damage.max(axis=2) / 5,
        threats.max(axis=2) / 5,
        3 / (2 + fights.distance.min(axis=2)),
        # Whether it is about to act, and whether it can reach an enemy before the turn limit.
        has_turn & (np.arange(state.slots) == state.selected),
        jnp.minimum(turns_to_enemy / 3, 3),
        1 / (1 + turns_to_enemy),
        jnp.clip((own_turns_left - turns_to_enemy) / 3, -1, 2),
    ]
    alive = both.hp > 0
    kind = (both.kind.reshape(-1, 1) == _KINDS) & alive.reshape(-1, 1)
    parts = [*((feature * alive).ravel() for feature in features), kind]
    return jnp.column_stack(parts).astype(jnp.float32)


def _fights(state: TacticsState, army: Army, foes: Army) -> _Fights:
    """One side's fights, each from the best cover that the attacker can reach."""
    damage = barrier(rules.attack_outcomes(state, army, foes)[0][..., 0])
    cover = _best_cover(state, army, foes)
    in_reach = cover >= 0
    kind, hp = army.kind[:, None], army.hp[:, None]
    takes_cover = kind > ATTACKER  # Planes have none.
    counter = units.counter(kind, hp, cover * takes_cover, foes.kind, foes.hp - damage)
    trade = (damage - counter) * in_reach
    damage *= (hp > 0) & (foes.hp > 0)
    distance = state.grid.distance(army.cell[:, None], foes.cell)
    return _Fights(damage, damage * in_reach, trade, jnp.where(damage > 0, distance, _NO_ENEMY))


def _best_cover(state: TacticsState, army: Army, foes: Army) -> Array:
    """int32[U, U]: the best defence among the cells from which an attack is possible, or -1."""
    firing_terrain = state.terrain_at(state.grid.neighbours(foes.cell))
    possible = barrier(rules.possible_attacks(state.grid, army, foes))
    by_side = jnp.where(possible, pick(units.DEFENCE, firing_terrain), -1)
    return reduce(jnp.maximum, jnp.moveaxis(by_side, 2, 0))


def _received(dealt: Array) -> Array:
    """Turns [side, attacker, target] into [side, target, attacker], where side is the target's."""
    return dealt[::-1].swapaxes(1, 2)


def describe_actions(state: TacticsState, actions: Array) -> Actions:
    """Gives each action its cells, the fight that it starts and the danger that it walks into."""
    army, foes = state.army(state.current_player), state.army(1 - state.current_player)
    prospects = _prospects(state)
    order = rules.decode(state, actions)
    damage, counter = barrier(rules.combat(state, order))
    kind, hp_left = pick(army.kind, order.unit), pick(army.hp, order.unit) - counter
    defence = units.defence(kind, state.terrain_at(order.destination))

    # [U, K]: what each enemy, as this action leaves it, could do to the unit where it ends.
    foe_hp = foes.hp[:, None] - (np.arange(state.slots)[:, None] == order.foe) * damage
    under_fire = state.grid.contains(prospects.enemy_fire, order.destination) & (foe_hp > 0)
    threats = under_fire * units.hit(foes.kind[:, None], foe_hp, kind, hp_left, defence)
    distance = state.grid.distance(foes.cell[:, None], order.destination)
    # Folded row by row, since XLA does not vectorise a reduction over so few.
    worst_threat, total_threat = reduce(jnp.maximum, threats), reduce(jnp.add, threats)
    nearest = reduce(jnp.minimum, jnp.where(foe_hp > 0, distance, _NO_ENEMY))

    steps = routes.steps_from(state.grid, prospects.routes_to_enemy, kind, order.destination)
    advance = pick(prospects.steps_to_enemy, order.unit) - steps

    features = [
        # The fight that it starts.
        damage / 5,
        counter / 5,
        order.is_attack & (damage == pick(foes.hp, order.foe)),
        hp_left == 0,
        # The danger where it ends.
        defence / 4,
        worst_threat / 5,
        jnp.minimum(total_threat, hp_left) / 5,
        total_threat >= hp_left,
        2 / (1 + nearest),
        # The best that this unit could do.
        pick(prospects.best_trade, order.unit) / 5,
        pick(prospects.can_kill, order.unit),
        # The way that is left to the enemy.
        2 / (1 + steps),
        jnp.clip(advance / pick(units.MOVE_POINTS, kind), -1, 1),
    ]
    return Actions(
        number=actions,
        kind=jnp.where(order.is_choice, CHOOSE, jnp.where(order.is_attack, ATTACK, MOVE)),
        origin=pick(army.cell, order.unit),
        destination=order.destination,
        target=jnp.where(order.is_attack, pick(foes.cell, order.foe), -1),
        features=jnp.column_stack(features).astype(jnp.float32),
    )


@batch_last
def _prospects(state: TacticsState) -> _Prospects:
    army, foes = state.army(state.current_player), state.army(1 - state.current_player)
    damage, counter = rules.attack_outcomes(state, army, foes)
    possible = rules.possible_attacks(state.grid, army, foes)
    routes_to_enemy = routes.distances(state, foes)
    return _Prospects(
        enemy_fire=rules.fields_of_fire(state.grid, foes),
        best_trade=jnp.max(jnp.where(possible, damage - counter, 0), axis=(1, 2)),
        can_kill=jnp.any(possible & (damage >= foes.hp[:, None]), axis=(1, 2)),
        routes_to_enemy=routes_to_enemy,
        steps_to_enemy=routes.steps_from(state.grid, routes_to_enemy, army.kind, army.cell),
    )
