"""Playing many games at once between agents.

A *deal* is a start together with its chance: every game of one deal begins in the same position,
and gives `step` the same key at its n-th decision. Agents draw from a separate stream of keys, so
none can foresee a roll.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import chex
import jax
import numpy as np
from jax import Array

from envs_jax import Env, State, traits
from plyzero.agents import Agent, AgentError
from plyzero.agents.batching import batch_size, in_batches, size_of, split_keys, take
from plyzero.agents.simple import legal_masks
from plyzero.arena.returns import score_of
from plyzero.runtime import traces
from plyzero.store.records import Record
from plyzero.store.replays import Recorder

#: Unless its rules always end it, a game that goes on for longer is left unfinished.
MAX_DECISIONS = 10_000


class LeadIn(NamedTuple):
    """The random moves of an opening."""

    start: State
    moves: int
    actions: tuple[int, ...]
    chance: np.ndarray


@dataclasses.dataclass(frozen=True)
class PlayedGame:
    """The course of a game, from the side of the agent in one seat."""

    deal: int
    seat: int
    #: The sum of each player's rewards since `start`, in the game's own units.
    returns: tuple[float, ...]
    start: State = dataclasses.field(repr=False, compare=False)
    end: State = dataclasses.field(repr=False, compare=False)
    _env: Env = dataclasses.field(repr=False, compare=False)
    _actions: tuple[int, ...] = dataclasses.field(repr=False)
    _chance: np.ndarray = dataclasses.field(repr=False, compare=False)
    #: The fingerprint of a held-out opening, whose games are not independent of each other.
    opening: int | None = dataclasses.field(default=None, repr=False)
    #: In a game for one player, the opponent's game on the same deal.
    rival: Self | None = dataclasses.field(default=None, repr=False)
    _lead_in: LeadIn | None = dataclasses.field(default=None, repr=False, compare=False)

    @property
    def reward(self) -> float:
        """The agent's return."""
        return self.returns[self.seat]

    @property
    def opponent_returns(self) -> tuple[float, ...]:
        """The returns that the agent's is measured against."""
        others = self.returns[: self.seat] + self.returns[self.seat + 1 :]
        return self.rival.returns if self.rival else others

    @property
    def score(self) -> float:
        """The share of opponents with a lower return, where a tie counts a half."""
        return float(score_of([self.reward, *self.opponent_returns])) if self.finished else 0.5

    @property
    def finished(self) -> bool:
        """Whether the rules ended it, and its rival, before the limit on decisions."""
        return bool(self.end.terminated) and (self.rival is None or self.rival.finished)

    @property
    def ending(self) -> str:
        """Why it ended, in a short sentence."""
        if self.end.terminated:
            return self._env.ending(self.end)
        return f"Stopped after {len(self._actions):,} decisions"

    def replay(self, env: Env | None = None) -> Iterator[tuple[str, State]]:
        """Yields each whole move as text, with the state after it. Every roll falls as it did."""
        env = env or self._env
        before, state, pending = self.start, self.start, []
        for number, action in enumerate(self._actions):
            pending.append(action)
            state = _step_one(env, state, action, self._chance, number)
            if state.terminated or not env.mid_move(state):
                yield env.move_text(before, pending), state
                before, pending = state, []

    def _record(self, recorder: Recorder, players: Sequence[str], about: dict[str, Any]) -> Record:
        """It begins before the opening, since a position's text may forget how it arose."""
        lead_in = self._lead_in or LeadIn(self.start, 0, (), self._chance)
        parts = (lead_in.chance, lead_in.actions), (self._chance, self._actions)
        keys = None
        if traits.chance(self._env) != "none":
            chance = np.array([key for key, actions in parts for _ in actions])
            numbers = np.array([n for _, actions in parts for n in range(len(actions))], np.int32)
            keys = in_batches(_keys_of_decisions, 256, chance, numbers)
        return recorder.record(
            lead_in.start,
            lead_in.actions + self._actions,
            players,
            keys,
            opening=lead_in.moves,
            reason=None if self.end.terminated else self.ending,
            about=about,
        )


class Stepped(NamedTuple):
    """B games after a decision in each."""

    states: State
    masks: np.ndarray  # bool[B, num_actions]
    mid_move: np.ndarray  # bool[B]


def step_games(
    env: Env, states: State, actions: np.ndarray, chance: np.ndarray, numbers: np.ndarray
) -> Stepped:
    """Takes decision `numbers[n]` of game n, whose key is `chance[n]`, for any number of games."""
    arguments = states, actions.astype(np.int32), chance, numbers.astype(np.int32)
    size = batch_size(128, size_of(arguments))
    return Stepped(*in_batches(functools.partial(_step, env), size, *arguments))


def random_keys(rng: np.random.Generator, count: int) -> np.ndarray:
    """Draws `chance` for `step_games`."""
    return rng.integers(2**32, size=(count, 2), dtype=np.uint32)


def put(batch: object, index: np.ndarray, part: object) -> None:
    """Overwrites some games of a batch of NumPy arrays."""
    for whole, new in zip(jax.tree.leaves(batch), jax.tree.leaves(part), strict=True):
        whole[index] = new


