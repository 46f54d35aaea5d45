"""The network for games with no board."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from envs_jax import Actions, Observation
from plyzero.networks.interface import Prediction
from plyzero.networks.layers import BuiltInNetwork


class MLP(BuiltInNetwork):
    """Residual dense layers, `4 * channels` wide, over all that a player observes.

    The prediction's `extras` hold the last layer as `summary`, for further heads.
    """

    @nn.compact
    def __call__(self, observation: Observation, actions: Actions) -> Prediction:
        width, batch = 4 * self.config.channels, len(actions.number)
        parts = [part.reshape(batch, -1) for part in jax.tree.leaves(observation) if part.size]
        x = self.dense(width, "stem", scale=2.0)(jnp.concatenate(parts, axis=1))
        for number in range(1, self.config.blocks):
            x += self.dense(width, f"block_{number}")(nn.relu(x))
        summary = nn.relu(x)

        def by_action(name: str) -> jax.Array:
            scores = self.dense(self.num_actions, f"{name}_out", scale=0.01)(summary)
            scores = jnp.take_along_axis(scores, actions.number, axis=1)
            if actions.features is not None:
                hidden = self.dense(self.config.channels, f"{name}_summary")(summary)[:, None]
                hidden += self.dense(self.config.channels, f"{name}_features")(actions.features)
                scores += self.dense(1, f"{name}_by_features", scale=0.01)(nn.relu(hidden))[..., 0]
            return scores

        advantages = by_action("advantage") if self.config.action_values else None
        return self.predict(summary, by_action("policy"), advantages, {"summary": summary})
