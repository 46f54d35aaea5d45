"""The one search: batched, over compact slots, and fair where a game hides something."""

import chex
import jax
import jax.numpy as jnp
from jax import Array

from envs_jax import Env, State, backend
from plyzero.search.decisive import Decisive
from plyzero.search.dynamics import reward_scale
from plyzero.search.evaluators import Evaluate
from plyzero.search.graph import Graph
from plyzero.search.graph_search import search_graphs
from plyzero.search.options import Rollout, SearchConfig
from plyzero.search.result import Improvement, SearchResult
from plyzero.search.rollout import search_rollouts
from plyzero.search.selection import Selection
from plyzero.search.slots import pick
from plyzero.search.start import Start, start_search
from plyzero.search.tree import search_trees

# With a smaller share of the chosen action's visits, or only one, a value is too rough to trust.
_LEAST_SUPPORT = 0.15


def search(
    env: Env,
    evaluate: Evaluate,
    states: State,
    keys: Array,
    config: SearchConfig,
    *,
    selection: Selection | None = None,
    explore: bool = False,
    allowed: Array | None = None,
    edges: bool = False,
    kept: Graph | None = None,
) -> SearchResult:
    """Searches B unfinished games, each with its own key. Call it inside jit.

    The caller first passes the game through `config.check_game`, outside jit.

    Args:
      env: The game.
      evaluate: Judges a node from its mover's side.
      states: B states.
      keys: B keys.
      config: The budget and the options.
      selection: A rule to use in place of the one that `config` names.
      explore: Whether to add the rule's noise, as self-play does.
      allowed: bool[B, num_actions]. Narrows the choice at the root, unless it leaves none.
      edges: Whether to return the trees too.
      kept: If the search grows graphs, those to go on with. Then it returns them too.
    """
    chex.assert_rank(keys, 1)
    chex.assert_tree_shape_prefix(states, keys.shape)
    config = config.beside(selection)
    rule = selection or config.selection(env)

    def search_block(block: tuple[State, Array, Array | None, Graph | None]) -> SearchResult:
        states, keys, allowed, kept = block
        start = start_search(env, evaluate, states, keys, config, allowed)
        if config.sims == 0:
            found = _policy_alone(start, explore)
        elif isinstance(rule, Rollout):
            found = search_rollouts(env, evaluate, rule, start, explore)
        elif isinstance(rule, Decisive) and config.grows_graph(env, rule) and not explore:
            found = search_graphs(env, evaluate, rule, config.sims, start, kept)
        else:
            found = search_trees(env, evaluate, rule, config, start, explore, edges)
        if config.sample:
            slot = jax.vmap(jax.random.categorical)(start.choice_keys, jnp.log(found.weights))
            found = found._replace(slot=slot)
        elif config.variety:
            found = found._replace(slot=_varied(start, found, config.variety, reward_scale(env)))
        return _result(start, found)

    games, whole = len(keys), (states, keys, allowed, kept)
    if (size := backend.block_size(games, backend.SEARCH_BLOCK)) == games:
        return search_block(whole)
    blocks = jax.tree.map(lambda x: x.reshape(games // size, size, *x.shape[1:]), whole)
    return jax.tree.map(lambda x: x.reshape(games, *x.shape[2:]), jax.lax.map(search_block, blocks))


def _policy_alone(start: Start, explore: bool) -> Improvement:
    logits, slots = start.prior_logits, start.slots
    draw = jax.vmap(jax.random.categorical)
    return Improvement(
        slot=draw(start.choice_keys, logits) if explore else logits.argmax(axis=1),
        weights=jax.nn.softmax(logits),
        visit_counts=jnp.zeros_like(slots.actions),
        q=jnp.broadcast_to(start.value[:, None], logits.shape),
        evaluations=jnp.zeros(len(logits), jnp.int32),
        overflow=slots.overflow,
    )


def _varied(start: Start, found: Improvement, margin: float, scale: float) -> Array:
    """Draws a slot among those that are about as good as the chosen one, and well explored."""
    visited = found.visit_counts.any(axis=1, keepdims=True)
    support = jnp.where(visited, found.visit_counts, found.weights)
    q = found.q / scale
    best = pick(q, found.slot)[:, None]
    # Values crowd together as a game is decided, so the margin shrinks, to nothing at a sure win.
    close = (q > best - margin * (1 - best**2)) & (jnp.abs(best) < 1)
    own = pick(support, found.slot)[:, None]
    close &= support >= jnp.maximum(_LEAST_SUPPORT * own, visited * jnp.minimum(own, 2))
    if found.proof_lengths is not None:
        proved = found.proof_lengths > 0
        close &= ~proved & ~pick(proved, found.slot)[:, None]
    close |= jnp.arange(q.shape[1]) == found.slot[:, None]
    logits = jnp.where(close, jnp.log(support) / 2, -jnp.inf)
    drawn = jax.vmap(jax.random.categorical)(start.choice_keys, logits)
    # Where all that was tried is proved lost, the choice has no visits and nothing to compare with.
    return jnp.where(own[:, 0] > 0, drawn, found.slot)


def _result(start: Start, found: Improvement) -> SearchResult:
    has_choice = start.slots.legal.sum(axis=1) > 1
    return SearchResult(
        action=pick(start.slots.actions, found.slot),
        actions=start.slots.actions,
        weights=found.weights,
        value=jnp.sum(found.weights * found.q, axis=1),
        visit_counts=found.visit_counts,
        q=found.q,
        prior=jax.nn.softmax(start.prior_logits),
        raw_value=start.value,
        evaluations=has_choice * (1 + found.evaluations),
        overflow=found.overflow,
        proof_lengths=found.proof_lengths,
        edges=found.edges,
        graph=found.graph,
    )
