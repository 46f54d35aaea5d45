"""The rule for play: PUCT over a graph, with proofs."""

import dataclasses

import jax
import jax.numpy as jnp
from jax import Array

from envs_jax import Env
from plyzero.search.dynamics import sure_result
from plyzero.search.graph import Graph, Verdict
from plyzero.search.selection import Puct
from plyzero.search.suitability import is_won_or_lost

#: The exploration constant for play, which is lower than that for self-play.
PLAY_EXPLORATION = 0.4
# Values are compared as arctanh(_STRETCH * value), which tells a won game from a very good one.
_STRETCH = 0.98
# Up to this share of the simulations goes to trying each root action once.
_SWEEP_SHARE = 0.25
# What a full lead adds to the factor of the exploration constant, and to the prior's temperature.
_LEAD_EXPLORATION, _LEAD_TEMPERATURE = 4.0, 1.0
# In the final choice, a value is lowered by this over the square root of its visits.
_CAUTION = 0.5
# More than any sum of a value and a bonus.
_PRIORITY = 1000.0


@dataclasses.dataclass(frozen=True)
class Decisive(Puct):
    """Its own methods take one game's `Graph`. Where there can be no graph, it is plain PUCT."""

    #: Flattens the prior, which was trained to name one move and not to rank the others.
    temperature: float = 1.5
    #: Whether to merge transpositions, and to prove values. These are here for ablations.
    merges: bool = True
    proves: bool = True

    def judge(self, env: Env, graph: Graph, node: Array, sims: int) -> tuple[Verdict, Array]:
        """Returns a node's verdict, from those on its actions, and the slot to try next."""
        edges, visit_counts = self.edges(graph, node), graph.visit_counts[node]
        low, high, length = _bounds(env, edges, graph.legal(node), graph.overflow[node])
        # An action that cannot beat what is already sure is neither tried nor counted.
        hopeful = graph.legal(node) & (edges.high > low)
        # Each action counts by the visits that came through it, at its child's present value,
        # however the child's other visits came (Czech et al., 2021, arXiv 2012.11045).
        counts = hopeful * visit_counts
        mean = (graph.raw_values[node] + jnp.sum(counts * edges.value)) / (1 + counts.sum())
        value = jnp.clip(mean, low, high)

        # A mover who is far ahead trusts the prior less, since it seldom points to the last blow.
        lead = is_won_or_lost(env) * jnp.clip(value, 0, 1) ** 4
        temperature = self.temperature + _LEAD_TEMPERATURE * lead
        prior = jax.nn.softmax(graph.prior_logits[node] / temperature)
        weight = self.exploration * (1 + _LEAD_EXPLORATION * lead)
        tried = visit_counts > 0
        scores = (
            _stretched(env, jnp.where(tried, edges.value, value)) / 2
            + weight * jnp.sqrt(1 + visit_counts.sum()) * prior / (1 + visit_counts)
            + _PRIORITY * ((node == 0) & ~tried & (tried.sum() < _SWEEP_SHARE * sims))
        )
        # A root that is won goes on looking for a quicker win.
        worthwhile = hopeful & ((low < high) | ((node == 0) & (length > 1)))
        slot = jnp.where(worthwhile.any(), _best(scores, worthwhile), -1)
        verdict = Verdict(value, low, high, length).seen_by(graph.states.current_player[node])
        return verdict.plus(graph.rewards[node]), slot

    def choose(self, env: Env, graph: Graph) -> Array:
        """The slot to play: the best guess, unless what is sure is as good."""
        edges, legal, visit_counts = self.edges(graph, 0), graph.legal(0), graph.visit_counts[0]
        low, high, length = _bounds(env, edges, legal, graph.overflow[0])
        cautious = _stretched(env, edges.value) - _CAUTION / jnp.sqrt(jnp.maximum(visit_counts, 1))
        merit = jnp.where(visit_counts > 0, cautious, graph.prior_logits[0] - _PRIORITY)
        guess = _best(merit, hopeful := legal & (edges.high > low))
        sure = legal & (edges.low == low) & ((low < high) | edges.solved & (edges.length == length))
        nothing_to_lose = is_won_or_lost(env) & (sure_result(low) == -1)
        promising = (low < high) & hopeful.any() & ((edges.value[guess] > low) | nothing_to_lose)
        return jnp.where(promising, guess, _best(merit + _PRIORITY * hopeful, sure))

    def edges(self, graph: Graph, node: Array | int) -> Verdict:
        """[K]: the verdicts on a node's actions, for its mover."""
        edges = graph.edges(node)
        return edges._replace(
            low=jnp.where(self.proves, edges.low, -jnp.inf),
            high=jnp.where(self.proves, edges.high, jnp.inf),
        )


def _bounds(env: Env, edges: Verdict, legal: Array, overflow: Array) -> tuple[Array, Array, Array]:
    """A node's bounds and the length of its proof, as in MCTS-Solver (Winands et al., 2008).

    A winner takes the shortest proof, and anybody else the longest.
    """
    low, high = (jnp.where(legal, bound, -jnp.inf).max() for bound in (edges.low, edges.high))
    high = jnp.where(overflow, jnp.inf, high)  # An action that found no slot may be the best.
    best = legal & edges.solved & (edges.low == low)
    if is_won_or_lost(env):  # Then nothing beats a win.
        high = jnp.where(best.any() & (sure_result(low) == 1), low, high)
    longest = jnp.where(best, edges.length, 0).max()
    shortest = jnp.where(best, edges.length, longest).min()
    return low, high, jnp.where(low > 0, shortest, longest)


def _stretched(env: Env, value: Array) -> Array:
    return jnp.arctanh(_STRETCH * jnp.clip(value, -1, 1)) if is_won_or_lost(env) else value


def _best(scores: Array, among: Array) -> Array:
    return jnp.argmax(jnp.where(among, scores, -jnp.inf))