def play_games(
    env: Env,
    agents: Sequence[Agent],
    starts: State,
    deals: np.ndarray,
    seats: np.ndarray,
    key: Array,
    on_finish: Callable[[PlayedGame], None],
) -> None:
    """Plays game n from start `deals[n]`, and hands it to `on_finish` as soon as it ends.

    The first of two agents is player `seats[n]`, and the second is every other player. In a game
    for one player the second plays the same deal by itself, as the game's `rival`.
    """
    count, second = len(deals), int(agents[0] is not agents[1])
    if env.num_players > 1:
        lineups = np.where(np.arange(env.num_players) == seats[:, None], 0, second)
        for n, game in play_lineups(env, agents, lineups, starts, deals, key):
            on_finish(dataclasses.replace(game, seat=int(seats[n])))
        return
    lineups, ended = np.repeat([[0], [second]], count, axis=0), {}
    for n, game in play_lineups(env, agents, lineups, starts, np.tile(deals, 2), key):
        ended[n], own = game, n % count
        if own in ended and own + count in ended:
            on_finish(dataclasses.replace(ended[own], rival=ended[own + count]))


def play_lineups(
    env: Env,
    agents: Sequence[Agent],
    lineups: np.ndarray,
    starts: State,
    deals: np.ndarray,
    key: Array,
) -> Iterator[tuple[int, PlayedGame]]:
    """Plays game n from start `deals[n]`, with `agents[lineups[n, p]]` as player p.

    Yields each game's number and its record, from seat 0, as soon as it ends. Only the games that
    are still going are stepped or shown to an agent.
    """
    chex.assert_shape(lineups, (len(deals), env.num_players))
    chance_key, agents_key = jax.random.split(key)
    chance = split_keys(chance_key, size_of(starts))[deals]
    starts = jax.device_get(starts)
    states = take(starts, deals)
    masks = legal_masks(env, states)
    actions: list[list[int]] = [[] for _ in deals]
    made, returns = np.zeros(len(deals), np.int32), np.zeros(lineups.shape)
    playing = ~np.asarray(states.terminated)
    # Dice force many decisions, so in such games those share a step with an agent's. In other games
    # they take a step of their own, so that a seed gives the games that it always has.
    shares_steps = traits.chance(env) == "any"

    while playing.any():
        agents_key, agent_key = _split(agents_key)
        games = np.flatnonzero(playing & (masks.sum(axis=1) == 1))
        chosen = masks[games].argmax(axis=1)  # Nobody is asked about a forced decision.
        asked = np.flatnonzero(playing & (masks.sum(axis=1) != 1))
        if asked.size and (shares_steps or not games.size):
            movers = lineups[asked, states.current_player[asked]]
            busiest = int(np.bincount(movers).argmax())  # This keeps the batches full.
            asked = asked[movers == busiest]
            answers = _ask(agents[busiest], env, take(states, asked), masks[asked], agent_key)
            games, chosen = np.append(games, asked), np.append(chosen, answers)

        after, masks[games], _ = step_games(
            env, take(states, games), chosen, chance[games], made[games]
        )
        put(states, games, after)
        made[games] += 1
        returns[games] += after.rewards
        playing[games] = ~after.terminated & (env.always_ends | (made[games] < MAX_DECISIONS))
        for n, action in zip(games.tolist(), chosen.tolist(), strict=True):
            actions[n].append(action)
            if not playing[n]:
                result = int(deals[n]), 0, tuple(returns[n].tolist())
                ends = take(starts, deals[n]), take(states, n)
                yield n, PlayedGame(*result, *ends, env, tuple(actions[n]), chance[n])


def _ask(agent: Agent, env: Env, states: State, masks: np.ndarray, key: Array) -> np.ndarray:
    chosen = np.asarray(agent.act(env, states, key))
    if chosen.shape != (len(masks),) or not np.issubdtype(chosen.dtype, np.integer):
        raise AgentError(f"{agent.name} must return one action number for each game")
    legal = ((chosen[:, None] == np.arange(env.num_actions)) & masks).any(axis=1)
    if not legal.all():
        raise AgentError(f"{agent.name} chose the illegal action {chosen[~legal][0]}")
    return chosen


@jax.jit
def _split(key: Array) -> tuple[Array, ...]:
    """Splitting and unpacking a key outside `jit` takes as long as a step of a small game."""
    return tuple(jax.random.split(key))


def _key_of_decision(chance: Array, number: Array) -> Array:
    return jax.random.fold_in(jax.random.wrap_key_data(chance), number)


@jax.jit
def _keys_of_decisions(chance: Array, numbers: Array) -> Array:
    return jax.random.key_data(jax.vmap(_key_of_decision)(chance, numbers))


@jax.jit
def _step_one(env: Env, state: State, action: Array, chance: Array, number: Array) -> State:
    return env.step(state, action, _key_of_decision(chance, number))


@jax.jit
@traces.kept
def _step(env: Env, *games: State | Array) -> tuple[State, Array, Array]:
    after = jax.vmap(functools.partial(_step_one, env))(*games)
    return after, jax.vmap(env.legal_action_mask)(after), jax.vmap(env.mid_move)(after)
