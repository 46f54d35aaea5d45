"""Search with no tree: one step of mirror descent from the policy, on values from rollouts.

A tree in a sampled world lets every later move depend on that world's cards. Here all players
follow the policy, which sees only what they may, and only the move at the root changes, by the
kind of update that regularised self-play makes (Sokota et al., 2023, arXiv 2304.13138; Ataraxos,
arXiv 2511.07312). It takes any number of players, and any rewards.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from envs_jax import Env, State
from plyzero.search.dynamics import advance, choose, reward_of, reward_scale, rolls
from plyzero.search.evaluators import Evaluate
from plyzero.search.options import Rollout
from plyzero.search.result import Improvement
from plyzero.search.slots import legal_slots, masked
from plyzero.search.start import Start, repeat

# Bounds the memory: at most this many of a game's worlds are rolled out at a time.
_WORLDS_AT_ONCE = 16
# Bounds the time, in a game that can go on for ever without the mover.
_MOST_DECISIONS = 2000


class _Rollouts(NamedTuple):
    """[N] games that are being played on."""

    states: State
    returns: Array  # of the player who moved at the root, in the game's units
    turns: Array  # how often that player has come to move again
    evaluations: Array
    overflow: Array
    done: Array


def search_rollouts(
    env: Env, evaluate: Evaluate, rule: Rollout, start: Start, explore: bool
) -> Improvement:
    """Rolls each of the C likeliest moves out in each of W worlds, and updates the policy."""
    games, width = start.prior_logits.shape
    worlds, rows = len(start.world_keys) // games, jnp.arange(games)[:, None]
    logits, slots = jax.lax.top_k(start.prior_logits, rule.considered)
    legal = start.slots.legal[rows, slots]
    actions = start.slots.actions[rows, jnp.where(legal, slots, slots[:, :1])]

    def roll_out_world(world: tuple[State, Array]) -> tuple[Array, ...]:
        # Common random numbers: a world's moves meet the same dice, and the same draws of replies.
        states, keys = repeat(world, rule.considered)
        ends = _roll_out(env, evaluate, states, actions.ravel(), keys, width, rule.depth)
        return tuple(x.reshape(games, -1) for x in (ends.returns, ends.evaluations, ends.overflow))

    by_world = jax.tree.map(
        lambda x: x.reshape(games, worlds, *x.shape[1:]).swapaxes(0, 1),
        (start.worlds, start.roll_keys()),
    )
    at_once = max(n for n in range(1, _WORLDS_AT_ONCE + 1) if worlds % n == 0)
    returns, evaluations, overflow = jax.lax.map(roll_out_world, by_world, batch_size=at_once)

    scale = reward_scale(env)
    value = start.value / scale if rule.doubts_worlds else None
    advantages = jax.vmap(sure_advantages, (1, 0, 0))(
        returns / scale, jax.nn.softmax(logits), value
    )
    # Magnetic mirror descent (Sokota et al., 2023, arXiv 2206.05825), with the policy as its own
    # magnet: the new policy is proportional to policy * exp(step_size * advantage).
    improved = start.prior_logits.at[rows, slots].add(rule.step_size * legal * advantages)
    q = jnp.broadcast_to(start.value[:, None], improved.shape)
    draw = jax.vmap(jax.random.categorical)
    return Improvement(
        slot=draw(start.choice_keys, improved) if explore else improved.argmax(axis=1),
        weights=jax.nn.softmax(improved),
        visit_counts=jnp.zeros_like(start.slots.actions).at[rows, slots].set(worlds * legal),
        q=q.at[rows, slots].set(returns.mean(axis=0)),
        evaluations=jnp.sum(evaluations * legal, axis=(0, 2)),
        overflow=start.slots.overflow | overflow.any(axis=(0, 2)),
    )


def sure_advantages(returns: Array, policy: Array, value: Array | None) -> Array:
    """[C]: how much better than the policy [C] each move is, so far as returns [W, C] show it.

    Args:
      returns: By world and move.
      policy: The probability of each move.
      value: What the policy is worth here, if the worlds may not have their true probabilities.
    """
    worlds = len(returns)
    if worlds == 1:  # One sample says nothing of its own noise.
        return jnp.zeros_like(policy)
    on_policy = returns @ policy
    samples = returns - on_policy[:, None]
    advantages = samples.mean(axis=0)
    if value is not None:
        # `resample_hidden` ignores what the others' moves reveal, but a value learned in self-play
        # does not. So the worlds are weighed again, as little as will make the policy worth its
        # value in them (Deville and Särndal, 1992). Either weighing may be the wrong one, so an
        # advantage counts only so far as both show it.
        spread = on_policy - on_policy.mean()
        weights = 1 + (value - on_policy.mean()) * spread / (spread.var() + 1e-8)
        calibrated = weights @ samples / worlds
        advantages = jnp.clip(advantages, jnp.minimum(calibrated, 0), jnp.maximum(calibrated, 0))
    # Shrinkage by the noise, which leaves nothing of an advantage within its standard error: the
    # non-negative garrote (Breiman, 1995).
    noise = samples.var(axis=0, ddof=1) / worlds
    return advantages * jnp.maximum(1 - noise / jnp.maximum(advantages**2, 1e-12), 0)


def _roll_out(
    env: Env, evaluate: Evaluate, states: State, actions: Array, keys: Array, width: int, depth: int
) -> _Rollouts:
    """Takes the actions, then samples the policy until the mover's `depth`th next decision.

    The value there completes the return. A value at another player's turn would not do, since it
    rests on what that player knows.
    """
    mover = states.current_player

    def decide(carry: tuple[Array, Array, _Rollouts]) -> tuple[Array, Array, _Rollouts]:
        number, actions, before = carry
        roll_keys, evaluation_keys, choice_keys = jax.vmap(
            lambda key: jax.random.split(jax.random.fold_in(key, number), 3), out_axes=1
        )(keys)
        states = jax.vmap(lambda *step: advance(env, *step))(
            before.states, actions, rolls(env, roll_keys)
        )
        slots = legal_slots(env, states, width)
        logits, value = evaluate(states, slots.actions, evaluation_keys)
        slot = jax.vmap(jax.random.categorical)(choice_keys, masked(logits, slots.legal))

        turns = before.turns + (~states.terminated & (states.current_player == mover))
        after = _Rollouts(
            states=states,
            returns=before.returns + reward_of(mover, states) + jnp.where(turns == depth, value, 0),
            turns=turns,
            evaluations=before.evaluations + (~states.terminated & (slots.legal.sum(axis=1) > 1)),
            overflow=before.overflow | slots.overflow,
            done=states.terminated | (turns == depth),
        )
        # A rollout that is done goes on stepping legally beside the others, but counts no more.
        after = choose(before.done, before._replace(states=states), after)
        return number + 1, slots.actions[jnp.arange(len(slot)), slot], after

    zeros, never = jnp.zeros_like(mover), jnp.zeros(mover.shape, bool)
    start = _Rollouts(states, jnp.zeros(mover.shape), zeros, zeros, never, never)
    return jax.lax.while_loop(
        lambda carry: (carry[0] < _MOST_DECISIONS) & ~carry[2].done.all(),
        decide,
        (jnp.int32(0), actions, start),
    )[2]
