"""The cost of training, in a unit that is the same on every machine."""

import jax
import jax.numpy as jnp

from envs_jax import Env
from plyzero.networks import ResNet
from plyzero.networks.interface import encode, initialize, predict
from plyzero.search.slots import slot_count
from plyzero.training.config import TrainConfig

# A forward and a backward pass, in forward passes.
_LEARNING = 3


def work_per_step(env: Env, config: TrainConfig, base: TrainConfig, recorded: bool) -> float:
    """A step's passes through its network, counted in passes through the base's network."""
    updates = config.dataset.updates if recorded else config.updates_per_step
    searched = 0 if recorded else config.positions_per_step * (config.search.sims + 1)
    passes = searched + _LEARNING * updates * config.learner.batch
    if config.network == base.network:
        return passes
    return passes * operations(env, config) / operations(env, base)


def operations(env: Env, config: TrainConfig) -> float:
    """XLA's count of floating-point operations for one position, before it optimises anything."""
    network, key = ResNet.for_game(env, config.network), jax.random.key(0)
    variables = jax.eval_shape(lambda: initialize(network, env, key))
    actions = jnp.zeros((1, slot_count(env)), jnp.int32)
    inputs = jax.eval_shape(lambda: encode(env, jax.vmap(env.init)(key[None]), actions))
    with jax.default_device(jax.local_devices(backend="cpu")[0]):
        lowered = jax.jit(predict, static_argnums=0).lower(network, variables, *inputs)
        return float(lowered.cost_analysis()["flops"])  # type: ignore[index]
