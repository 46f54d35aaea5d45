"""Selection rules: which action a simulation tries, and what a finished search concludes."""

import abc
import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import mctx
from jax import Array

from envs_jax import Env
from plyzero.search.slots import ILLEGAL


class Root(NamedTuple):
    """What a search found out about one position's K slots, over all its worlds."""

    prior_logits: Array  # [K]: ILLEGAL where illegal
    raw_value: Array  # []: the value before search
    visit_counts: Array  # int32[K]
    q: Array  # [K]: the mean value for the mover; 0 where unvisited
    finalist: Array  # bool[K]: the most visited of some world
    extra: chex.ArrayTree  # what `Selection.start` returned
    findings: chex.ArrayTree = None  # [worlds, ...]: what `Selection.findings` returned

    def completed_q(self) -> Array:
        """`q`, with the mixed value in unvisited slots (Danihelka et al., 2022, appendix D)."""
        visited, total = self.visit_counts > 0, self.visit_counts.sum()
        prior = jnp.maximum(jax.nn.softmax(self.prior_logits), 1e-30) * visited
        searched = jnp.sum(prior * self.q) / jnp.maximum(prior.sum(), 1e-30)
        return jnp.where(visited, self.q, (self.raw_value + total * searched) / (total + 1))


class Selection(abc.ABC):
    """A selection rule, for one game at a time. Subclass it as a frozen dataclass.

    `tree` is an unbatched `mctx.Tree` over slots, and `tree.embeddings` holds each node's `state`
    and the `actions` in its slots. Rewards and values are divided by the game's `reward_scale`, so
    most lie from -1 to 1.
    """

    def start(self, logits: Array, key: Array, explore: bool) -> tuple[Array, chex.ArrayTree]:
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

    def findings(self, tree: mctx.Tree) -> chex.ArrayTree:
        """Whatever else `decide` needs to know about a finished tree."""
        return None

    def decide(self, root: Root, key: Array, explore: bool) -> tuple[Array, Array]:
        """Returns the slot to play, and the policy [K] to learn. Both follow the visits."""
        weights = root.visit_counts / root.visit_counts.sum()
        if explore:
            return jax.random.categorical(key, jnp.log(weights)), weights
        return jnp.argmax(root.visit_counts + root.q / 4), weights


@dataclasses.dataclass(frozen=True)
class Gumbel(Selection):
    """Sequential halving over actions sampled without replacement (Danihelka et al., 2022)."""

    #: The actions tried at the root. The default is half of the simulations, from 2 to 16.
    considered: int | None = None
    #: Goes with `rescale_values`: 0.1 and True are mctx's choice; 1.0 and False the paper's.
    value_scale: float = 0.1
    rescale_values: bool = True

    def start(self, logits: Array, key: Array, explore: bool) -> tuple[Array, chex.ArrayTree]:
        noise = jax.random.gumbel(key, logits.shape) if explore else jnp.zeros_like(logits)
        return logits, mctx.GumbelMuZeroExtraData(root_gumbel=noise)

    def scores(self, env: Env, tree: mctx.Tree, node: Array) -> Array:
        # Visits below the root track the improved policy (section 5 of the paper).
        improved = jax.nn.softmax(tree.children_prior_logits[node] + self._transform(tree, node))
        visit_counts = tree.children_visits[node]
        return improved - visit_counts / (1 + visit_counts.sum())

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
        # The paper's sigma(q) = (c_visit + max N) * c_scale * q, with c_visit = 50.
        improved = root.prior_logits + (50 + root.visit_counts.max()) * self.value_scale * q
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
    """AlphaZero's rule (Silver et al., 2018), with MuZero's constants (arXiv 1911.08265).

    Unlike mctx's, it draws no noise to break ties, which is costly.
    """

    exploration: float = 1.25
    noise_fraction: float = 0.25
    #: The total concentration of the root's Dirichlet noise, shared among the legal actions.
    noise_concentration: float = 10.0

    def start(self, logits: Array, key: Array, explore: bool) -> tuple[Array, chex.ArrayTree]:
        if not explore or self.noise_fraction == 0:
            return logits, None
        legal = logits > ILLEGAL / 2
        draws = jax.random.loggamma(key, self.noise_concentration / legal.sum(), logits.shape)
        noise = jax.nn.softmax(draws, where=legal)
        prior = (1 - self.noise_fraction) * jax.nn.softmax(logits) + self.noise_fraction * noise
        return jnp.where(legal, jnp.log(jnp.maximum(prior, 1e-30)), ILLEGAL), None

    def scores(self, env: Env, tree: mctx.Tree, node: Array) -> Array:
        total, visit_counts = tree.node_visits[node], tree.children_visits[node]
        weight = self.exploration + jnp.log1p((total + 1) / 19652)
        prior = jax.nn.softmax(tree.children_prior_logits[node])
        # On a fixed scale of 0 to 1. mctx stretches each node's values to fill that, which turns a
        # trivial lead into a decisive one. An untried action is taken to be as good as its node.
        value = (jnp.where(visit_counts > 0, tree.qvalues(node), tree.node_values[node]) + 1) / 2
        return value + weight * jnp.sqrt(total) * prior / (visit_counts + 1)


@dataclasses.dataclass(frozen=True)
class Ucb1(Selection):
    """UCT (Kocsis and Szepesvári, 2006): each action once, likeliest first, and then by UCB1."""

    exploration: float = 1.0

    def scores(self, env: Env, tree: mctx.Tree, node: Array) -> Array:
        visit_counts = tree.children_visits[node]
        bonus = jnp.sqrt(jnp.log(tree.node_visits[node]) / jnp.maximum(visit_counts, 1))
        untried = 100 + tree.children_prior_logits[node]
        return jnp.where(visit_counts > 0, tree.qvalues(node) + self.exploration * bonus, untried)
