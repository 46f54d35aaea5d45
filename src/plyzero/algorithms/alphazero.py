"""AlphaZero: the network learns what its own search concludes, and then guides a better search.

Silver et al. 2018 (arXiv 1712.01815), with the improved policy of Danihelka et al. 2022, "Policy
improvement by planning with Gumbel", and auxiliary targets as in Wu 2019 (arXiv 1902.10565).
"""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import chex
import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import entr, rel_entr

from envs_jax import Env, State
from envs_jax.lookahead import resamples
from plyzero.algorithms.base import Algorithm, Context
from plyzero.algorithms.config import LearningConfig, SelfPlayConfig
from plyzero.algorithms.experience import (
    Batch,
    Decision,
    Sample,
    Targets,
    Trajectory,
    of_mover,
)
from plyzero.networks import Prediction
from plyzero.search import SearchResult, suits_tree_search
from plyzero.search.dynamics import choose, reward_and_discount
from plyzero.search.slots import pick
from plyzero.search.stored import rule_header


class AlphaZero(Algorithm):
    """Its options are those of `search` and `selfplay`, and the weights of the losses."""

    searches = True

    def act(self, context: Context, states: State, keys: Array) -> Decision:
        found = context.search(states, keys)
        # Gumbel search takes no draw from the improved policy, so this only estimates the chance.
        probability = pick(found.weights, _slot_taken(found))
        return Decision(found.action, probability, found, found.evaluations)

    def targets(self, context: Context, trajectory: Trajectory) -> Targets:
        return {
            "policy": trajectory.found.weights.astype(jnp.float16),
            "value": _returns(context, trajectory)[0],
            "auxiliary": auxiliary_targets(context, trajectory, context.config.selfplay.td_lambda),
        }

    def loss(self, context: Context, prediction: Prediction, batch: Batch) -> Mapping[str, Array]:
        return policy_and_value_loss(context, prediction, batch)

    # With `td_lambda` at 1 the value learns outcomes alone, so a position waits for its game's end.

    def priority(self, context: Context, replay: Sample) -> Array | None:
        return replay.finished if context.config.selfplay.td_lambda == 1 else None

    def reanalyse(self, context: Context, samples: Sample, key: Array) -> Targets:
        targets = {**samples.targets, "policy": samples.targets["policy"].astype(jnp.float32)}
        if context.config.selfplay.td_lambda == 1:
            targets["value"] = of_mover(samples.outcome, samples.state)
        return targets

    def metrics(self, context: Context, trajectory: Trajectory) -> Mapping[str, Array]:
        found: SearchResult = trajectory.found
        error = (found.raw_value - _returns(context, trajectory)[1]) / context.reward_scale
        return {
            "policy_entropy": entr(found.prior).sum(-1),
            "search_kl": rel_entr(found.weights, jnp.maximum(found.prior, 1e-20)).sum(-1),
            "value_error": jnp.square(error),
            "overflow": found.overflow,
        }

    @staticmethod
    def can_play(env: Env) -> bool:
        """Whether its trees suit the game, and could keep clear of the secrets that it declares.

        A game that may hide something and does not say so passes, so that `check` asks it to.
        """
        return suits_tree_search(env) and (resamples(env) or not env.has_hidden_state)

    def check(self, env: Env, config: LearningConfig) -> None:
        # Under any rule, a return changes its sign with the mover, as it does in a tree.
        dataclasses.replace(config.search, rule="gumbel").check_game(env)

    def play_options(self, env: Env, config: LearningConfig) -> dict[str, Any]:
        """Those of the rule that it trained with, unless a tree would give a bluff away."""
        options = dict(rule_header(config.search.selection())["search"])
        if env.has_hidden_state and not env.plays_by_tree:
            options |= {"rule": "rollout", "sample": True}
        return options


