"""The one search: batched, over compact slots, and fair where a game hides something."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, NamedTuple

import chex
import jax
import jax.numpy as jnp
import mctx
from jax import Array

from envs_jax import Env
from envs_jax.inputs import InputError, PathLike
from plyzero.common.options import Range, spelling
from plyzero.search import lean
from plyzero.search.decisive import Decisive
from plyzero.search.dynamics import advance, reward_and_discount
from plyzero.search.selection import Gumbel, Puct, Root, Selection
from plyzero.search.slots import Slots, legal_slots, masked, pack, slot_count

#: (B states, int32[B, K] actions, B keys) -> (logits [B, K], the mover's value [B]).
Evaluate = Callable[[Any, Array, Array], tuple[Array, Array]]
#: The options that only some rules read.
RULE_OPTIONS = {
    "gumbel": ("considered", "value_scale", "rescale_values"),
    "puct": ("exploration", "noise_fraction"),
    "decisive": ("exploration", "noise_fraction"),
}
_CPU_BLOCK = 64
_MOST_WORLDS = 4
# mctx's backup copies the tree at each level, at a cost that grows with the square of the
# simulations. Up to this many in a tree, on an accelerator, that is small beside a network.
_SHALLOW_TREE = 64


@dataclasses.dataclass(frozen=True)
class SearchConfig:
    """How to search."""

    #: Simulations a decision, over all worlds together. With 0 the policy plays alone.
    sims: Annotated[int, Range(0, 100_000)] = 16
    rule: Literal["gumbel", "puct", "decisive"] = "gumbel"
    #: Gumbel: see `Gumbel` for these three.
    considered: Annotated[int, Range(1, 1024)] | None = None
    value_scale: Annotated[float, Range(0)] = 0.1
    rescale_values: bool = True
    #: PUCT and `decisive`: see `Puct` for these two.
    exploration: Annotated[float, Range(0)] = 1.25
    noise_fraction: Annotated[float, Range(0, 1)] = 0.25
    #: Worlds sampled where the game hides something. The default is one for every 8 simulations,
    #: up to 4. It is lowered, if need be, until it divides `sims`.
    worlds: Annotated[int, Range(1, 1024)] | None = None
    #: Search the true state, hidden cards and all. Such an agent cheats.
    privileged: bool = False
    #: A narrower tree than the game's most legal actions. The run's log reports overflow.
    slots: Annotated[int, Range(2)] | None = None
    #: `lean` gives the results of `mctx` without copying the tree. `auto` picks it on a CPU, and
    #: for deep trees anywhere.
    loop: Literal["auto", "mctx", "lean"] = "auto"

    def selection(self, env: Env | None = None) -> Selection:
        """The selection rule that these options name, for a game that may hide something."""
        if self.rule != "gumbel":
            return (Puct if self.rule == "puct" else Decisive)(
                self.exploration, self.noise_fraction
            )
        considered = self.considered
        if considered is None and env is not None and self._samples_worlds(env):
            # Several small trees must be narrow, or none of them reaches the opponent's reply.
            # They stay as wide as one tree of 8 simulations, so a larger budget never tries less.
            least = min(self.sims // (self.worlds or 1) // 2, 4)
            considered = min(max(self.sims // (self.worlds or _MOST_WORLDS) // 4, least, 2), 16)
        return Gumbel(considered, self.value_scale, self.rescale_values)

    def num_worlds(self, env: Env) -> int:
        """The number of trees that one decision searches."""
        if not self._samples_worlds(env):
            return 1
        most = self.worlds or min(max(self.sims // 8, 1), _MOST_WORLDS)
        return max(n for n in range(1, most + 1) if self.sims % n == 0)

    def loop_for(self, env: Env) -> Literal["mctx", "lean"]:
        """The loop that grows this game's trees."""
        if self.loop != "auto":
            return self.loop
        deep = self.sims // self.num_worlds(env) > _SHALLOW_TREE
        return "lean" if deep or jax.default_backend() == "cpu" else "mctx"

    def check_given(
        self, names: Iterable[str], source: PathLike, selection: Selection | None = None
    ) -> None:
        """Refuses any of the options that a user gave which the search would not read."""
        for name in map(spelling, names):
            rules = [rule for rule, options in RULE_OPTIONS.items() if name in options]
            if selection is not None and (rules or name == "rule"):
                raise InputError(
                    f"{source}: {name} does nothing beside a selection rule of your own, which "
                    "holds its own options; leave one of them out"
                )
            if rules and self.rule not in rules:
                raise InputError(
                    f"{source}: {name} is an option of {' and '.join(rules)}, but the rule is "
                    f"{self.rule}; leave it out, or set the rule to {rules[0]}"
                )

    def _samples_worlds(self, env: Env) -> bool:
        """Whether enough simulations would be shared among several worlds."""
        return env.has_hidden_state and not self.privileged and self.worlds != 1


