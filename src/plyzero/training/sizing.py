"""Fitting a preset to the accelerators at hand: to their number, and to their memory."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from envs_jax import Env, Observation
from plyzero.networks import NetworkConfig
from plyzero.search.slots import slot_count
from plyzero.training import hosts
from plyzero.training.config import Changes, TrainConfig, configure

# The rest is for matches, the convolutions' scratch space and the gaps that the allocator leaves.
_SHARE_OF_MEMORY = 0.7
_FEWEST_A_DEVICE = 16


def fitted(preset: TrainConfig, changes: Changes, env: Env, devices: int) -> TrainConfig:
    """The preset for this many of the accelerators, which still fits after a user's changes.

    The games, the batch and the replay change together, so a step has as many updates as before.
    """
    if (memory := device_memory()) is None:
        return preset
    needed, share = memory_estimate(env), 1.0
    while True:
        config = _scaled(preset, share * devices)
        smallest = share * min(preset.selfplay.games, preset.learner.batch) < 2 * _FEWEST_A_DEVICE
        if smallest or needed(configure(config, changes)) / devices <= _SHARE_OF_MEMORY * memory:
            return config
        share /= 2


def device_memory() -> float | None:
    """The bytes that JAX may use on the smallest accelerator of any process. A CPU gives None."""
    if jax.local_devices()[0].platform == "cpu":
        return None
    limits = [(device.memory_stats() or {}).get("bytes_limit") for device in jax.local_devices()]
    (least,) = hosts.all_max(-min((limit or 2**50) // 2**20 for limit in limits))
    return -least * 2**20


def memory_estimate(env: Env) -> Callable[[TrainConfig], float]:
    """Gives the bytes that training takes at its peak. `make gpu-check` holds it to XLA's count."""
    state = jax.eval_shape(env.init, jax.random.key(0))
    observation = jax.eval_shape(env.observe, state)
    position, cells = _bytes(state), _cells(observation)

    def needed(config: TrainConfig) -> float:
        slots, network = slot_count(env, config.search.slots), config.network
        if not isinstance(network, NetworkConfig):  # A user's own counts as our preset's.
            network = NetworkConfig(blocks=6, channels=96)
        row = network.channels * jnp.dtype(network.precision).itemsize
        inputs = 2 * _bytes(observation) + 8 * env.num_actions
        node = position + 28 * slots
        # mctx keeps up to three copies of a tree.
        tree = 3 * node * (config.evaluations_per_position + config.search.num_worlds(env) - 1)
        evaluation = config.search.num_worlds(env) * (inputs + 6 * row * (cells + slots))
        game = tree + evaluation + node * config.selfplay.chunk
        example = inputs + row * ((4 * network.blocks + 10) * cells + 10 * slots)
        replay = (position + 2 * slots + 64) * config.replay_rows * config.selfplay.games
        weights = 600 * network.blocks * network.channels**2
        return weights + replay + max(game * config.selfplay.games, example * config.learner.batch)

    return needed


def _scaled(config: TrainConfig, factor: float) -> TrainConfig:
    learner = config.learner
    sizes = {"batch": round(learner.batch * factor), "replay": round(learner.replay * factor)}
    return dataclasses.replace(
        config,
        selfplay=dataclasses.replace(config.selfplay, games=round(config.selfplay.games * factor)),
        learner=dataclasses.replace(learner, **sizes),  # type: ignore[arg-type]
    )


def _cells(observation: Observation) -> int:
    """The MLP is as wide as four cells."""
    return 4 if observation.planes is None else math.prod(observation.planes.shape[:2])


def _bytes(shapes: Any) -> int:
    return sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(shapes))
