"""Self-play: a chunk of decisions in many games, on the device."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import entr, rel_entr

from envs_jax import Env
from plyzero.search import SearchResult, Selection
from plyzero.search.core import Evaluate, search
from plyzero.search.dynamics import advance, choose, opening, reward_and_discount
from plyzero.training.config import TrainConfig
from plyzero.training.replay import Sample


class Breach(NamedTuple):
    """A decision, and whether it kept each of the game's invariants."""

    state: Any
    action: Array
    holds: Mapping[str, Array]


class _Decision(NamedTuple):
    state: Any
    found: SearchResult
    reward: Array  # for the mover
    discount: Array
    lead: Array  # the heuristic after the decision, as a value for its mover
    auxiliary: Array  # [2, N], after the decision
    holds: Mapping[str, Array]


def new_games(env: Env, config: TrainConfig, key: Array, count: int) -> Any:
    """Starts games, some of them from random openings as matches do."""

    def start(key: Array) -> Any:
        coin, rest = jax.random.split(key)
        varied = jax.random.bernoulli(coin, config.selfplay.random_openings)
        return opening(env, rest, varied * env.opening_moves if env.opening_moves else 0)

    return jax.vmap(start)(jax.random.split(key, count))


def play_chunk(
    env: Env,
    evaluate: Evaluate,
    selection: Selection | None,
    config: TrainConfig,
    games: Any,
    step: Array,
    key: Array,
) -> tuple[Any, Sample, dict[str, Array], Breach | None]:
    """Moves B games on. Returns them, their [chunk, B] samples, and sums for the log.

    Where the game has invariants, it also returns the first decision to break one, or else any.

    Step 0 starts its own games, which saves compiling the drawing of starts a second time.
    """
    count = games.terminated.shape[0]
    start_key, key = jax.random.split(key)
    # Drawing starts can cost as much as a search, so it is done once a chunk. They are dealt out
    # in the order that games end, and none is used twice unless more than B games end.
    starts = new_games(env, config, start_key, count)
    games = choose(step == 0, starts, games)

    def decide(carry: tuple[Any, Array], key: Array) -> tuple[tuple[Any, Array], _Decision]:
        games, dealt = carry
        search_keys, chance_keys = jax.random.split(key, (2, count))
        found = search(
            env, evaluate, games, search_keys, config.search, selection=selection, explore=True
        )
        after = jax.vmap(lambda *step: advance(env, *step))(games, found.action, chance_keys)
        ended = dealt + jnp.cumsum(after.terminated)
        fresh = jax.tree.map(lambda x: x[(ended - 1) % count], starts)
        lead = jnp.tanh(jax.vmap(env.heuristic)(after)) * (1 - 2 * games.current_player)
        reward, discount = reward_and_discount(games, after)
        auxiliary = jax.vmap(env.auxiliary_targets)(after)
        holds = jax.vmap(env.invariants)(games, after)
        decision = _Decision(games, found, reward, discount, lead, auxiliary, holds)
        return (choose(after.terminated, fresh, after), ended[-1]), decision

    keys = jax.random.split(key, config.selfplay.chunk)
    (games, _), played = jax.lax.scan(decide, (games, jnp.int32(0)), keys)
    found, mix = played.found, config.selfplay.td_lambda
    taken = jnp.argmax(found.actions[-1] == found.action[-1, :, None], axis=1)
    last_q = found.q[-1, jnp.arange(count), taken]
    cut = config.selfplay.shaping / (1 + step / config.selfplay.shaping_steps)
    rewards = played.reward + cut * played.lead * jnp.abs(played.discount)
    discounts, pending = (1 - cut) * played.discount, None
    value, returns = lambda_returns(found.value, rewards, discounts, last_q, mix)
    if mix == 1:
        value, pending = returns_so_far(rewards, discounts)
    future = future_mean(played.auxiliary, played.discount == 0, mix)
    auxiliary = choose(played.state.current_player == 0, future[:, :, 0], future[:, :, 1])
    samples = Sample(played.state, found.weights.astype(jnp.float16), value, auxiliary, pending)
    return games, samples, _sums(played, returns), _first_breach(played)


def lambda_returns(
    values: Array, rewards: Array, discounts: Array, last_q: Array, mix: float
) -> tuple[Array, Array]:
    """Value targets [T, B], each for its own mover, and the returns [T, B] of the actions taken.

    A target blends the search's value with the return of the action taken. A game that the end of
    the chunk cuts short takes that return from `last_q` [B], the search's value of the action.
    """

    def blend(next_target: Array, step: tuple[Array, ...]) -> tuple[Array, tuple[Array, Array]]:
        value, reward, discount = step
        taken = reward + discount * next_target
        target = (1 - mix) * value + mix * taken
        return target, (target, taken)

    rewards = rewards.at[-1].set(jnp.where(discounts[-1] == 0, rewards[-1], last_q))
    steps = values, rewards, discounts
    return jax.lax.scan(blend, jnp.zeros_like(last_q), steps, reverse=True)[1]


def returns_so_far(rewards: Array, discounts: Array) -> tuple[Array, Array]:
    """What each mover [T, B] was paid in the chunk, and the weight of the return after it."""

    def add(later: tuple[Array, Array], step: tuple[Array, Array]) -> tuple[Any, Any]:
        (paid, weight), (reward, discount) = later, step
        now = reward + discount * paid, discount * weight
        return now, now

    end = jnp.zeros_like(rewards[-1]), jnp.ones_like(rewards[-1])
    found: tuple[Array, Array] = jax.lax.scan(add, end, (rewards, discounts), reverse=True)[1]
    return found


def future_mean(figures: Array, ended: Array, mix: float) -> Array:
    """The mean of [T, B, ...] from each step on, with weights that fall by `mix` a step."""

    def blend(later: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        mean = choose(step[1], step[0], (1 - mix) * step[0] + mix * later)
        return mean, mean

    return jax.lax.scan(blend, figures[-1], (figures, ended), reverse=True)[1]


def _first_breach(played: _Decision) -> Breach | None:
    if not played.holds:
        return None
    sound = jnp.stack(list(played.holds.values())).all(axis=0)
    first = jnp.unravel_index(jnp.argmin(sound), sound.shape)
    return jax.tree.map(lambda x: x[first], Breach(played.state, played.found.action, played.holds))


def _sums(played: _Decision, returns: Array) -> dict[str, Array]:
    found, ended = played.found, played.discount == 0
    return {
        "games": ended.sum(),
        "draws": jnp.sum(ended & (played.reward == 0)),
        "player_0_wins": jnp.sum(
            ended & (played.reward * (1 - 2 * played.state.current_player) > 0)
        ),
        "evaluations": found.evaluations.sum(),
        "overflow": found.overflow.sum(),
        "policy_entropy": entr(found.prior).sum(),
        "search_kl": rel_entr(found.weights, jnp.maximum(found.prior, 1e-20)).sum(),
        "value_error": jnp.square(found.raw_value - returns).sum(),
    }
