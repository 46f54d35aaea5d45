"""What the network reads. Nothing here depends on the size of the map or of the armies."""

from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax.backend import barrier, columns
from envs_jax.core import Actions, Observation
from envs_jax.lanes import batch_last
from envs_jax.tactics import planes, routes, rules, units
from envs_jax.tactics.state import NO_UNIT, Army, TacticsState
from envs_jax.tactics.units import ATTACKER, FULL_HP, pick

CHOOSE, MOVE, ATTACK = range(3)
_KINDS = np.arange(len(units.UNIT_NAMES))


def observe(state: TacticsState, player: Array) -> Observation:
    """Planes of terrain, units and fields of fire, and the units as items. The viewer is first."""
    vector, items, marks = _survey(state, player)
    return Observation(planes.draw(state, marks), vector, items)


@batch_last
def _survey(state: TacticsState, player: Array) -> tuple[Array, Array, planes.Marks]:
    army, foes = state.army(player), state.army(1 - player)
    both, others = barrier(
        [
            jax.tree.map(lambda *pair: jnp.stack(pair), *sides)
            for sides in ((army, foes), (foes, army))
        ]
    )
    mover = state.army(state.current_player)
    is_selected = state.selected != NO_UNIT
    lead = army.hp.sum() - foes.hp.sum()
    total = jnp.maximum(army.hp.sum() + foes.hp.sum(), 1)
    walks = jnp.stack(
        [
            routes.steps_from(state.grid, routes.distances(state, goal), side.kind, side.cell)
            for side, goal in ((army, foes), (foes, army))
        ]
    )
    items = _unit_items(state, both, others, walks, player == state.current_player)
    turns_left = state.turn_limit - state.turn
    to_move = player == state.current_player
    figures = [
        lead / FULL_HP / 2,
        jnp.tanh(lead / 3),
        3 * lead / total,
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
    selected_kind = is_selected & (pick(mover.kind, state.selected) == _KINDS)
    vector = jnp.concatenate([jnp.stack(figures), selected_kind], dtype=jnp.float32)
    return vector, items, planes.marks(state, both)


def describe_actions(state: TacticsState, actions: Array) -> Actions:
    """Gives each action its cells, the fight that it starts and the danger that it walks into."""
    army, foes = state.army(state.current_player), state.army(1 - state.current_player)
    fire, best_trade, can_kill, to_foes, walks = _prospects(state)
    order = barrier(rules.decode(state, actions))
    damage, counter = barrier(rules.combat(state, order))
    kind, hp_left = pick(army.kind, order.unit), pick(army.hp, order.unit) - counter
    defence = units.defence(kind, state.terrain_at(order.destination))

    # [U, K]: what each enemy, as this action leaves it, could do to the unit where it ends.
    foe_hp = foes.hp[:, None] - (np.arange(state.slots)[:, None] == order.foe) * damage
    exposed = state.grid.contains(fire, order.destination) & (foe_hp > 0)
    blows = exposed * units.hit(foes.kind[:, None], foe_hp, kind, hp_left, defence)
    distance = state.grid.distance(foes.cell[:, None], order.destination)
    # Folded row by row, since XLA does not vectorise a reduction over so few.
    worst_blow, all_blows = reduce(jnp.maximum, blows), reduce(jnp.add, blows)
    nearest = reduce(jnp.minimum, jnp.where(foe_hp > 0, distance, 99))

    walk = routes.steps_from(state.grid, to_foes, kind, order.destination)
    walk_before = pick(walks, order.unit)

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
        2 / (1 + walk),
        jnp.clip((walk_before - walk) / pick(units.MOVE_POINTS, kind), -1, 1),
    ]
    return Actions(
        number=actions,
        kind=jnp.where(order.is_choice, CHOOSE, jnp.where(order.is_attack, ATTACK, MOVE)),
        origin=pick(army.cell, order.unit),
        destination=order.destination,
        target=jnp.where(order.is_attack, pick(foes.cell, order.foe), -1),
        features=columns(features),
    )


