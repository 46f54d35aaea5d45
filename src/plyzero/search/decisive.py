"""A rule for play, which goes on looking for a quicker win when the game is as good as won."""

import dataclasses

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from envs_jax import Env
from plyzero.search.selection import Puct, Root
from plyzero.search.slots import ILLEGAL

# Values are compared as arctanh(_STRETCH * value), which tells a won game from a very good one.
_STRETCH = 0.98
# Up to this share of the simulations goes to trying each root action once.
_SWEEP = 0.25
# A root action that is surely worth this much needs no more simulations.
_SETTLED = 0.8
# A mover who is ahead explores more, and trusts the prior less: it seldom points to the last blow.
_BOLDER, _FLATTER = 4.0, 1.0
# The longest proof, in decisions.
_DEEPEST = 7
# Beyond any sum of a value and a bonus.
_FIRST = 1000.0


@dataclasses.dataclass(frozen=True)
class Decisive(Puct):
    """PUCT that sweeps the root, takes a win at once, and plays the shortest proved one."""

    def scores(self, env: Env, tree: mctx.Tree, node: Array) -> Array:
        total, visits = tree.node_visits[node], tree.children_visits[node]
        ahead = jnp.maximum(tree.node_values[node], 0)
        q = jnp.where(visits > 0, tree.qvalues(node), tree.node_values[node])
        prior = jax.nn.softmax(tree.children_prior_logits[node] / (1 + _FLATTER * ahead))
        bonus = self.exploration * (1 + _BOLDER * ahead) * jnp.sqrt(total) * prior / (visits + 1)
        wins = (tree.children_discounts[node] == 0) & (tree.children_rewards[node] >= 1)
        return jnp.arctanh(_STRETCH * jnp.clip(q, -1, 1)) / 2 + bonus + 2 * _FIRST * wins

    def select_at_root(self, env: Env, tree: mctx.Tree, node: Array) -> Array:
        visits, scores = tree.children_visits[node], self.scores(env, tree, node)
        settled = _surely(tree.qvalues(node), visits) > _SETTLED
        sweeping = (visits == 0) & (visits.sum() < _SWEEP * tree.num_simulations)
        scores += _FIRST * sweeping - _FIRST / 2 * settled
        return jnp.argmax(jnp.where(tree.root_invalid_actions, -jnp.inf, scores))

    def findings(self, tree: mctx.Tree) -> Array:
        """[K]: above 0 for a proved win and below for a proved loss, the more so the sooner."""
        legal, ends = tree.children_prior_logits > ILLEGAL / 2, tree.children_discounts == 0
        results = jnp.trunc(tree.children_rewards)
        # An action that found no slot may be the one that saves a node.
        at_least = jnp.where(tree.embeddings.overflow, 0, -1)

        def deepen(proved: Array, _: None) -> tuple[Array, Array]:
            edges = jnp.where(ends, results, tree.children_discounts * proved[tree.children_index])
            return jnp.maximum(jnp.where(legal, edges, -1).max(axis=1), at_least), edges[0]

        found: Array = jax.lax.scan(deepen, jnp.zeros(len(legal)), length=_DEEPEST)[1].sum(axis=0)
        return found

    def decide(self, root: Root, key: Array, explore: bool) -> tuple[Array, Array]:
        if explore:
            return super().decide(root, key, explore)
        # Only what holds in every sampled world is proved.
        proved = jnp.maximum(root.findings.min(0), 0) + jnp.minimum(root.findings.max(0), 0)
        merit = _FIRST * proved + _surely(root.q, root.visits)
        slot = jnp.argmax(jnp.where(root.visits > 0, merit, -jnp.inf))
        return slot, root.visits / root.visits.sum()


def _surely(q: Array, visits: Array) -> Array:
    """A lower bound on the value."""
    return q - 1 / jnp.sqrt(jnp.maximum(visits, 1))
