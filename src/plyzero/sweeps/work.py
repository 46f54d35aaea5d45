"""The cost of training, in a unit that is the same on every machine."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from envs_jax import Env
from plyzero.networks.interface import encode, initialize, predict
from plyzero.search.slots import slot_count
from plyzero.training.config import TrainConfig

# A forward and a backward pass, in forward passes.
_LEARNING = 3


def passes_per_step(config: TrainConfig) -> int:
    """A step's forward passes through its network, to play and to learn."""
    playing = config.positions_per_step * config.evaluations_per_position
    return playing + _LEARNING * config.updates_per_step * config.learner.batch


def work_per_step(env: Env, config: TrainConfig, network: nn.Module, base: nn.Module) -> float:
    """A step's passes, counted in passes through the base's network."""
    size = 1 if network == base else operations(env, network) / operations(env, base)
    return passes_per_step(config) * size


def operations(env: Env, network: nn.Module) -> float:
    """XLA's count of floating-point operations for one position, before it optimises anything."""
    key = jax.random.key(0)
    variables = jax.eval_shape(lambda: initialize(network, env, key))
    actions = jnp.zeros((1, slot_count(env)), jnp.int32)
    inputs = jax.eval_shape(lambda: encode(env, jax.vmap(env.init)(key[None]), actions))
    with jax.default_device(jax.local_devices(backend="cpu")[0]):
        lowered = jax.jit(predict, static_argnums=0).lower(network, variables, *inputs)
        return max(float(lowered.cost_analysis().get("flops", 0)), 1)  # type: ignore[union-attr]
