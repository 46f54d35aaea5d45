"""The rule `decisive` of release 0.1.0, as a baseline: a tree, which proves only at its end."""

import dataclasses

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from envs_jax import Env
from plyzero.search.dynamics import sure_result
from plyzero.search.selection import Puct, Root
from plyzero.search.slots import ILLEGAL

# Values are compared as arctanh(_STRETCH * value), which tells a won game from a very good one.
_STRETCH = 0.98
# Up to this share of the simulations goes to trying each root action once.
_SWEEP_SHARE = 0.25
# A root action whose lower bound is above this is as good as won.
_AS_GOOD_AS_WON = 0.8
# What a full lead adds to the factor of the exploration constant, and to the prior's temperature.
_LEAD_EXPLORATION, _LEAD_TEMPERATURE = 4.0, 1.0
# The longest proof, in decisions.
_PROOF_DEPTH = 7
# More than any sum of a value and a bonus, so a multiple of it overrules both.
_PRIORITY = 1000.0


@dataclasses.dataclass(frozen=True)
class Former(Puct):
    """PUCT that sweeps the root, takes a win at once, and plays the shortest proved one."""

    def scores(self, env: Env, tree: mctx.Tree, node: Array) -> Array:
        return (
            _stretched_values(tree, node)
            + self._bonus_that_grows_with_the_lead(tree, node)
            + 2 * _PRIORITY * (_final_results(tree)[node] == 1)
        )

    def select_at_root(self, env: Env, tree: mctx.Tree, node: Array) -> Array:
        visit_counts = tree.children_visits[node]
        sweeping = (visit_counts == 0) & (visit_counts.sum() < _SWEEP_SHARE * tree.num_simulations)
        # An action that is as good as won gives way to others, which may win sooner.
        won = _lower_bound(tree.qvalues(node), visit_counts) > _AS_GOOD_AS_WON
        scores = self.scores(env, tree, node) + (_PRIORITY * sweeping - _PRIORITY / 2 * won)
        return jnp.argmax(jnp.where(tree.root_invalid_actions, -jnp.inf, scores))

    def findings(self, tree: mctx.Tree) -> Array:
        """[K]: above 0 for a proved win and below for a proved loss, the more so the sooner.

        This is negamax over 1 (won), -1 (lost) and 0 (drawn or unknown), as in MCTS-Solver
        (Winands et al., 2008). Each pass looks one decision deeper, so a shorter proof holds in
        more passes.
        """
        legal, ends = tree.children_prior_logits > ILLEGAL / 2, tree.children_discounts == 0
        # An action that found no slot may be the one that saves a node.
        worst_case = jnp.where(tree.embeddings.overflow, 0, -1)

        def prove_one_deeper(node_results: Array, _: None) -> tuple[Array, Array]:
            through_child = tree.children_discounts * node_results[tree.children_index]
            edge_results = jnp.where(ends, _final_results(tree), through_child)
            best = jnp.where(legal, edge_results, -1).max(axis=1)
            return jnp.maximum(best, worst_case), edge_results[0]

        _, at_root = jax.lax.scan(prove_one_deeper, jnp.zeros(len(legal)), length=_PROOF_DEPTH)
        return jnp.sum(at_root, axis=0)

    def decide(self, root: Root, key: Array, explore: bool) -> tuple[Array, Array]:
        if explore:
            return super().decide(root, key, explore)
        won_in_every_world = jnp.maximum(root.findings.min(axis=0), 0)
        lost_in_every_world = jnp.minimum(root.findings.max(axis=0), 0)
        proofs = _PRIORITY * (won_in_every_world + lost_in_every_world)
        merit = proofs + _lower_bound(root.q, root.visit_counts)
        slot = jnp.argmax(jnp.where(root.visit_counts > 0, merit, -jnp.inf))
        return slot, root.visit_counts / root.visit_counts.sum()

    def _bonus_that_grows_with_the_lead(self, tree: mctx.Tree, node: Array) -> Array:
        """A mover who is ahead trusts the prior less, since it seldom points to the last blow."""
        lead = jnp.maximum(tree.node_values[node], 0)
        prior = jax.nn.softmax(tree.children_prior_logits[node] / (1 + _LEAD_TEMPERATURE * lead))
        weight = self.exploration * (1 + _LEAD_EXPLORATION * lead)
        return weight * jnp.sqrt(tree.node_visits[node]) * prior / (tree.children_visits[node] + 1)


def _stretched_values(tree: mctx.Tree, node: Array) -> Array:
    """Pulls values near 1 and -1 apart. An untried action is taken to be as good as its node."""
    q = jnp.where(tree.children_visits[node] > 0, tree.qvalues(node), tree.node_values[node])
    return jnp.arctanh(_STRETCH * jnp.clip(q, -1, 1)) / 2


def _final_results(tree: mctx.Tree) -> Array:
    """[nodes, K]: 1 where an action is seen to win the game, -1 to lose it, and otherwise 0."""
    return jnp.where(tree.children_discounts == 0, sure_result(tree.children_rewards), 0)


def _lower_bound(q: Array, visit_counts: Array) -> Array:
    return q - 1 / jnp.sqrt(jnp.maximum(visit_counts, 1))
