"""Holds a game's rules on the default device to what they give on the CPU."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from envs_jax import Env
from plyzero.agents.batching import take


def compare(env: Env, games: int, decisions: int, seed: int = 0) -> dict[str, Any]:
    """Plays random games. Both devices get each position, and the first difference ends it."""
    random = np.random.default_rng(seed)

    def on_both(function: Any, *arguments: Any) -> tuple[Any, list[str]]:
        keys = random.integers(2**32, size=(games, 2), dtype=np.uint32)
        expected, found = (
            jax.device_get(function(*jax.device_put((env, keys, *arguments), device)))
            for device in (jax.devices("cpu")[0], jax.devices()[0])
        )
        return expected, list(differences(found, expected))

    starts, different = on_both(_start)
    now, made, finished = starts, 0, 0
    while made < decisions and not different:
        actions = np.argmax(now["mask"] * (1 + random.random(now["mask"].shape)), axis=1)
        after, different = on_both(_step, now["state"], actions.astype(np.int32))
        ended = after["state"].terminated
        both = jax.tree.map(lambda *x: np.concatenate(x), {k: after[k] for k in starts}, starts)
        now = take(both, np.arange(games) + games * ended)
        made, finished = made + 1, finished + int(ended.sum())
    return {"positions": games * made, "finished": finished, "different": different, "seed": seed}


def differences(found: Any, expected: Any) -> Iterator[str]:
    """The fields that differ. Only floats may, by their rounding."""
    for (path, a), b in zip(
        jax.tree.leaves_with_path(found), jax.tree.leaves(expected), strict=True
    ):
        inexact = jnp.issubdtype(a.dtype, jnp.floating)
        if not (np.allclose(a, b, rtol=1e-5, atol=1e-5) if inexact else np.array_equal(a, b)):
            yield jax.tree_util.keystr(path, simple=True, separator=".")


@jax.jit
def _start(env: Env, keys: Array) -> dict[str, Any]:
    states = jax.vmap(env.init)(jax.random.wrap_key_data(keys))
    return {"state": states, "mask": jax.vmap(env.legal_action_mask)(states)}


@jax.jit
def _step(env: Env, keys: Array, states: Any, actions: Array) -> dict[str, Any]:
    def step(state: Any, action: Array, key: Array) -> dict[str, Any]:
        after = env.step(state, action, key)
        return {
            "action": env.describe_actions(state, action[None]),
            "state": after,
            "mask": env.legal_action_mask(after),
            "observation": env.observe(after),
            "heuristic": env.heuristic(after),
            "targets": env.auxiliary_targets(after),
        }

    return jax.vmap(step)(states, actions, jax.random.wrap_key_data(keys))
