"""A leaner loop over `mctx.Tree`, with the same results as `mctx.search`.

mctx vmaps its loops over the games, so each level of a backup copies the whole tree. Here the loops
are written for the batch, and change the tree in place.
"""

from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp
import mctx
from jax import Array

from envs_jax.backend import barrier

Select = Callable[[mctx.Tree, Array], Array]
Expand = Callable[[Array, chex.ArrayTree], tuple[mctx.RecurrentFnOutput, chex.ArrayTree]]
# Rewriting this many entries of a tree is quicker than a scatter, which visits the games in turn.
_MOST_TO_SELECT = 1024


def search(
    root: mctx.RootFnOutput,
    expand: Expand,
    select_at_root: Select,
    select: Select,
    sims: int,
    invalid: Array,
    extra: chex.ArrayTree,
) -> mctx.Tree:
    """Runs `sims` simulations. The selectors take an unbatched tree and a node."""
    games = jnp.arange(root.value.shape[0])

    def simulate(number: Array, tree: mctx.Tree) -> mctx.Tree:
        parent, slot = _descend(tree, select_at_root, select)
        # Were the parent read later, XLA would copy the whole tree before writing the new node.
        slot, before = barrier((slot, jax.tree.map(lambda x: x[games, parent], tree.embeddings)))
        step, embedding = barrier(expand(slot, before))
        leaf, edge = number + 1, (games, parent, slot)
        tree = write_node(tree, leaf, step.prior_logits, step.value, embedding)
        tree = tree.replace(
            children_index=set_entry(tree.children_index, edge, leaf),
            children_rewards=set_entry(tree.children_rewards, edge, step.reward),
            children_discounts=set_entry(tree.children_discounts, edge, step.discount),
            parents=set_node(tree.parents, leaf, parent),
            action_from_parent=set_node(tree.action_from_parent, leaf, slot),
        )
        return _back_up(tree, leaf, step.value)

    return jax.lax.fori_loop(0, sims, simulate, empty_tree(root, sims, invalid, extra))


def empty_tree(
    root: mctx.RootFnOutput, sims: int, invalid: Array, extra: chex.ArrayTree
) -> mctx.Tree:
    """Trees that hold only their roots, with room for `sims` more nodes."""
    nodes = (root.value.shape[0], sims + 1)
    edges = (*nodes, root.prior_logits.shape[1])
    tree = mctx.Tree(
        node_visits=jnp.zeros(nodes, jnp.int32),
        raw_values=jnp.zeros(nodes),
        node_values=jnp.zeros(nodes),
        parents=jnp.full(nodes, mctx.Tree.NO_PARENT, jnp.int32),
        action_from_parent=jnp.full(nodes, mctx.Tree.NO_PARENT, jnp.int32),
        children_index=jnp.full(edges, mctx.Tree.UNVISITED, jnp.int32),
        children_prior_logits=jnp.zeros(edges),
        children_visits=jnp.zeros(edges, jnp.int32),
        children_rewards=jnp.zeros(edges),
        children_discounts=jnp.zeros(edges),
        children_values=jnp.zeros(edges),
        embeddings=jax.tree.map(lambda x: jnp.zeros(nodes + x.shape[1:], x.dtype), root.embedding),
        root_invalid_actions=invalid,
        extra_data=extra,
    )
    return write_node(tree, jnp.int32(0), root.prior_logits, root.value, root.embedding)


def set_node(field: Array, node: Array, values: Array) -> Array:
    """Simulation n makes node n + 1 in every game, so this is a slice and not a scatter."""
    return jax.lax.dynamic_update_index_in_dim(field, values, node, axis=1)


def set_entry(field: Array, index: tuple[Array, ...], values: Array) -> Array:
    """Writes one entry of each game's tree, or none where the index is past its end."""
    if field[0].size > _MOST_TO_SELECT:
        return field.at[index].set(values, mode="drop")
    place = index[1] if field.ndim == 2 else index[1] * field.shape[2] + index[2]
    place, values = barrier((place[:, None], jnp.broadcast_to(values, place.shape)[:, None]))
    flat = field.reshape(len(field), -1)
    return jnp.where(jnp.arange(flat.shape[1]) == place, values, flat).reshape(field.shape)


def write_node(
    tree: mctx.Tree, node: Array, logits: Array, value: Array, embedding: chex.ArrayTree
) -> mctx.Tree:
    """Fills in a new node of each game's tree."""
    return tree.replace(
        node_visits=set_node(tree.node_visits, node, jnp.ones(value.shape, jnp.int32)),
        raw_values=set_node(tree.raw_values, node, value),
        node_values=set_node(tree.node_values, node, value),
        children_prior_logits=set_node(tree.children_prior_logits, node, logits),
        embeddings=jax.tree.map(lambda x, new: set_node(x, node, new), tree.embeddings, embedding),
    )


def _descend(tree: mctx.Tree, select_at_root: Select, select: Select) -> tuple[Array, Array]:
    """Follows the selectors to an edge that has no node yet."""
    games = jnp.arange(tree.node_visits.shape[0])

    def go_down(path: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        node, slot, child = path
        moving = child != mctx.Tree.UNVISITED
        node = jnp.where(moving, child, node)
        slot = jnp.where(moving, jax.vmap(select)(tree, node), slot)
        return node, slot, tree.children_index[games, node, slot]

    slot = jax.vmap(select_at_root, (0, None))(tree, jnp.int32(0))
    start = jnp.zeros_like(games), slot, tree.children_index[games, 0, slot]
    path = jax.lax.while_loop(lambda p: jnp.any(p[2] != mctx.Tree.UNVISITED), go_down, start)
    return path[0], path[1]


def _back_up(tree: mctx.Tree, leaf: Array, leaf_value: Array) -> mctx.Tree:
    """Adds the value of the new leaf to the mean of each node above it."""
    batch, num_nodes = tree.node_visits.shape
    games = jnp.arange(batch)

    def go_up(carry: tuple[Array, ...]) -> tuple[Array, ...]:
        node, value, node_mean, values, visits, edge_values, edge_visits = carry
        # A game that has reached its root writes past the end of the tree, which is dropped.
        parent = jnp.where(node == 0, num_nodes, tree.parents[games, node])
        at, edge = (games, parent), (games, parent, tree.action_from_parent[games, node])
        value = tree.children_rewards[edge] + tree.children_discounts[edge] * value
        count = visits[at]
        mean = (values[at] * count + value) / (count + 1.0)
        mean, count, edge_count = barrier((mean, count, edge_visits[edge]))
        return (
            jnp.where(node == 0, 0, parent),
            value,
            mean,
            set_entry(values, at, mean),
            set_entry(visits, at, count + 1),
            set_entry(edge_values, edge, node_mean),
            set_entry(edge_visits, edge, edge_count + 1),
        )

    fields = "node_values", "node_visits", "children_values", "children_visits"
    start = jnp.full(batch, leaf), leaf_value, leaf_value, *(getattr(tree, f) for f in fields)
    end = jax.lax.while_loop(lambda carry: jnp.any(carry[0] != 0), go_up, start)
    return tree.replace(**dict(zip(fields, end[3:], strict=True)))
