"""PPO by self-play (Schulman et al. 2017, arXiv 1707.06347), with outcomes as its returns."""

from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array

import plyzero
from envs_jax import State
from plyzero.algorithms import Batch, Context, Decision, Sample, Trajectory, pick


class PPO(plyzero.Algorithm):
    # The options, which are algorithm.clip and algorithm.entropy in --set and in a sweep.
    clip: float = 0.2
    entropy: float = 0.02

    # A short replay of recent games, played by weights that are hardly averaged.
    defaults: ClassVar = {
        "learner": {"replay": 4096, "reuse": 2, "averaging": 0.5, "learning_rate": 1e-3}
    }

    def act(self, context: Context, states: State, keys: Array) -> Decision:
        """Draws a move from the policy in each game, and notes the value of the position."""
        prediction, slots = context.predict(states)
        slot = jax.vmap(jax.random.categorical)(keys, prediction.logits)
        probability = pick(jax.nn.softmax(prediction.logits), slot)
        return Decision(pick(slots.actions, slot), probability, found=prediction.value)

    def targets(self, context: Context, trajectory: Trajectory) -> dict[str, Array]:
        """What to keep of each position. The runner adds its game's outcome."""
        return {
            "slot": trajectory.slot,
            "probability": trajectory.probability,
            "baseline": trajectory.found,
        }

    def priority(self, context: Context, replay: Sample) -> Array:
        """A position waits until its game has ended."""
        return replay.finished

    def loss(self, context: Context, prediction: plyzero.Prediction, batch: Batch) -> dict:
        log_policy = batch.log_policy(prediction.logits)
        ratio = jnp.exp(pick(log_policy, batch.slot)) / batch.probability
        advantage = (batch.outcome - batch.baseline) / context.reward_scale
        clipped = jnp.clip(ratio, 1 - self.clip, 1 + self.clip)
        return {
            "policy": -jnp.minimum(ratio * advantage, clipped * advantage),
            "value": jnp.square((prediction.value - batch.outcome) / context.reward_scale),
            "entropy": self.entropy * jnp.sum(jnp.exp(log_policy) * log_policy, axis=1),
        }
