"""The loop that grows a `Graph` for each of B games, in place.

Each node knows which slot to try next, so a descent only follows pointers, and the rule is asked
once for each node on the way back up. No game's graph depends on the others in its batch.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from envs_jax import Env, State
from envs_jax.backend import barrier
from plyzero.search.decisive import Decisive
from plyzero.search.dynamics import advance, choose, fingerprint, reward_scale
from plyzero.search.evaluators import Evaluate
from plyzero.search.graph import END, NODES_A_SIMULATION, UNTRIED, Graph, Verdict
from plyzero.search.lean import set_entry, set_node
from plyzero.search.result import Edges, Improvement
from plyzero.search.slots import Slots, legal_slots, masked, pick
from plyzero.search.start import Start

#: (B graphs, int32[B] nodes) -> what `Decisive.judge` returns for each.
Judge = Callable[[Graph, Array], tuple[Verdict, Array]]


def search_graphs(
    env: Env, evaluate: Evaluate, rule: Decisive, sims: int, start: Start, kept: Graph | None
) -> Improvement:
    """Grows the graphs, from `kept` in each game whose root is in use there, and chooses."""
    depths = jnp.ones_like(start.worlds.current_player, jnp.int32)
    roots = _leaves(env, start.worlds, start.slots, start.prior_logits, start.value, depths)
    before = jax.tree.map(lambda x: x[:, None], roots)
    if kept is not None:
        before = choose(kept.depths[:, 0] > 0, kept, _padded(before, kept.depths.shape[1] - 1))
    graph = _grow(env, evaluate, rule, sims, before, start.world_keys)

    slot = jax.vmap(functools.partial(rule.choose, env))(graph)
    edges, visit_counts = jax.vmap(lambda g: rule.edges(g, 0))(graph), graph.visit_counts[:, 0]
    # A solved action gets no more visits, so its visits say nothing of its worth.
    counts = visit_counts * ~edges.solved * ~pick(edges.solved, slot)[:, None]
    counts = jnp.maximum(counts, jax.nn.one_hot(slot, counts.shape[1]))
    q = jnp.where(visit_counts > 0, reward_scale(env) * edges.value, start.value[:, None])
    return Improvement(
        slot=slot,
        weights=counts / counts.sum(axis=1, keepdims=True),
        visit_counts=visit_counts,
        q=q,
        evaluations=jnp.count_nonzero(graph.depths[:, before.depths.shape[1] :], axis=1),
        overflow=jnp.any(graph.overflow & (graph.depths > 0), axis=1),
        proof_lengths=edges.solved * edges.length,
        graph=None if kept is None else graph,
    )


def empty_graph(env: Env, states: State, width: int, sims: int) -> Graph:
    """The shapes of what one game can keep. With zeros in them, it keeps nothing."""

    def nodes(states: State) -> Graph:
        slots, zeros = legal_slots(env, states, width), jnp.zeros(len(states.terminated))
        logits = jnp.zeros(slots.actions.shape)
        return _leaves(env, states, slots, logits, zeros, zeros.astype(jnp.int32))

    room = NODES_A_SIMULATION * sims
    shapes = jax.tree.map(lambda x: jax.ShapeDtypeStruct((room, *x.shape[1:]), x.dtype), states)
    graph: Graph = jax.eval_shape(nodes, shapes)
    return graph


@jax.jit
@functools.partial(jax.vmap, in_axes=(0, None))
def edges_of(graph: Graph, scale: float) -> Edges:
    """Each game's graph, as the tree of a single world."""
    verdicts = jax.vmap(graph.edges)(jnp.arange(len(graph.depths)))
    edges = Edges(
        actions=graph.actions,
        player=jnp.broadcast_to(graph.states.current_player[:, None], graph.actions.shape),
        child=jnp.maximum(graph.children, -1),
        visit_counts=graph.visit_counts,
        q=scale * verdicts.value,
        prior=jax.nn.softmax(graph.prior_logits),
        proof_lengths=verdicts.solved * verdicts.length,
    )
    return Edges(*(x[None] for x in edges))


def _grow(
    env: Env, evaluate: Evaluate, rule: Decisive, sims: int, graph: Graph, keys: Array
) -> Graph:
    """Runs the simulations. The nth writes its node at the same place in every game."""
    batch, first_leaf, width = graph.actions.shape
    games, nowhere, room = jnp.arange(batch), first_leaf + sims, NODES_A_SIMULATION * sims
    judge = jax.vmap(lambda graph, node: rule.judge(env, graph, node, sims))

    def searching(graph: Graph, sizes: Array) -> Array:
        return (graph.next_slots[:, 0] >= 0) & (sizes < room)

    def simulate(carry: tuple[Array, Graph, Array]) -> tuple[Array, Graph, Array]:
        number, graph, sizes = carry
        going = searching(graph, sizes)
        path, levels, parent = _descend(graph, going)
        slot = jnp.maximum(graph.next_slots[games, parent], 0)
        states, depths, child = _step(env, graph, parent, slot, rule.merges)

        leaf, new = first_leaf + number, going & (child == UNTRIED)
        slots = legal_slots(env, states, width)
        leaf_keys = jax.vmap(jax.random.fold_in, (0, None))(keys, number)
        logits, values = evaluate(states, slots.actions, leaf_keys)
        node = _leaves(env, states, slots, logits, values, new * depths)
        parent, child = jnp.where(going, parent, nowhere), jnp.where(new, leaf, child)
        node, edge, child, sizes = barrier((node, (games, parent, slot), child, sizes + new))
        graph = jax.tree.map(lambda field, x: set_node(field, leaf, x), graph, node)
        graph = graph._replace(
            children=set_entry(graph.children, edge, child),
            final_rewards=set_entry(graph.final_rewards, edge, node.rewards),
        )
        return number + 1, _back_up(judge, graph, path, levels), sizes

    sizes = jnp.count_nonzero(graph.depths, axis=1)
    start = jnp.int32(0), _rejudged(judge, _padded(graph, sims), jnp.zeros_like(games)), sizes
    return jax.lax.while_loop(
        lambda carry: (carry[0] < sims) & searching(*carry[1:]).any(), simulate, start
    )[1]


