"""Tree search: one `mctx.Tree` for each sampled world, pooled at the root.

Inside a tree, rewards and values are divided by the game's `reward_scale`.
"""

import functools
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import mctx
from jax import Array

from envs_jax import Env, State
from envs_jax.traits import needs_key
from plyzero.search import chance, lean
from plyzero.search.dynamics import advance, reward_and_discount, reward_scale
from plyzero.search.evaluators import Evaluate
from plyzero.search.options import SearchConfig
from plyzero.search.result import Edges, Improvement
from plyzero.search.selection import Root, Selection
from plyzero.search.slots import Slots, legal_slots, masked, pick
from plyzero.search.start import Start, repeat


class Node(NamedTuple):
    """What the tree keeps in a node."""

    state: State
    actions: Array  # int32[K]
    key: Array  # for the evaluator alone: the game never sees it
    has_choice: Array  # bool[]
    overflow: Array  # bool[]


def search_trees(
    env: Env,
    evaluate: Evaluate,
    rule: Selection,
    config: SearchConfig,
    start: Start,
    explore: bool,
    edges: bool = False,
) -> Improvement:
    """Grows the trees, and lets the rule decide from their pooled roots."""
    games = len(start.value)
    noisy = add_noise(rule, start, explore)
    tree = grow(env, evaluate, rule, config, start, noisy)
    root = _pool_worlds(tree, rule, start.prior_logits, start.value / reward_scale(env), noisy[1])
    slot, weights = jax.vmap(lambda r, key: rule.decide(r, key, explore))(root, start.choice_keys)
    return Improvement(
        slot=slot,
        weights=weights,
        visit_counts=root.visit_counts,
        q=reward_scale(env) * jax.vmap(Root.completed_q)(root),
        evaluations=tree.embeddings.has_choice[:, 1:].reshape(games, -1).sum(axis=1),
        overflow=tree.embeddings.overflow.reshape(games, -1).any(axis=1),
        edges=_edges(env, config, tree, games) if edges else None,
    )


def add_noise(rule: Selection, start: Start, explore: bool) -> tuple[Array, chex.ArrayTree]:
    """The B roots' logits and extra data. A game's worlds share them, and so try the same moves."""
    logits, keys = start.prior_logits, start.noise_keys
    return jax.vmap(lambda x, key: rule.start(x, key, explore))(logits, keys)


def grow(
    env: Env,
    evaluate: Evaluate,
    rule: Selection,
    config: SearchConfig,
    start: Start,
    noisy: tuple[Array, chex.ArrayTree],
) -> mctx.Tree:
    """Returns B * W searched trees."""
    chex.assert_scalar_in(env.num_players, 1, 2)
    worlds = config.num_worlds(env)
    (logits, extra), value, slots = repeat((noisy, start.value, start.slots), worlds)
    embedding = _node(start.worlds, slots, start.world_keys)
    root = mctx.RootFnOutput(
        prior_logits=logits, value=value / reward_scale(env), embedding=embedding
    )

    evaluate_leaf = functools.partial(_evaluate_leaf, env, evaluate)

    def step(parent: Node, slot: Array, keys: Array | None) -> State:
        action = pick(parent.actions, slot)
        return jax.vmap(functools.partial(advance, env))(parent.state, action, keys)

    def expand(slot: Array, parent: Node) -> tuple[mctx.RecurrentFnOutput, Node]:
        # No key: a draw made here would freeze in the tree, so an ending by chance pays its mean.
        return evaluate_leaf(parent, step(parent, slot, None), _child_keys(parent.key, slot))

    def select_at_root(tree: mctx.Tree, node: Array) -> Array:
        return rule.select_at_root(env, tree, node)

    def select(tree: mctx.Tree, node: Array) -> Array:
        return rule.select(env, tree, node)

    sims = config.sims // worlds
    common = select_at_root, select, sims, ~slots.legal, extra
    if needs_key(env):
        return chance.search(root, step, evaluate_leaf, *common, start.roll_keys())
    if config.loop_for(env) == "lean":
        return lean.search(root, expand, *common)
    return mctx.search(
        None,
        jax.random.key(0),  # Unused: all chance comes from the games' own keys.
        root=root,
        recurrent_fn=lambda params, key, slot, parent: expand(slot, parent),
        root_action_selection_fn=lambda key, tree, node: select_at_root(tree, node),
        interior_action_selection_fn=lambda key, tree, node, depth: select(tree, node),
        num_simulations=sims,
        invalid_actions=~slots.legal,
        extra_data=extra,
    )


