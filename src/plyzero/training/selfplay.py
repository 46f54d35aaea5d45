"""Self-play: a chunk of decisions in many games, on the device."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax import Array

from envs_jax import Env, InputError, State
from envs_jax.core import is_shipped
from envs_jax.traits import sums_to_zero, traits
from plyzero.algorithms import Batch, Context, Decision, Sample, Trajectory
from plyzero.algorithms.experience import Targets
from plyzero.search.dynamics import advance, choose, opening

# The names that an algorithm's metrics may not take.
_LOGGED = re.compile(r"step|\w*seconds|games|positions|evaluations|updates|loss\w*|score_.*")


class Breach(NamedTuple):
    """A decision, and whether it kept each of the game's invariants."""

    state: State
    action: Array
    holds: Mapping[str, Array]


class Played(NamedTuple):
    """What a chunk of self-play in B games comes to."""

    games: State  # [B], where they now stand
    returns: Array  # [B, P]: what they have paid since they began
    samples: Sample  # [T, B]
    totals: dict[str, Array]  # over the decisions, and over the games that ended
    means: dict[str, Array]  # the algorithm's metrics
    #: Where the game has invariants, the first decision to break one, or else any.
    breach: Breach | None


def new_games(env: Env, random_openings: float, key: Array, count: int) -> State:
    """Starts games, some of them from random openings as matches do."""

    def start(key: Array) -> State:
        coin, rest = jax.random.split(key)
        varied = jax.random.bernoulli(coin, random_openings)
        return opening(env, rest, varied * env.opening_moves if env.opening_moves else 0)

    return jax.vmap(start)(jax.random.split(key, count))


def play(context: Context, games: State, returns: Array, key: Array) -> Played:
    """Moves the games on by a chunk, and makes the algorithm's targets."""
    games, trajectory, evaluations = roll_out(context, games, key)
    targets = context.algorithm.targets(context, trajectory)
    check_targets(context, targets, trajectory.action.shape)
    finished = trajectory.finished
    samples = Sample(trajectory.state, dict(targets), trajectory.outcome, finished, ~finished)
    returns, totals = _tally(returns, trajectory)
    metrics = context.algorithm.metrics(context, trajectory)
    for name in filter(_LOGGED.fullmatch, metrics):
        raise InputError(f"{type(context.algorithm).__name__}: the log has its own {name!r}")
    means = {name: jnp.mean(value) for name, value in metrics.items()}
    totals["evaluations"] = evaluations
    return Played(games, returns, samples, totals, means, _first_breach(context, trajectory))


def roll_out(context: Context, games: State, key: Array) -> tuple[State, Trajectory, Array]:
    """Returns the games, what they went through, and the passes through the network.

    Step 0 starts its own games, which saves compiling the drawing of starts a second time.
    """
    env, options, count = context.env, context.config.selfplay, len(games.terminated)
    start_key, key = jax.random.split(key)
    # Drawing starts can cost as much as a search, so it is done once a chunk. They are dealt out
    # in the order that games end. If more than B games end, a search uses some of them again.
    # With no search, repeated deals would be most of the noise, so more are drawn.
    starts = new_games(env, options.random_openings, start_key, count)

    def decide(carry: tuple[State, State, Array], key: Array) -> tuple[tuple, tuple]:
        games, starts, dealt = carry
        choice_keys, chance_keys = jax.random.split(key, (2, count))
        decision = context.algorithm.act(context, games, choice_keys)
        _check_decision(context, decision, count)
        after = jax.vmap(lambda *step: advance(env, *step))(games, decision.action, chance_keys)
        if not context.algorithm.searches:
            more_key = jax.random.fold_in(key, 2 * count)  # Beyond those split off above.
            starts, dealt = jax.lax.cond(
                dealt + after.terminated.sum() > count,
                lambda: (new_games(env, options.random_openings, more_key, count), 0 * dealt),
                lambda: (starts, dealt),
            )
        ended = dealt + jnp.cumsum(after.terminated)
        fresh = jax.tree.map(lambda x: x[(ended - 1) % count], starts)
        return (choose(after.terminated, fresh, after), starts, ended[-1]), (games, decision, after)

    first = choose(context.step == 0, starts, games), starts, jnp.int32(0)
    keys = jax.random.split(key, options.chunk)
    (games, _, _), (states, decided, after) = jax.lax.scan(decide, first, keys)
    if context.algorithm.on_policy:
        games = _out_of_step(games, states, after.terminated[-1].all())
    # The compiler drops whatever the algorithm does not read, such as these slots.
    slots = jax.vmap(context.legal_slots)(states)
    slot = jnp.argmax(slots.actions == decided.action[..., None], axis=-1)
    trajectory = Trajectory(
        states, decided.action, slot, decided.probability, decided.found, after, *outcomes(after)
    )
    evaluations = jnp.ones_like(slot) if decided.evaluations is None else decided.evaluations
    return games, trajectory, evaluations.sum()