def _descend(graph: Graph, going: Array) -> tuple[Array, Array, Array]:
    """Follows the next slots to an action that is untried, or whose child has nothing to learn.

    Returns the paths [N, B], filled out with N; the length of the longest; and their last nodes.
    """
    batch, nodes = graph.depths.shape
    games = jnp.arange(batch)

    def go_down(carry: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        path, level, node, going = carry
        path = jax.lax.dynamic_update_index_in_dim(path, jnp.where(going, node, nodes), level, 0)
        child = graph.children[games, node, graph.next_slots[games, node]]
        going &= (child >= 0) & (graph.next_slots[games, child] >= 0)
        return path, level + 1, jnp.where(going, child, node), going

    start = jnp.zeros((nodes, batch), jnp.int32), jnp.int32(0), jnp.zeros_like(games), going
    path, levels, node, _ = jax.lax.while_loop(lambda carry: carry[3].any(), go_down, start)
    return path, levels, node


def _step(
    env: Env, graph: Graph, parent: Array, slot: Array, merges: bool
) -> tuple[State, Array, Array]:
    """Takes an action in each game. Returns the states, their depths, and their nodes if known."""
    games = jnp.arange(len(parent))
    # Were these read later, XLA would copy the whole graph before writing the new node.
    before, action, child, depths = barrier(
        (
            jax.tree.map(lambda x: x[games, parent], graph.states),
            graph.actions[games, parent, slot],
            graph.children[games, parent, slot],
            graph.depths[games, parent] + 1,
        )
    )
    # No key: a draw made here would freeze in the graph, so an ending by chance pays its mean.
    states = barrier(jax.vmap(functools.partial(advance, env))(before, action))
    alike = graph.fingerprints == barrier(jax.vmap(fingerprint)(states))[:, None]
    alike &= graph.depths == depths[:, None]
    twin = barrier(alike.argmax(axis=1))
    # A proof must not rest on a hash.
    equal = jax.tree.map(
        lambda x, y: jax.vmap(jnp.array_equal)(x[games, twin], y), graph.states, states
    )
    merged = merges & alike.any(axis=1) & jnp.stack(jax.tree.leaves(equal)).all(axis=0)
    found = jnp.where(states.terminated, END, jnp.where(merged, twin, UNTRIED))
    return states, depths, jnp.where(child == UNTRIED, found, child)


def _back_up(judge: Judge, graph: Graph, path: Array, levels: Array) -> Graph:
    """Counts a visit in each node of the paths, and judges it anew, from the leaf to the root."""
    games = jnp.arange(path.shape[1])

    def go_up(number: Array, changing: dict[str, Array]) -> dict[str, Array]:
        now, node = graph._replace(**changing), path[levels - 1 - number]  # type: ignore[arg-type]
        slot = barrier(now.next_slots.at[games, node].get(mode="clip"))
        now = now._replace(visit_counts=now.visit_counts.at[games, node, slot].add(1, mode="drop"))
        now = _rejudged(judge, now, node)
        return {name: getattr(now, name) for name in changing}

    start = {name: getattr(graph, name) for name in ("visit_counts", "verdicts", "next_slots")}
    return graph._replace(**jax.lax.fori_loop(0, levels, go_up, start))


def _rejudged(judge: Judge, graph: Graph, node: Array) -> Graph:
    """Judges one node of each game, or none where it is past the end."""
    judged = barrier(judge(graph, jnp.minimum(node, graph.depths.shape[1] - 1)))
    verdicts, next_slots = jax.tree.map(
        lambda field, x: set_entry(field, (jnp.arange(len(node)), node), x),
        (graph.verdicts, graph.next_slots),
        judged,
    )
    return graph._replace(verdicts=verdicts, next_slots=next_slots)


def _leaves(
    env: Env, states: State, slots: Slots, logits: Array, values: Array, depths: Array
) -> Graph:
    """A new node for each state."""
    rewards, values = states.rewards[:, 0] / reward_scale(env), values / reward_scale(env)
    logits, unknown = masked(logits, slots.legal), jnp.full(values.shape, jnp.inf, jnp.float32)
    verdicts = Verdict(values, -unknown, unknown, jnp.zeros_like(depths))
    return Graph(
        states=states,
        fingerprints=jax.vmap(fingerprint)(states),
        depths=depths,
        rewards=rewards,
        raw_values=values,
        overflow=slots.overflow,
        actions=slots.actions,
        prior_logits=logits,
        children=jnp.full_like(slots.actions, UNTRIED),
        final_rewards=jnp.zeros_like(logits),
        visit_counts=jnp.zeros_like(slots.actions),
        verdicts=verdicts.seen_by(states.current_player).plus(rewards),
        next_slots=logits.argmax(axis=1),
    )


def _padded(graph: Graph, nodes: int) -> Graph:
    """B graphs, with that many more unused nodes."""
    padded: Graph = jax.tree.map(
        lambda x: jnp.pad(x, [(0, 0), (0, nodes)] + [(0, 0)] * (x.ndim - 2)), graph
    )
    return padded
