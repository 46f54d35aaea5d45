"""Training by the plain recipe: fresh games, their outcomes, and one pass over them with Adam."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.sharding import NamedSharding, PartitionSpec

from envs_jax import Env
from plyzero import ResNet
from plyzero.benchmarks import plain
from plyzero.networks.interface import Variables, encode, initialize, predict
from plyzero.search.evaluators import network_evaluator
from plyzero.search.slots import masked
from plyzero.training.trainer import AXIS, make_mesh


@dataclasses.dataclass(frozen=True)
class Recipe:
    """An iteration plays `length` decisions in `games` new games."""

    games: int
    length: int
    sims: int
    batch: int
    learning_rate: float


def outcomes(played: plain.Played) -> tuple[Array, Array]:
    """Each mover's result [T, B], and whether that game was finished."""

    def carry_back(later: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        result = step[0] + step[1] * later
        return result, result

    steps, none = (played.reward, played.discount), jnp.zeros_like(played.reward[0])
    finished = jax.lax.cumsum((played.discount == 0).astype(jnp.int32), reverse=True) > 0
    return jax.lax.scan(carry_back, none, steps, reverse=True)[1], finished


def train(env: Env[Any], network: ResNet, recipe: Recipe, seed: int) -> Iterator[Variables]:
    """Yields the weights after each iteration. It uses all devices, as our trainer does."""
    mesh, optimizer = make_mesh(None, recipe.games, recipe.batch), optax.adam(recipe.learning_rate)
    shared, own = PartitionSpec(), PartitionSpec(AXIS)
    sharded = functools.partial(jax.shard_map, mesh=mesh, check_vma=False)
    batch = recipe.batch // mesh.size

    @jax.jit
    @sharded(in_specs=shared, out_specs=own)
    def self_play(variables: Variables, key: Array) -> Any:
        keys = jax.random.split(jax.random.fold_in(key, jax.lax.axis_index(AXIS)), 3)
        games = jax.vmap(env.init)(jax.random.split(keys[0], recipe.games // mesh.size))
        evaluate = network_evaluator(env, network, variables)
        _, played = plain.play(env, evaluate, games, keys[1], "gumbel", recipe.sims, recipe.length)
        order = jax.random.permutation(keys[2], played.reward.size)
        samples = played.state, played.policy, *outcomes(played)
        return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[order], samples)

    @jax.jit
    @sharded(in_specs=(shared, own, shared), out_specs=shared)
    def learn(learned: tuple[Variables, Any], samples: Any, number: Array) -> tuple[Variables, Any]:
        states, policy, result, finished = jax.tree.map(
            lambda x: jax.lax.dynamic_slice_in_dim(x, number * batch, batch), samples
        )

        def loss(variables: Variables) -> Array:
            inputs = encode(env, states, plain.all_actions(env, batch))
            prediction = predict(network, variables, *inputs)
            logits = masked(prediction.logits, jax.vmap(env.legal_action_mask)(states))
            value_loss = finished * optax.l2_loss(prediction.value, result)
            return jnp.mean(optax.softmax_cross_entropy(logits, policy) + value_loss)

        changes, moments = optimizer.update(
            jax.lax.pmean(jax.grad(loss)(learned[0]), AXIS), learned[1]
        )
        return optax.apply_updates(learned[0], changes), moments

    key = jax.random.key(seed)
    variables = initialize(network, env, key)
    learned = variables, jax.jit(optimizer.init)(variables)
    learned = jax.device_put(learned, NamedSharding(mesh, shared))
    for iteration in itertools.count():
        samples = self_play(learned[0], jax.random.fold_in(key, iteration))
        for number in range(recipe.games * recipe.length // recipe.batch):
            learned = learn(learned, samples, number)
        yield jax.device_get(learned[0])
