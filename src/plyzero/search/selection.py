"""Selection rules: which action a simulation tries, and what a finished search concludes."""

import abc
import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from envs_jax import Env
from plyzero.search.slots import ILLEGAL


class Root(NamedTuple):
    """What a search found out about one position's K slots, over all its worlds."""

    logits: Array  # [K]: the prior, ILLEGAL where illegal
    raw_value: Array  # []: the value before search
    visits: Array  # int32[K]
    q: Array  # [K]: the mean value for the mover; 0 where unvisited
    finalist: Array  # bool[K]: the most visited of some world
    extra: Any  # what `Selection.start` returned
    findings: Any = None  # [worlds, ...]: what `Selection.findings` returned

    def completed_q(self) -> Array:
        """`q`, with unvisited slots given a blend of the raw value and the visited values."""
        visited, total = self.visits > 0, self.visits.sum()
        prior = jnp.maximum(jax.nn.softmax(self.logits), 1e-30) * visited
        searched = jnp.sum(prior * self.q) / jnp.maximum(prior.sum(), 1e-30)
        return jnp.where(visited, self.q, (self.raw_value + total * searched) / (total + 1))


class Selection(abc.ABC):
    """A selection rule, for one game at a time. Subclass it as a frozen dataclass.

    `tree` is an unbatched `mctx.Tree` over slots, and `tree.embeddings` holds each node's `state`
    and the `actions` in its slots.
    """

    def start(self, logits: Array, key: Array, explore: bool) -> tuple[Array, Any]:
        """Returns the root's logits, with any noise, and data to keep as `tree.extra_data`."""
        return logits, None

    @abc.abstractmethod
    def scores(self, env: Env, tree: mctx.Tree, node: Array) -> Array:
        """Rates a node's K slots. A simulation takes the best legal one."""

    def select(self, env: Env, tree: mctx.Tree, node: Array) -> Array:
        """The slot that a simulation takes below the root."""
        legal = tree.children_prior_logits[node] > ILLEGAL / 2
        return jnp.argmax(jnp.where(legal, self.scores(env, tree, node), -jnp.inf))

    def select_at_root(self, env: Env, tree: mctx.Tree, node: Array) -> Array:
        """The slot that a simulation takes at the root."""
        return self.select(env, tree, node)

    def findings(self, tree: mctx.Tree) -> Any:
        """Whatever else `decide` needs to know about a finished tree."""
        return None

    def decide(self, root: Root, key: Array, explore: bool) -> tuple[Array, Array]:
        """Returns the slot to play, and the policy [K] to learn. Both follow the visits."""
        weights = root.visits / root.visits.sum()
        if explore:
            return jax.random.categorical(key, jnp.log(weights)), weights
        return jnp.argmax(root.visits + root.q / 4), weights


@dataclasses.dataclass(frozen=True)
class Gumbel(Selection):
    """Sequential halving over actions sampled without replacement (Danihelka et al., 2022)."""

    #: The actions tried at the root. The default is half of the simulations, from 2 to 16.
    considered: int | None = None
    #: Goes with `rescale_values`: 0.1 and True are mctx's choice; 1.0 and False the paper's.
    value_scale: float = 0.1
    rescale_values: bool = True

    def start(self, logits: Array, key: Array, explore: bool) -> tuple[Array, Any]:
        noise = jax.random.gumbel(key, logits.shape) if explore else jnp.zeros_like(logits)
        return logits, mctx.GumbelMuZeroExtraData(root_gumbel=noise)

    def scores(self, env: Env, tree: mctx.Tree, node: Array) -> Array:
        improved = jax.nn.softmax(tree.children_prior_logits[node] + self._transform(tree, node))
        visits = tree.children_visits[node]
        return improved - visits / (1 + visits.sum())

    def select_at_root(self, env: Env, tree: mctx.Tree, node: Array) -> Array:
        sims = tree.num_simulations
        return mctx.gumbel_muzero_root_action_selection(
            None,
            tree,
            node,
            num_simulations=sims,
            max_num_considered_actions=self.considered or min(max(sims // 2, 2), 16),
            qtransform=self._transform,
        )

    def decide(self, root: Root, key: Array, explore: bool) -> tuple[Array, Array]:
        q = root.completed_q()
        if self.rescale_values:
            q = (q - q.min()) / jnp.maximum(q.max() - q.min(), 1e-8)
        improved = root.logits + (50 + root.visits.max()) * self.value_scale * q
        slot = jnp.argmax(jnp.where(root.finalist, root.extra.root_gumbel + improved, -jnp.inf))
        return slot, jax.nn.softmax(improved)

    @property
    def _transform(self) -> Callable[[mctx.Tree, Array], Array]:
        return functools.partial(
            mctx.qtransform_completed_by_mix_value,
            value_scale=self.value_scale,
            rescale_values=self.rescale_values,
        )


@dataclasses.dataclass(frozen=True)
class Puct(Selection):
    """AlphaZero's rule. Unlike mctx's, it draws no noise to break ties, which is costly."""

    exploration: float = 1.25
    noise_fraction: float = 0.25
    #: The total concentration of the root's Dirichlet noise, shared among the legal actions.
    noise_concentration: float = 10.0

    def start(self, logits: Array, key: Array, explore: bool) -> tuple[Array, Any]:
        if not explore or self.noise_fraction == 0:
            return logits, None
        legal = logits > ILLEGAL / 2
        draws = jax.random.loggamma(key, self.noise_concentration / legal.sum(), logits.shape)
        noise = jax.nn.softmax(draws, where=legal)
        prior = (1 - self.noise_fraction) * jax.nn.softmax(logits) + self.noise_fraction * noise
        return jnp.where(legal, jnp.log(jnp.maximum(prior, 1e-30)), ILLEGAL), None

    def scores(self, env: Env, tree: mctx.Tree, node: Array) -> Array:
        total, visits = tree.node_visits[node], tree.children_visits[node]
        weight = self.exploration + jnp.log1p((total + 1) / 19652)  # AlphaZero's slow growth
        prior = jax.nn.softmax(tree.children_prior_logits[node])
        # On a fixed scale of 0 to 1. mctx stretches each node's values to fill that, which turns a
        # trivial lead into a decisive one. An untried action is taken to be as good as its node.
        value = (jnp.where(visits > 0, tree.qvalues(node), tree.node_values[node]) + 1) / 2
        return value + weight * jnp.sqrt(total) * prior / (visits + 1)


@dataclasses.dataclass(frozen=True)
class Ucb1(Selection):
    """Plain UCT: each action once, in the order of the logits, and then by upper bound."""

    exploration: float = 1.0

    def scores(self, env: Env, tree: mctx.Tree, node: Array) -> Array:
        visits = tree.children_visits[node]
        bonus = jnp.sqrt(jnp.log(tree.node_visits[node]) / jnp.maximum(visits, 1))
        untried = 100 + tree.children_prior_logits[node]
        return jnp.where(visits > 0, tree.qvalues(node) + self.exploration * bonus, untried)