class SearchResult(NamedTuple):
    """What a search concludes about B positions with K slots each."""

    action: Array  # int32[B]: the action to play
    actions: Array  # int32[B, K]: the action in each slot
    weights: Array  # [B, K]: the improved policy; 0 in illegal slots
    value: Array  # [B]: the mover's value under that policy
    visits: Array  # int32[B, K]
    q: Array  # [B, K]: each slot's value, estimated where it is unvisited
    prior: Array  # [B, K]: the policy before search
    raw_value: Array  # [B]: the value before search
    evaluations: Array  # int32[B]: those of unfinished positions in which there is a choice
    overflow: Array  # bool[B]: some node had more legal actions than slots


class Node(NamedTuple):
    """What the tree keeps in a node."""

    state: Any
    actions: Array  # int32[K]
    key: Array  # for the evaluator alone: the game never sees it
    useful: Array  # bool[]
    overflow: Array  # bool[]


def search(
    env: Env,
    evaluate: Evaluate,
    states: Any,
    keys: Array,
    config: SearchConfig,
    *,
    selection: Selection | None = None,
    explore: bool = False,
    allowed: Array | None = None,
) -> SearchResult:
    """Searches B unfinished games, each with its own key. Call it inside jit.

    The caller first passes the game through `envs_jax.lookahead.check_look_ahead`, outside jit.

    Args:
      env: The game.
      evaluate: Judges a node from its mover's side.
      states: B states.
      keys: B keys.
      config: The budget and the options.
      selection: A rule to use in place of the one that `config` names.
      explore: Whether to add the rule's noise, as self-play does.
      allowed: bool[B, num_actions]. Narrows the choice at the root, unless it leaves none.
    """

    def search_block(block: tuple[Any, Array, Array | None]) -> SearchResult:
        states, keys, mask = block
        found, _ = search_with_trees(env, evaluate, states, keys, config, selection, explore, mask)
        return found

    games, whole = keys.shape[0], (states, keys, allowed)
    if (size := _block_size(games)) == games:
        return search_block(whole)
    blocks = jax.tree.map(lambda x: x.reshape(games // size, size, *x.shape[1:]), whole)
    return jax.tree.map(lambda x: x.reshape(games, *x.shape[2:]), jax.lax.map(search_block, blocks))


def search_with_trees(
    env: Env,
    evaluate: Evaluate,
    states: Any,
    keys: Array,
    config: SearchConfig,
    selection: Selection | None = None,
    explore: bool = False,
    allowed: Array | None = None,
) -> tuple[SearchResult, mctx.Tree | None]:
    """Does what `search` does in one block, and returns the trees too, if there are any."""
    count, worlds = slot_count(env, config.slots), config.num_worlds(env)
    rule = selection or config.selection(env)
    root_keys, noise_keys, world_keys, choice_keys = jax.vmap(
        lambda key: jax.random.split(key, 4), out_axes=1
    )(keys)

    world_keys = jax.vmap(lambda key: jax.random.split(key, worlds))(world_keys).reshape(-1)
    sampled = _repeat(states, worlds)
    if env.has_hidden_state and not config.privileged:
        sampled = jax.vmap(env.resample_hidden)(sampled, world_keys)
        # From here on nothing reads the true state, not even an evaluator that plays it out.
        states = jax.tree.map(lambda x: x[::worlds], sampled)

    mask = jax.vmap(env.legal_action_mask)(states)
    if allowed is not None:
        mask &= allowed | ~jnp.any(mask & allowed, axis=1, keepdims=True)
    slots = jax.vmap(lambda m: pack(m, count))(mask)
    logits, raw_value = evaluate(states, slots.actions, root_keys)
    chex.assert_shape([logits, slots.legal], (keys.shape[0], count))
    logits = masked(logits, slots.legal)
    prior, has_choice = jax.nn.softmax(logits), slots.legal.sum(axis=1) > 1

    tree = None
    if config.sims == 0:
        slot = (
            jax.vmap(jax.random.categorical)(choice_keys, logits) if explore else logits.argmax(1)
        )
        weights, visits, q = prior, jnp.zeros_like(slots.actions), raw_value[:, None] + 0 * prior
        evaluations, overflow = has_choice.astype(jnp.int32), slots.overflow
    else:
        # All worlds share the root's noise, so that they try the same actions.
        noisy, extra = jax.vmap(lambda x, key: rule.start(x, key, explore))(logits, noise_keys)
        shared = _repeat((noisy, raw_value, slots, extra), worlds)
        tree = _grow(env, evaluate, rule, config, sampled, world_keys, *shared)
        root = _combine(tree, worlds, logits, raw_value, extra)
        findings = jax.vmap(rule.findings)(tree)
        findings = jax.tree.map(lambda x: x.reshape(-1, worlds, *x.shape[1:]), findings)
        root = root._replace(findings=findings)
        slot, weights = jax.vmap(lambda r, key: rule.decide(r, key, explore))(root, choice_keys)
        visits, q = root.visits, jax.vmap(Root.completed_q)(root)
        useful = tree.embeddings.useful[:, 1:].reshape(keys.shape[0], -1).sum(axis=1)
        evaluations = has_choice * (1 + useful)
        overflow = tree.embeddings.overflow.reshape(keys.shape[0], -1).any(axis=1)

    result = SearchResult(
        action=jnp.take_along_axis(slots.actions, slot[:, None], axis=1)[:, 0],
        actions=slots.actions,
        weights=weights,
        value=jnp.sum(weights * q, axis=1),
        visits=visits,
        q=q,
        prior=prior,
        raw_value=raw_value,
        evaluations=evaluations,
        overflow=overflow,
    )
    return result, tree


def _block_size(games: int) -> int:
    """A CPU searches a large batch in blocks that fit its cache. An accelerator takes it whole."""
    sizes = (size for size in range(_CPU_BLOCK, _CPU_BLOCK // 4, -1) if games % size == 0)
    return next(sizes, games) if jax.default_backend() == "cpu" else games


def _repeat(tree: Any, times: int) -> Any:
    return tree if times == 1 else jax.tree.map(lambda x: jnp.repeat(x, times, axis=0), tree)


def _node(states: Any, slots: Slots, keys: Array) -> Node:
    useful = ~states.terminated & (slots.legal.sum(axis=1) > 1)
    return Node(states, slots.actions, jax.random.key_data(keys), useful, slots.overflow)


def _child_keys(parent: Array, slot: Array) -> Array:
    """Keys need only differ, since whoever draws from one hashes it. A network never does."""
    return jax.random.wrap_key_data(parent * 0x2C9277B5 + 1 + slot.astype(jnp.uint32)[:, None])


def _grow(
    env: Env,
    evaluate: Evaluate,
    rule: Selection,
    config: SearchConfig,
    states: Any,
    keys: Array,
    logits: Array,
    value: Array,
    slots: Slots,
    extra: Any,
) -> mctx.Tree:
    """Searches one tree for each sampled world."""

    def expand(slot: Array, parent: Node) -> tuple[mctx.RecurrentFnOutput, Node]:
        action = jnp.take_along_axis(parent.actions, slot[:, None], axis=1)[:, 0]
        # No key: a draw made here would freeze in the tree, so chance pays its expectation.
        states = jax.vmap(lambda state, a: advance(env, state, a))(parent.state, action)
        child_slots = legal_slots(env, states, slots.actions.shape[1])
        keys = _child_keys(parent.key, slot)
        logits, value = evaluate(states, child_slots.actions, keys)
        reward, discount = reward_and_discount(parent.state, states)
        # Simulations go on below a finished game, where they change nothing. With every slot open
        # there they fan out, and do not build a chain that the whole batch must walk.
        open_slots = child_slots.legal | states.terminated[:, None]
        logits = jnp.where(states.terminated[:, None], 0.0, logits)
        step = mctx.RecurrentFnOutput(
            reward=reward,
            discount=discount,
            prior_logits=masked(logits, open_slots),  # mctx masks only the root.
            value=jnp.where(states.terminated, 0.0, value),
        )
        return step, _node(states, child_slots, keys)

    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=_node(states, slots, keys))
    sims = config.sims // config.num_worlds(env)
    if config.loop_for(env) == "lean":
        return lean.search(
            root,
            expand,
            lambda tree, node: rule.select_at_root(env, tree, node),
            lambda tree, node: rule.select(env, tree, node),
            sims,
            ~slots.legal,
            extra,
        )
    return mctx.search(
        None,
        jax.random.key(0),  # Unused: all chance comes from the games' own keys.
        root=root,
        recurrent_fn=lambda params, key, slot, parent: expand(slot, parent),
        root_action_selection_fn=lambda key, tree, node: rule.select_at_root(env, tree, node),
        interior_action_selection_fn=lambda key, tree, node, depth: rule.select(env, tree, node),
        num_simulations=sims,
        invalid_actions=~slots.legal,
        extra_data=extra,
    )


def _combine(tree: mctx.Tree, worlds: int, logits: Array, raw_value: Array, extra: Any) -> Root:
    """Pools the roots of each game's worlds. The mover's slots are the same in all of them."""
    by_world = (-1, worlds, tree.num_actions)
    visits = tree.children_visits[:, 0].reshape(by_world)
    q = tree.qvalues(jnp.zeros(tree.node_visits.shape[0], jnp.int32)).reshape(by_world)
    total = visits.sum(axis=1)
    mean_q = jnp.sum(q * visits, axis=1) / jnp.maximum(total, 1)
    finalist = jnp.any(visits == visits.max(axis=2, keepdims=True), axis=1)
    return Root(logits, raw_value, total, mean_q, finalist, extra)
