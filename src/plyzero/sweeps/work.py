"""The cost of training, in a unit that is the same on every machine."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp

from envs_jax import Env, InputError
from plyzero import algorithms
from plyzero.networks.interface import encode, initialize, predict
from plyzero.search.slots import slot_count
from plyzero.sweeps.passes import forward_passes
from plyzero.sweeps.plan import Options
from plyzero.training.config import TrainConfig
from plyzero.training.trainer import Trainer

# A forward and a backward pass, in forward passes.
_LEARNING = 3


def passes_per_step(config: TrainConfig) -> int:
    """A step's passes through its network, if it makes none but to act and to learn."""
    playing = config.positions_per_step * config.evaluations_per_position
    return playing + _LEARNING * config.updates_per_step * config.learner.batch


def work_per_step(trainer: Trainer, unit: float | None = None, traced: bool = True) -> float | None:
    """A step's passes, in units of so many operations. It is None if they cannot be counted.

    Tracing takes seconds, so our own algorithms go by their formula.
    """
    config, passes = trainer.config, passes_per_step(trainer.config)
    if traced and type(config.algorithm) not in algorithms.BUILT_IN.values():
        if (forward := forward_passes(trainer)) is None:
            return None
        passes = forward + (_LEARNING - 1) * config.updates_per_step * config.learner.batch
    return passes * (operations(trainer.env, trainer.network) / unit if unit else 1)


def steps_in(options: Options, step_work: float | None) -> int:
    """The steps that a sweep's work pays for."""
    if step_work is None:
        raise InputError(
            "the algorithm's passes through the network depend on its positions, so its work "
            "cannot be counted; give minutes in place of work"
        )
    if (steps := round(options.work / step_work)) < (checks := options.judge.checks):
        raise InputError(
            f"a step costs {step_work:,.0f} of work, so {checks} checks do not fit; "
            f"work must be at least {math.ceil(checks * step_work):,}"
        )
    return steps


def operations(env: Env, network: nn.Module) -> float:
    """XLA's count of floating-point operations for one position, before it optimises anything."""
    key = jax.random.key(0)
    variables = jax.eval_shape(lambda: initialize(network, env, key))
    actions = jnp.zeros((1, slot_count(env)), jnp.int32)
    inputs = jax.eval_shape(lambda: encode(env, jax.vmap(env.init)(key[None]), actions))
    with jax.default_device(jax.local_devices(backend="cpu")[0]):
        lowered = jax.jit(predict, static_argnums=0).lower(network, variables, *inputs)
        return max(float(lowered.cost_analysis().get("flops", 0)), 1)  # type: ignore[union-attr]