@batch_last
def _prospects(state: TacticsState) -> tuple[Array, Array, Array, Array, Array]:
    """What `describe_actions` needs to know of each unit, whatever the action.

    That is the enemies' fields of fire, the best trade of each of our units, whether it can kill,
    the distances to the enemy, and its own distance.
    """
    army, foes = state.army(state.current_player), state.army(1 - state.current_player)
    dealt, taken = rules.attack_outcomes(state, army, foes)
    possible = rules.possible_attacks(state.grid, army, foes)
    to_foes = routes.distances(state, foes)
    return (
        rules.fields_of_fire(state.grid, foes),
        jnp.max(jnp.where(possible, dealt - taken, 0), axis=(1, 2)),
        jnp.any(possible & (dealt >= foes.hp[:, None]), axis=(1, 2)),
        to_foes,
        routes.steps_from(state.grid, to_foes, army.kind, army.cell),
    )


def _unit_items(
    state: TacticsState, both: Army, others: Army, walks: Array, to_move: Array
) -> Array:
    """float32[2 U, 27]: each unit, and the fights open to it. An empty slot is all zeros.

    Convolutions would take long to work out the damage formula, on which the value rests.
    """

    def fights(army: Army, foes: Army) -> tuple[Array, ...]:
        damage, _ = rules.attack_outcomes(state, army, foes)
        damage, possible = barrier((damage[..., 0], rules.possible_attacks(state.grid, army, foes)))
        # Each trade is struck from the best cover within reach.
        sides = state.terrain_at(state.grid.neighbours(foes.cell))
        cover = barrier(possible * barrier(1 + pick(units.DEFENCE, sides)))
        cover = barrier(reduce(jnp.maximum, jnp.moveaxis(cover, 2, 0)) - 1)
        kind, hp = army.kind[:, None], army.hp[:, None]
        counter = units.counter(kind, hp, cover * (kind > ATTACKER), foes.kind, foes.hp - damage)
        distance = state.grid.distance(army.cell[:, None], foes.cell)
        living = (army.hp > 0)[:, None] & (foes.hp > 0)
        blow, is_open = damage * living, cover >= 0
        return blow, blow * is_open, (damage - counter) * is_open, jnp.where(blow > 0, distance, 99)

    # [side, unit, enemy], and the same seen from the receiving end.
    blow, open_blow, trade, distance = barrier(jax.vmap(fights)(both, others))
    suffered, open_suffered = (x[::-1].swapaxes(1, 2) for x in (blow, open_blow))
    imminent = (open_suffered * others.ready[:, None]).sum(axis=2)
    best_trade = jnp.maximum(trade.max(axis=2), 0)
    sign, hp = np.array([[1], [-1]]), both.hp
    has_turn = (sign > 0) == to_move
    turns_away = (walks - 1) / pick(units.MOVE_POINTS, both.kind)
    turns_left = (state.turn_limit - state.turn + has_turn) >> 1
    # Signed where the sum over both sides is the viewer's lead in something.
    figures = [
        sign,
        sign * hp / 5,
        hp / FULL_HP,
        both.ready,
        has_turn,
        units.defence(both.kind, state.terrain_at(both.cell)) / 4,
        sign * best_trade / 3,
        sign * best_trade * both.ready / 3,
        open_blow.max(axis=2) / 5,
        jnp.any((open_blow >= others.hp[:, None]) & (open_blow > 0), axis=2),
        sign * jnp.minimum(imminent, hp) / 3,
        imminent >= hp,
        open_suffered.max(axis=2) / 5,
        sign * blow.sum(axis=2) / jnp.maximum((others.hp > 0).sum(axis=1, keepdims=True), 1) / 3,
        blow.max(axis=2) / 5,
        suffered.max(axis=2) / 5,
        3 / (2 + distance.min(axis=2)),
        has_turn & (np.arange(state.slots) == state.selected),
        jnp.minimum(turns_away / 3, 3),
        1 / (1 + turns_away),
        jnp.clip((turns_left - turns_away) / 3, -1, 2),
    ]
    parts = [(figure * (hp > 0)).ravel() for figure in figures]
    return columns([*parts, (both.kind.reshape(-1, 1) == _KINDS) & (hp.reshape(-1, 1) > 0)])