def _evaluate_leaf(
    env: Env, evaluate: Evaluate, parent: Node, states: State, keys: Array
) -> tuple[mctx.RecurrentFnOutput, Node]:
    slots = legal_slots(env, states, parent.actions.shape[1])
    logits, value = evaluate(states, slots.actions, keys)
    reward, discount = reward_and_discount(parent.state, states)
    # Simulations go on below a finished game, where they change nothing. With every slot open
    # there they fan out, and do not build a chain that the whole batch must walk.
    open_slots = slots.legal | states.terminated[:, None]
    logits = jnp.where(states.terminated[:, None], 0.0, logits)
    step = mctx.RecurrentFnOutput(
        reward=reward / reward_scale(env),
        discount=discount,
        prior_logits=masked(logits, open_slots),  # mctx masks only the root.
        value=jnp.where(states.terminated, 0.0, value / reward_scale(env)),
    )
    return step, _node(states, slots, keys)


def _node(states: State, slots: Slots, keys: Array) -> Node:
    has_choice = ~states.terminated & (slots.legal.sum(axis=1) > 1)
    return Node(states, slots.actions, jax.random.key_data(keys), has_choice, slots.overflow)


def _child_keys(parent: Array, slot: Array) -> Array:
    """Keys need only differ, since whoever draws from one hashes it. A network never does."""
    return jax.random.wrap_key_data(parent * 0x2C9277B5 + 1 + slot.astype(jnp.uint32)[:, None])


def _pool_worlds(
    tree: mctx.Tree, rule: Selection, prior_logits: Array, value: Array, extra: chex.ArrayTree
) -> Root:
    """Pools the roots of each game's worlds. The mover's slots are the same in all of them."""
    trees, games = len(tree.node_visits), len(value)

    def by_world(arrays: chex.ArrayTree) -> chex.ArrayTree:
        return jax.tree.map(lambda x: x.reshape(games, trees // games, *x.shape[1:]), arrays)

    visit_counts = by_world(tree.children_visits[:, 0])
    q = by_world(tree.qvalues(jnp.zeros(trees, jnp.int32)))
    total = visit_counts.sum(axis=1)
    return Root(
        prior_logits=prior_logits,
        raw_value=value,
        visit_counts=total,
        q=jnp.sum(q * visit_counts, axis=1) / jnp.maximum(total, 1),
        finalist=jnp.any(visit_counts == visit_counts.max(axis=2, keepdims=True), axis=1),
        extra=extra,
        findings=by_world(jax.vmap(rule.findings)(tree)),
    )


def _edges(env: Env, config: SearchConfig, tree: mctx.Tree, games: int) -> Edges:
    states, child = tree.embeddings.state, tree.children_index
    shown = ~states.terminated
    if env.has_hidden_state and not config.privileged:
        shown &= jax.vmap(jax.vmap(env.mid_move))(states)
        shown &= states.current_player == states.current_player[:, :1]
    edges = Edges(
        actions=tree.embeddings.actions,
        player=jnp.broadcast_to(states.current_player[..., None], child.shape),
        child=jnp.where(jax.vmap(jnp.take)(shown, child), child, -1),
        visit_counts=tree.children_visits,
        q=reward_scale(env)
        * (tree.children_rewards + tree.children_discounts * tree.children_values),
        prior=jax.nn.softmax(tree.children_prior_logits),
        proof_lengths=jnp.zeros_like(child),
    )
    return Edges(*(x.reshape(games, -1, *x.shape[1:]) for x in edges))
