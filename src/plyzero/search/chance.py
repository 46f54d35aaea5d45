"""The loop that grows a tree in a game whose steps may roll dice.

A simulation takes every step afresh, with a new key. If the tree already holds the outcome, it
goes on from that node, and otherwise the outcome becomes its leaf. So an action has a child for
each outcome that was seen, with that outcome's own mover and legal actions, and a step that rolls
nothing has one child, as in any tree. This is UCT's treatment of stochastic transitions (Kocsis
and Szepesvári, 2006).

An edge of the `mctx.Tree` holds the mean return over its outcomes, as its `children_values` with a
reward of 0 and a discount of 1. Its `children_index` is unused.
"""

from collections.abc import Callable
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import mctx
from jax import Array

from envs_jax import State
from envs_jax.backend import barrier
from plyzero.search.dynamics import choose, fingerprint
from plyzero.search.lean import Select, empty_tree, set_entry, set_node, write_node

#: (B parents' embeddings, int32[B] slots, B keys) -> the B states that follow.
Roll = Callable[[chex.ArrayTree, Array, Array], State]
#: (B parents' embeddings, B states that follow, B keys) -> their evaluations and embeddings.
EvaluateLeaf = Callable[
    [chex.ArrayTree, State, Array], tuple[mctx.RecurrentFnOutput, chex.ArrayTree]
]


class _Outcomes(NamedTuple):
    """[B, nodes]: the step that led to each node."""

    fingerprints: Array
    rewards: Array
    discounts: Array


class _Step(NamedTuple):
    """[B]: a step of a simulation."""

    parent: Array
    slot: Array
    outcome: State
    child: Array  # The node that holds the outcome, or 0 if none does.


def search(
    root: mctx.RootFnOutput,
    roll: Roll,
    evaluate_leaf: EvaluateLeaf,
    select_at_root: Select,
    select: Select,
    sims: int,
    invalid: Array,
    extra: chex.ArrayTree,
    keys: Array,
) -> mctx.Tree:
    """Runs `sims` simulations. The selectors take an unbatched tree and a node."""
    games, fold_in = jnp.arange(len(keys)), jax.vmap(jax.random.fold_in)
    roll_keys, leaf_keys = jax.vmap(jax.random.split, out_axes=1)(keys)

    def simulate(number: Array, carry: tuple[mctx.Tree, _Outcomes]) -> tuple[mctx.Tree, _Outcomes]:
        tree, outcomes = carry
        slot = jax.vmap(select_at_root, (0, None))(tree, jnp.int32(0))
        # Common random numbers: the nth simulation of each root action meets the same dice.
        nth = tree.children_visits[games, 0, slot]
        last = _descend(tree, outcomes, roll, select, slot, fold_in(roll_keys, nth))
        last, parent = barrier((last, _embeddings(tree, last.parent)))
        found, embedding = barrier(evaluate_leaf(parent, last.outcome, fold_in(leaf_keys, nth)))

        leaf = number + 1
        tree = write_node(tree, leaf, found.prior_logits, found.value, embedding).replace(
            parents=set_node(tree.parents, leaf, last.parent),
            action_from_parent=set_node(tree.action_from_parent, leaf, last.slot),
        )
        new = _Outcomes(_fingerprints(last.outcome), found.reward, found.discount)
        outcomes = jax.tree.map(lambda field, x: set_node(field, leaf, x), outcomes, new)
        return _back_up(tree, outcomes, leaf, found.value), outcomes

    tree = empty_tree(root, sims, invalid, extra)
    tree = tree.replace(children_discounts=jnp.ones_like(tree.children_discounts))
    zeros = jnp.zeros_like(tree.node_values)
    start = tree, _Outcomes(zeros.astype(jnp.uint32), zeros, zeros)
    return jax.lax.fori_loop(0, sims, simulate, start)[0]


def _descend(
    tree: mctx.Tree, outcomes: _Outcomes, roll: Roll, select: Select, root_slot: Array, keys: Array
) -> _Step:
    """Steps from the root until an outcome is new, or ends the game."""

    def go_down(carry: tuple[Array, _Step]) -> tuple[Array, _Step]:
        depth, last = carry
        node = last.child
        slot = jnp.where(depth == 0, root_slot, jax.vmap(select)(tree, node))
        step_keys = jax.vmap(jax.random.fold_in, (0, None))(keys, depth)
        outcome = roll(_embeddings(tree, node), slot, step_keys)
        holds_it = (
            (tree.parents == node[:, None])
            & (tree.action_from_parent == slot[:, None])
            & (outcomes.fingerprints == _fingerprints(outcome)[:, None])
        )
        child = jnp.where(outcome.terminated, 0, jnp.argmax(holds_it, axis=1))
        return depth + 1, choose(going(carry), _Step(node, slot, outcome, child), last)

    def going(carry: tuple[Array, _Step]) -> Array:
        depth, last = carry
        return (depth == 0) | (last.child != 0)

    at_root = jnp.zeros_like(root_slot)
    start = jnp.int32(0), _Step(at_root, root_slot, _embeddings(tree, at_root).state, at_root)
    return jax.lax.while_loop(lambda carry: going(carry).any(), go_down, start)[1]


def _back_up(tree: mctx.Tree, outcomes: _Outcomes, leaf: Array, leaf_value: Array) -> mctx.Tree:
    """Adds the leaf's value to the mean of each edge and node above it."""
    batch, num_nodes = tree.node_visits.shape
    games = jnp.arange(batch)

    def add(means: Array, counts: Array, at: tuple[Array, ...], x: Array) -> tuple[Array, Array]:
        count = counts[at] + 1
        mean, count = barrier((means[at] + (x - means[at]) / count, count))
        return set_entry(means, at, mean), set_entry(counts, at, count)

    def go_up(carry: tuple[Array, ...]) -> tuple[Array, ...]:
        node, value, node_values, node_visits, edge_values, edge_visits = carry
        # A game that has reached its root writes past the end of the tree, which is dropped.
        parent = jnp.where(node == 0, num_nodes, tree.parents[games, node])
        edge = games, parent, tree.action_from_parent[games, node]
        above = outcomes.rewards[games, node] + outcomes.discounts[games, node] * value
        return (
            jnp.where(node == 0, 0, parent),
            above,
            *add(node_values, node_visits, (games, parent), above),
            *add(edge_values, edge_visits, edge, above),
        )

    fields = "node_values", "node_visits", "children_values", "children_visits"
    start = jnp.full(batch, leaf), leaf_value, *(getattr(tree, field) for field in fields)
    _, _, *end = jax.lax.while_loop(lambda carry: jnp.any(carry[0] != 0), go_up, start)
    return tree.replace(**dict(zip(fields, end, strict=True)))


def _embeddings(tree: mctx.Tree, nodes: Array) -> chex.ArrayTree:
    return jax.tree.map(lambda x: x[jnp.arange(len(nodes)), nodes], tree.embeddings)


def _fingerprints(states: State) -> Array:
    """uint32[B]. Floats count by their bits, so that outcomes a fraction apart still differ."""

    def bits(x: Array) -> Array:
        return x.astype(jnp.float32).view(jnp.int32) if jnp.issubdtype(x.dtype, jnp.floating) else x

    return jax.vmap(fingerprint)(jax.tree.map(bits, states))
