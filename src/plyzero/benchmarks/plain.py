"""The plain recipe, our baseline: a stock mctx policy over the dense action space.

It follows Pgx's AlphaZero example, except that it gets the sign of the discount right when a player
moves twice, without which it could not learn the tactics game.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from envs_jax import Env, State
from plyzero.search.dynamics import choose, reward_and_discount
from plyzero.search.evaluators import Evaluate
from plyzero.search.slots import masked


class Played(NamedTuple):
    """[T, B] decisions."""

    state: State
    policy: Array  # [T, B, num_actions]
    reward: Array  # for the mover
    discount: Array


def search(
    env: Env, evaluate: Evaluate, states: State, key: Array, rule: str, sims: int
) -> mctx.PolicyOutput:
    """Searches B games with `gumbel_muzero_policy`, or with `muzero_policy` for `puct`."""
    count = states.terminated.shape[0]
    actions = jnp.broadcast_to(jnp.arange(env.num_actions), (count, env.num_actions))
    keys = jax.random.split(key, count)

    def judge(states: State) -> tuple[Array, Array, Array]:
        logits, value = evaluate(states, actions, keys)
        legal = jax.vmap(env.legal_action_mask)(states)
        return masked(logits, legal), jnp.where(states.terminated, 0.0, value), legal

    def expand(
        params: None, key: Array, action: Array, before: State
    ) -> tuple[mctx.RecurrentFnOutput, State]:
        after = jax.vmap(env.step)(before, action)
        logits, value, _ = judge(after)
        reward, discount = reward_and_discount(before, after)
        return mctx.RecurrentFnOutput(
            reward=reward, discount=discount, prior_logits=logits, value=value
        ), after

    logits, value, legal = judge(states)
    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=states)
    policy = mctx.gumbel_muzero_policy if rule == "gumbel" else mctx.muzero_policy
    return policy(None, key, root, expand, sims, invalid_actions=~legal)


def play(
    env: Env, evaluate: Evaluate, games: State, key: Array, rule: str, sims: int, length: int
) -> tuple[State, Played]:
    """Takes `length` decisions in each of B games. A game that ends starts again."""
    count = games.terminated.shape[0]

    def decide(games: State, key: Array) -> tuple[State, Played]:
        search_key, step_key, start_key = jax.random.split(key, 3)
        found = search(env, evaluate, games, search_key, rule, sims)
        after = jax.vmap(env.step)(games, found.action, jax.random.split(step_key, count))
        fresh = jax.vmap(env.init)(jax.random.split(start_key, count))
        played = Played(games, found.action_weights, *reward_and_discount(games, after))
        return choose(after.terminated, fresh, after), played

    return jax.lax.scan(decide, games, jax.random.split(key, length))
