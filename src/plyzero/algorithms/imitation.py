"""Imitation: the policy learns the moves of recorded games, and the value their results.

This is the supervised stage of AlphaGo (Silver et al. 2016). It has AlphaZero's targets and loss,
so self-play can go on from its weights.
"""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
from jax import Array

from envs_jax import Env
from plyzero.algorithms.alphazero import AlphaZero, policy_and_value_loss
from plyzero.algorithms.base import Context, OfflineAlgorithm
from plyzero.algorithms.config import LearningConfig
from plyzero.algorithms.experience import Batch, Recorded, Targets
from plyzero.networks import Prediction
from plyzero.search.slots import pick


class Imitation(OfflineAlgorithm):
    """Its options are those of `dataset`, and the weights of the losses."""

    def recorded_targets(self, context: Context, recorded: Recorded) -> Targets:
        slots = context.legal_slots(recorded.state)
        taken = slots.legal & (slots.actions == recorded.action[:, None])
        return {
            "policy": (taken * recorded.weight[:, None]).astype(jnp.float16),
            "value": recorded.value,
            "auxiliary": jnp.asarray(recorded.auxiliary),
        }

    def loss(self, context: Context, prediction: Prediction, batch: Batch) -> Mapping[str, Array]:
        return policy_and_value_loss(context, prediction, batch)

    def validate(self, context: Context, recorded: Recorded) -> Mapping[str, tuple[Array, Array]]:
        prediction, slots = context.predict(recorded.state)
        likeliest = pick(slots.actions, prediction.logits.argmax(axis=1))
        error = (prediction.value - recorded.value) / context.reward_scale
        return {
            "accuracy": (likeliest == recorded.action, jnp.asarray(recorded.weight)),
            "value_error": (jnp.square(error), jnp.ones_like(error)),
        }

    def play_options(self, env: Env, config: LearningConfig) -> dict[str, Any]:
        if AlphaZero.can_play(env):
            return AlphaZero().play_options(env, config)
        return super().play_options(env, config)