def policy_and_value_loss(
    context: Context, prediction: Prediction, batch: Batch
) -> dict[str, Array]:
    """Equation 1 of Silver et al., and a term for the game's auxiliary targets."""
    options = context.config.learner
    value_error = (prediction.value - batch.value) / context.reward_scale
    return {
        "policy": -jnp.sum(batch.policy * batch.log_policy(prediction.logits), axis=1),
        "value": options.value_weight * jnp.square(value_error),
        "auxiliary": auxiliary_loss(context, prediction, batch),
    }


def auxiliary_targets(context: Context, trajectory: Trajectory, decay: float) -> Array:
    """[T, B, N]: the mover's `Env.auxiliary_targets` to come."""
    by_player = jax.vmap(jax.vmap(context.env.auxiliary_targets))(trajectory.after)
    future = future_mean(by_player, trajectory.terminated, decay)
    return pick(future.swapaxes(2, 3), trajectory.player[..., None])


def auxiliary_loss(context: Context, prediction: Prediction, batch: Batch) -> Array:
    """[B]: their squared error, if the network predicts them."""
    error = jnp.zeros_like(batch.auxiliary)
    if prediction.auxiliary is not None:
        error = prediction.auxiliary - batch.auxiliary
    return context.config.learner.auxiliary_weight * jnp.square(error).sum(axis=1)


def lambda_returns(
    values: Array, rewards: Array, discounts: Array, last_q: Array, td_lambda: float
) -> tuple[Array, Array]:
    """Value targets [T, B], each for its own mover, and the returns [T, B] of the actions taken.

    These are the λ-returns of Sutton and Barto 2018, section 12.1, over the search's values:

        taken[t] = rewards[t] + discounts[t] * target[t + 1]
        target[t] = (1 - λ) * values[t] + λ * taken[t]

    A game that the end of the step cuts short takes its last return from `last_q` [B], the
    search's value of the action.
    """
    chex.assert_equal_shape([values, rewards, discounts])
    chex.assert_shape(last_q, values.shape[1:])

    def blend(next_target: Array, step: tuple[Array, ...]) -> tuple[Array, tuple[Array, Array]]:
        value, reward, discount = step
        taken = reward + discount * next_target
        target = (1 - td_lambda) * value + td_lambda * taken
        return target, (target, taken)

    rewards = rewards.at[-1].set(jnp.where(discounts[-1] == 0, rewards[-1], last_q))
    steps = values, rewards, discounts
    return jax.lax.scan(blend, jnp.zeros_like(last_q), steps, reverse=True)[1]


def future_mean(values: Array, terminated: Array, decay: float) -> Array:
    """The mean of [T, B, ...] from each decision to its game's end, with weights that decay."""

    def blend(later: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        value, ends = step
        mean = choose(ends, value, (1 - decay) * value + decay * later)
        return mean, mean

    return jax.lax.scan(blend, values[-1], (values, terminated), reverse=True)[1]


def _returns(context: Context, trajectory: Trajectory) -> tuple[Array, Array]:
    """`lambda_returns` of a game that, with shaping, may end anywhere and pay its heuristic."""
    options, scale = context.config.selfplay, context.reward_scale
    return _shaped_returns(options, scale, context.env, context.step, trajectory)


@functools.partial(jax.jit, static_argnums=(0, 1))  # Traced once, for the targets and the log.
def _shaped_returns(
    options: SelfPlayConfig, reward_scale: float, env: Env, step: Array, trajectory: Trajectory
) -> tuple[Array, Array]:
    found = trajectory.found
    rewards, discounts = reward_and_discount(trajectory.state, trajectory.after)
    if options.shaping:
        ends = options.shaping / (1 + step / options.shaping_steps)
        lead = jnp.tanh(jax.vmap(jax.vmap(env.heuristic))(trajectory.after))
        lead *= reward_scale * (1 - 2 * trajectory.player)
        rewards, discounts = rewards + ends * lead * jnp.abs(discounts), (1 - ends) * discounts
    last_q = pick(found.q, _slot_taken(found))[-1]
    return lambda_returns(found.value, rewards, discounts, last_q, options.td_lambda)


def _slot_taken(found: SearchResult) -> Array:
    return jnp.argmax(found.actions == found.action[..., None], axis=-1)
