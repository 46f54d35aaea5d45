"""MaxActEval, the rule-based sample player of TUBSTAP, and the tactics game's `greedy`."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from envs_jax import Env, State
from envs_jax.core import random_action
from envs_jax.tactics import rules, units
from envs_jax.tactics.state import NO_UNIT, Army, TacticsState
from plyzero.agents.base import Agent
from plyzero.agents.batching import batch_size, in_batches, size_of, split_keys

# An attack is made only if it scores more than this.
_POOREST_ATTACK = -20


class MaxActEval(Agent):
    """Makes the best attack of any unit, or else moves a random unit towards its prey."""

    name = "greedy"

    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        keys = split_keys(key, size_of(states))
        return np.asarray(in_batches(_act, batch_size(128), states, keys))

    def compiled(self, env: Env) -> Partial:
        return Partial(_decide_all)


def _decide(state: TacticsState, key: Array) -> Array:
    army, foes = state.army(state.current_player), state.army(1 - state.current_player)
    choosing = state.selected == NO_UNIT
    may_act = jnp.where(choosing, army.ready, np.arange(state.slots) == state.selected)
    scores = jnp.where(may_act[:, None, None], _attack_scores(state, army, foes), _POOREST_ATTACK)
    attacker, attack = divmod(jnp.argmax(scores), 4 * state.slots)
    attacks = scores.max() > _POOREST_ATTACK
    wanderer = random_action(army.ready, key)
    order = jnp.where(attacks, state.grid.cells + attack, _best_cell(state, army, foes))
    return jnp.where(choosing, jnp.where(attacks, attacker, wanderer), state.slots + order)


def _attack_scores(state: TacticsState, army: Army, foes: Army) -> Array:
    """int32[U, U, 4]. A foe's threat is the most that it could do to a unit that has acted."""
    blows, _ = rules.attack_outcomes(state, foes, army)
    on_acted = rules.possible_attacks(state.grid, foes, army) & army.acted[:, None]
    threat = jnp.max(blows * on_acted, axis=(1, 2))
    damage, counter = rules.attack_outcomes(state, army, foes)
    score = damage * (10 + threat[:, None]) - counter * (10 + army.hp[:, None, None])
    worthwhile = rules.possible_attacks(state.grid, army, foes) & (damage > 0)
    return jnp.where(worthwhile, score, _POOREST_ATTACK)


def _best_cell(state: TacticsState, army: Army, foes: Army) -> Array:
    """Where the selected unit has cover, and is near something that it can hurt."""
    grid, kind, cells = state.grid, army.kind[state.selected], jnp.arange(state.grid.cells)
    power = units.power(kind, foes.kind) * (foes.hp > 0)
    pull = jnp.max(power // (grid.distance(cells[:, None], foes.cell) + 5), axis=1)
    score = 5 * units.defence(kind, state.terrain_at(cells)) + pull
    by_x_then_y = cells % grid.width * grid.height + cells // grid.width
    reachable = grid.unpack(army.reach[state.selected])
    return jnp.argmax(jnp.where(reachable, score * grid.cells - by_x_then_y, -grid.cells))


def _decide_all(env: Env, states: TacticsState, keys: Array) -> Array:
    return jax.vmap(_decide)(states, keys)


@jax.jit
def _act(states: TacticsState, key_data: Array) -> Array:
    return jax.vmap(_decide)(states, jax.random.wrap_key_data(key_data))
