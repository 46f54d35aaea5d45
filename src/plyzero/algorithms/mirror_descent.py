"""Mirror descent: self-play with no search, by small regularised steps of the policy.

The network has a policy π and a value Q for each action. At each decision it takes a step of
magnetic mirror descent with a uniform magnet (Sokota et al. 2023, arXiv 2206.05825):

    π' = (1 - ε) softmax((Q + β log π) / (α + β)) + ε uniform

As in KLENT (arXiv 2602.10894), π' chooses the move, π learns π', Q learns λ-returns, and each
position is used once. Poker needs two things more:

- Without ε, an action that is bad for a while falls so low that it is slow to return, and the
  policy circles the equilibrium. The uniform share acts as a log barrier (Agarwal et al. 2021,
  arXiv 1908.00261), and it fades as the run goes on.
- Q lags behind the other players. A policy gradient on what Q failed to predict makes up for that,
  with Q as the control variate (Gu et al. 2017, Q-Prop, arXiv 1611.02247).

It never looks ahead, so it sees only what a player may. It takes any number of players.

Where random play is hardly ever paid, a run can begin by imitation. For those steps the game's
`greedy` takes the place of the softmax in π', and the values learn from its games.
"""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import entr, rel_entr
from jax.tree_util import Partial

from envs_jax import Env, InputError, State
from envs_jax.traits import traits
from plyzero.agents import make_agent
from plyzero.algorithms.alphazero import auxiliary_loss, auxiliary_targets
from plyzero.algorithms.base import Algorithm, Context
from plyzero.algorithms.config import Count, LearningConfig, Share, Weight
from plyzero.algorithms.experience import Batch, Decision, Targets, Trajectory
from plyzero.common.options import Range
from plyzero.networks import Prediction
from plyzero.search.slots import Slots, masked, pick


class Improved(NamedTuple):
    """A step of mirror descent at B positions."""

    logits: Array  # [B, K]: π's
    legal: Array  # bool[B, K]
    policy: Array  # [B, K]: π'
    q: Array  # [B, K], in the game's units


class MirrorDescent(Algorithm):
    """Its weights are for returns that have been divided by the game's `reward_scale`."""

    on_policy = True

    #: α, the pull towards the uniform policy.
    entropy_weight: Weight = 0.0
    #: β, the pull towards the policy as it was. The step size is its inverse.
    kl_weight: Annotated[float, Range(0.001)] = 0.3
    #: ε at first. After n steps it is divided by sqrt(1 + n / exploration_steps).
    exploration: Share = 0.06
    exploration_steps: Count = 200
    #: The weight of the policy gradient. With 0 the policy trusts Q alone, as KLENT's does.
    correction: Share = 1.0
    #: 0 learns from the values at the next decision alone, and 1 from the rewards that follow.
    td_lambda: Share = 0.9
    #: In a long game each decision matters little, and would drown in the regularisation. So where
    #: Q's typical error is below this, learning magnifies all values to match, up to ten times.
    error_scale: Share = 0.2
    #: The first steps of a run, in which it imitates the game's `greedy`.
    imitation_steps: Annotated[int, Range(0, 2**30)] = 0
    #: Whether its agents draw their moves where the game hides something, as bluffing needs.
    sample: bool = True

    def improve(self, context: Context, logits: Array, q: Array, legal: Array) -> Array:
        """π', from π's logits and scaled action values."""
        logits = (q + self.kl_weight * logits) / self._temperature
        return self._explore(context, jax.nn.softmax(masked(logits, legal)), legal)

    def imitate(self, context: Context, states: State, slots: Slots, keys: Array) -> Array:
        """π', from the choices of `greedy`."""
        own_keys = jax.vmap(jax.random.fold_in, (0, None))(keys, 1)
        chosen = slots.actions == _greedy(context.env)(context.env, states, own_keys)[:, None]
        return self._explore(context, chosen & slots.legal, slots.legal)

    def act(self, context: Context, states: State, keys: Array) -> Decision:
        prediction, slots = context.predict(states)
        q = prediction.q
        if q is None:  # With no action values, the policy gradient does all the work.
            q = jnp.broadcast_to(prediction.value[:, None], slots.legal.shape)

        policy = self.improve(context, prediction.logits, q / context.reward_scale, slots.legal)
        if self.imitation_steps:
            policy = jax.lax.cond(
                context.step < self.imitation_steps,
                lambda: self.imitate(context, states, slots, keys),
                lambda: policy,
            )
        slot = jax.vmap(jax.random.categorical)(keys, jnp.log(policy))
        found = Improved(prediction.logits, slots.legal, policy, q)
        return Decision(pick(slots.actions, slot), pick(policy, slot), found)

    def targets(self, context: Context, trajectory: Trajectory) -> Targets:
        found: Improved = trajectory.found
        value, q = jnp.sum(found.policy * found.q, axis=-1), pick(found.q, trajectory.slot)
        errors = lambda_errors(
            value,
            q,
            trajectory.player,
            trajectory.rewards,
            trajectory.terminated,
            self.td_lambda,
            self.shares_values(context.env),
        )
        typical = jnp.sqrt(jnp.mean(errors**2)) / context.reward_scale
        unit = context.reward_scale / jnp.clip(self.error_scale / (typical + 1e-8), 1, 10)
        policy = self.improve(context, found.logits, found.q / unit, found.legal)
        imitates = context.step < self.imitation_steps
        return {
            "unit": jnp.full_like(value, unit),
            "policy": jnp.where(imitates, found.policy, policy),
            "slot": trajectory.slot,
            "q_error": jnp.where(imitates, 0, errors),
            "q": q + errors,
            "value": value + self.td_lambda * errors,
            "auxiliary": auxiliary_targets(context, trajectory, self.td_lambda),
        }

    def loss(self, context: Context, prediction: Prediction, batch: Batch) -> Mapping[str, Array]:
        log_policy = batch.log_policy(prediction.logits)
        log_taken, correction = pick(log_policy, batch.slot), jnp.asarray(self.correction)
        if prediction.q is None:
            # No Q absorbs the cost of a bad action, and ε goes on trying it, so its logit would
            # fall without end. Truncated importance weights stop that (arXiv 1802.01561).
            ratio = jnp.exp(log_taken) / jnp.maximum(pick(batch.policy, batch.slot), 1e-30)
            correction = jax.lax.stop_gradient(jnp.minimum(ratio, 1))
        # The cross-entropy's gradient is about that of Q's mean, divided by the temperature.
        advantage = batch.q_error / batch.unit / self._temperature

        def squared_error(predicted: Array, target: Array) -> Array:
            error = (predicted - target) / batch.unit
            return context.config.learner.value_weight * jnp.square(error)

        terms = {
            "policy": -jnp.sum(batch.policy * log_policy, axis=1),
            "correction": -correction * advantage * log_taken,
            "value": squared_error(prediction.value, batch.value),
            "auxiliary": auxiliary_loss(context, prediction, batch),
        }
        if prediction.q is not None:
            terms["q"] = squared_error(pick(prediction.q, batch.slot), batch.q)
        return terms

    def metrics(self, context: Context, trajectory: Trajectory) -> Mapping[str, Array]:
        found: Improved = trajectory.found
        prior = jax.nn.softmax(found.logits)
        return {
            "policy_entropy": entr(prior).sum(-1),
            "step_kl": rel_entr(found.policy, jnp.maximum(prior, 1e-20)).sum(-1),
        }

    def check(self, env: Env, config: LearningConfig) -> None:
        if self.imitation_steps:
            _greedy(env)

    def play_options(self, env: Env, config: LearningConfig) -> dict[str, Any]:
        """Where a game hides something, the policy is the equilibrium, and it must be sampled.

        A game may ask for a tree all the same. Its values then overrule the policy more readily.
        """
        if env.plays_by_tree:
            return {"value_scale": 1.0, "rescale_values": False}
        if env.has_hidden_state:
            return {"sims": 0, "rule": "rollout", "sample": self.sample}
        # Rescaled to fill a range, a search's mere noise would be enough to overrule the policy.
        return {"rescale_values": False}

    def shares_values(self, env: Env) -> bool:
        """Whether one player's value is minus the other's, which needs both to know the same."""
        return env.num_players == 2 and traits(env).zero_sum and not env.has_hidden_state

    def _explore(self, context: Context, policy: Array, legal: Array) -> Array:
        uniform = legal / legal.sum(axis=-1, keepdims=True)
        epsilon = self.exploration / jnp.sqrt(1 + context.step / self.exploration_steps)
        return (1 - epsilon) * policy + epsilon * uniform

    @property
    def _temperature(self) -> float:
        return self.entropy_weight + self.kl_weight