def _out_of_step(games: State, states: State, in_step: Array) -> State:
    """If all the games have just ended together, takes each back to another row of the chunk.

    Games whose fixed length is a multiple of the chunk would otherwise always be cut at the same
    decisions, whose returns an algorithm that keeps only one chunk could never learn.
    """
    rows, count = states.terminated.shape
    column = jnp.arange(count)
    earlier = jax.tree.map(lambda x: x[column % rows, column], states)
    return choose(in_step & (column % rows > 0), earlier, games)


def outcomes(after: State) -> tuple[Array, Array]:
    """Sums [T, B] decisions' rewards up to the end of each game. Also says which ends were seen."""

    def add(later: tuple[Array, Array], step: tuple[Array, Array]) -> tuple[tuple, tuple]:
        (paid, finished), (rewards, terminated) = later, step
        now = rewards + jnp.where(terminated[:, None], 0, paid), finished | terminated
        return now, now

    nothing = jnp.zeros_like(after.rewards[0]), jnp.zeros_like(after.terminated[0])
    return jax.lax.scan(add, nothing, (after.rewards, after.terminated), reverse=True)[1]


def check_targets(context: Context, targets: Targets, shape: tuple[int, ...]) -> None:
    """Refuses targets that do not have an entry for each position."""
    name = type(context.algorithm).__name__
    if not isinstance(targets, Mapping):
        raise InputError(f"{name}: its targets must be a dictionary of arrays")
    for key, target in targets.items():
        if hasattr(Batch, key):
            raise InputError(
                f"{name}: a batch has its own {key!r}, so give that target another name"
            )
        for found in map(jnp.shape, jax.tree.leaves(target)):
            if found[: len(shape)] != shape:
                raise InputError(f"{name}: the target {key!r} has the shape {found}, not {shape}")


def _check_decision(context: Context, decision: Decision, count: int) -> None:
    if not isinstance(decision, Decision):
        raise InputError(f"{type(context.algorithm).__name__}.act must return a plyzero.Decision")
    chex.assert_shape([decision.action, decision.probability], (count,))
    chex.assert_type(decision.action, int)


def _tally(returns: Array, trajectory: Trajectory) -> tuple[Array, dict[str, Array]]:
    """Adds the rewards to the games' returns, and sums up the games that ended."""

    def add(returns: Array, after: tuple[Array, Array]) -> tuple[Array, Array]:
        returns, ends = returns + after[0], after[1][:, None]
        return jnp.where(ends, 0, returns), jnp.where(ends, returns, 0)

    ended = trajectory.terminated
    returns, final = jax.lax.scan(add, returns, (trajectory.rewards, ended))
    lead = final[..., 0] - final[..., -1]
    return returns, {
        "games": ended.sum(),
        "returns": final.sum(axis=(0, 1)),
        "draws": jnp.sum(ended & (lead == 0)),
        "player_0_wins": jnp.sum(lead > 0),
    }


def _first_breach(context: Context, trajectory: Trajectory) -> Breach | None:
    """A user's own game and algorithm are also held to what the runner assumes of them."""
    env = context.env
    holds = dict(jax.vmap(jax.vmap(env.invariants))(trajectory.state, trajectory.after))
    if not context.algorithm.act.__module__.startswith("plyzero."):
        masks = jax.vmap(jax.vmap(env.legal_action_mask))(trajectory.state)
        chosen = trajectory.action[..., None] == jnp.arange(env.num_actions)
        holds["the algorithm's actions are legal"] = jnp.any(masks & chosen, axis=-1)
    if not is_shipped(env.step) and traits(env).zero_sum:
        balanced = sums_to_zero(trajectory.rewards)
        holds["rewards sum to zero, unless the game sets zero_sum = False"] = balanced
    if not holds:
        return None
    sound = jnp.stack(list(holds.values())).all(axis=0)
    first = jnp.unravel_index(jnp.argmin(sound), sound.shape)
    return jax.tree.map(lambda x: x[first], Breach(trajectory.state, trajectory.action, holds))
