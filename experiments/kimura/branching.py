"""Counts the ways to play one turn, by the size of the army, with random probes (Knuth, 1975).

`python -m experiments.kimura.branching cpu`
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import envs_jax
from envs_jax.core import random_action
from envs_jax.tactics.state import TacticsState
from experiments.kimura import PAPER
from experiments.recording import Results
from experiments.study import MATCH_SEED, Out, SizeName, command
from plyzero.arena import statistics

PROBES = {"smoke": 16, "cpu": 2000, "full": 100_000}
_UNITS = range(1, 5)


@jax.jit
def probe(env: envs_jax.Env, ready: Array, key: Array) -> Array:
    """The product of the numbers of choices along one random turn of `ready` of Red's units."""
    start_key, key = jax.random.split(key)
    state = env.init(start_key)
    acted = state.armies.acted.at[0].set(jnp.arange(state.slots) >= ready)
    state = state.replace(armies=state.armies._replace(acted=acted), selected=jnp.int32(-1))

    def decide(state: TacticsState, key: Array) -> tuple[TacticsState, Array]:
        mask = env.legal_action_mask(state)
        choices = jnp.where((state.turn == 0) & ~state.terminated, mask.sum(), 1)
        return env.step(state, random_action(mask, key)), choices.astype(jnp.float32)

    return jax.lax.scan(decide, state, jax.random.split(key, 2 * max(_UNITS)))[1].prod()


def main(size: SizeName, /, out: Out = None) -> None:
    """Writes `branching.json`: sequences of moves in the first turn of `tactics-8x8`."""
    env = envs_jax.make("tactics-8x8")
    keys = jax.random.split(jax.random.key(MATCH_SEED), PROBES[size])

    def measure() -> Results:
        found = {n: jax.vmap(probe, (None, None, 0))(env, n, keys) for n in _UNITS}
        turns = {str(n): statistics.mean(np.asarray(x, float)).to_dict() for n, x in found.items()}
        return {"seed": MATCH_SEED, "probes": len(keys), "turns": turns}

    PAPER.study("branching", size, out).measure("by units", measure)


if __name__ == "__main__":
    command(main)