def _greedy(env: Env) -> Partial:
    if (player := make_agent("greedy", env).compiled(env)) is None:
        raise InputError(
            f"algorithm.imitation_steps needs a greedy that can be compiled; that of {env.family} "
            "has no method `compiled`"
        )
    return player


def lambda_errors(
    values: Array,
    q: Array,
    players: Array,
    rewards: Array,
    terminated: Array,
    td_lambda: float,
    shared_values: bool = False,
) -> Array:
    """How far the λ-return of each of [T, B] decisions lies above the Q of the action taken.

    This is Expected Sarsa(λ) with control variates (Sutton and Barto 2018, section 12.9). If u is
    the next decision of the player who decided at t, and `paid` is that player's rewards until u:

        error[t] = paid + values[u] + λ error[u] - q[t]

    Another player's value will not do, since it rests on what that player knows. Only with
    `shared_values` is u the very next decision, with a change of sign if the mover changes.

    A decision whose u lies beyond T has an error of 0. Near T, whether it does may depend on the
    reply: a fold ends the game in time, and a raise does not. Learning from the first alone would
    flatter a bluff, so all the decisions in the last rows get 0.
    """
    chex.assert_equal_shape([values, q, players, terminated])
    chex.assert_shape(rewards, (*values.shape, None))
    rows, _, seats = rewards.shape
    # There is room for each other player to decide twice.
    last_rows = 1 if shared_values else 2 * seats - 1
    counts = jnp.arange(rows) < rows - min(last_rows, rows // 2)

    def back(later: tuple[Array, Array], row: tuple[Array, ...]) -> tuple[tuple, Array]:
        returns, known = later  # [B, P]
        value, q, player, reward, ends, counts = row
        returns, known = reward + jnp.where(ends[:, None], 0, returns), known | ends[:, None]
        error = jnp.where(counts & pick(known, player), pick(returns, player) - q, 0)

        mover = player[:, None] == jnp.arange(seats)
        estimate, informed = (value + td_lambda * error)[:, None], mover | shared_values
        returns = jnp.where(informed, jnp.where(mover, estimate, -estimate), returns)
        return (returns, known | informed), error

    nothing = jnp.zeros_like(rewards[0]), jnp.zeros_like(rewards[0], bool)
    steps = values, q, players, rewards, terminated, counts
    return jax.lax.scan(back, nothing, steps, reverse=True)[1]
