"""PPO by self-play (Schulman et al. 2017, arXiv 1707.06347)."""

from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array

import plyzero
from envs_jax import State
from plyzero.algorithms import Batch, Context, Decision, Trajectory, lambda_errors, pick


class PPO(plyzero.Algorithm):
    # The options, which are algorithm.clip and algorithm.entropy in --set and in a sweep.
    clip: float = 0.2
    entropy: float = 0.02

    # The latest weights play, and the learner goes twice through each step's positions.
    on_policy = True
    defaults: ClassVar = {"learner.reuse": 2, "learner.learning_rate": 1e-3}

    def act(self, context: Context, states: State, keys: Array) -> Decision:
        """Draws a move from the policy in each game, and notes the value of the position."""
        prediction, slots = context.predict(states)
        slot = jax.vmap(jax.random.categorical)(keys, prediction.logits)
        probability = pick(jax.nn.softmax(prediction.logits), slot)
        return Decision(pick(slots.actions, slot), probability, found=prediction.value)

    def targets(self, context: Context, trajectory: Trajectory) -> dict[str, Array]:
        """Returns what to keep of each position. Each player's advantages are their own."""
        value, ends = trajectory.found, trajectory.terminated
        advantage = lambda_errors(value, value, trajectory.player, trajectory.rewards, ends, 0.9)
        return {
            "slot": trajectory.slot,
            "probability": trajectory.probability,
            "advantage": advantage,
            "value": value + advantage,
        }

    def loss(self, context: Context, prediction: plyzero.Prediction, batch: Batch) -> dict:
        log_policy = batch.log_policy(prediction.logits)
        ratio = jnp.exp(pick(log_policy, batch.slot)) / batch.probability
        advantage = batch.advantage / context.reward_scale
        clipped = jnp.clip(ratio, 1 - self.clip, 1 + self.clip)
        return {
            "policy": -jnp.minimum(ratio * advantage, clipped * advantage),
            "value": jnp.square((prediction.value - batch.value) / context.reward_scale),
            "entropy": self.entropy * jnp.sum(jnp.exp(log_policy) * log_policy, axis=1),
        }
