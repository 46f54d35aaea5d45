"""Playing many games at once between agents."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from envs_jax import Env
from plyzero.agents import Agent, AgentError
from plyzero.agents.batching import batch_size, in_batches, size_of, split_keys, take
from plyzero.agents.simple import legal_masks
from plyzero.runtime import traces

#: Unless its rules always end it, a game that goes on for longer is left unfinished.
MAX_DECISIONS = 10_000


@dataclasses.dataclass(frozen=True)
class PlayedGame:
    """A game that was played, as the first agent saw it."""

    deal: int
    seat: int  # the player that the first agent was
    score: float  # 1 for a win, 0.5 for a draw and 0 for a loss
    reward: float  # the sum of its rewards, in the game's own units
    start: Any = dataclasses.field(repr=False, compare=False)
    end: Any = dataclasses.field(repr=False, compare=False)
    _actions: tuple[int, ...] = dataclasses.field(repr=False)
    _chance: np.ndarray = dataclasses.field(repr=False, compare=False)
    #: The fingerprint of a held-out opening, whose games are not independent of each other.
    opening: int | None = dataclasses.field(default=None, repr=False)

    @property
    def finished(self) -> bool:
        """Whether the rules ended it, and not the cap on decisions."""
        return bool(self.end.terminated)

    def replay(self, env: Env) -> Iterator[tuple[str, Any]]:
        """Yields each whole move as text, with the state after it."""
        before, state, pending = self.start, self.start, []
        for number, action in enumerate(self._actions):
            pending.append(action)
            state = _step_one(env, state, action, self._chance, number)
            if state.terminated or not env.mid_move(state):
                yield env.move_text(before, pending), state
                before, pending = state, []


class Stepped(NamedTuple):
    """B games after a decision in each."""

    states: Any
    masks: np.ndarray
    mid_move: np.ndarray


def step_games(
    env: Env, states: Any, actions: np.ndarray, chance: np.ndarray, numbers: np.ndarray
) -> Stepped:
    """Takes decision `numbers[n]` of game n, whose key is `chance[n]`, for any number of games."""
    arguments = states, actions.astype(np.int32), chance, numbers.astype(np.int32)
    size = batch_size(128, size_of(arguments))
    return Stepped(*in_batches(functools.partial(_step, env), size, *arguments))


def put(batch: Any, index: np.ndarray, part: Any) -> None:
    """Overwrites some games of a batch of NumPy arrays."""
    for whole, new in zip(jax.tree.leaves(batch), jax.tree.leaves(part), strict=True):
        whole[index] = new


def play_games(
    env: Env,
    agents: Sequence[Agent],
    starts: Any,
    pairs: np.ndarray,
    seats: np.ndarray,
    key: Array,
    on_finish: Callable[[PlayedGame], None],
    players: np.ndarray | None = None,
) -> None:
    """Plays game n from start `pairs[n]`, with the first agent as player `seats[n]`.

    Each game is handed to `on_finish` as soon as it ends. Where there are more than two agents,
    `players[pair]` holds the numbers of a pair's first and second.
    """
    if players is None:
        players = np.tile([0, int(agents[0] is not agents[1])], (size_of(starts), 1))
    chance_key, key = jax.random.split(key)
    chance = split_keys(chance_key, size_of(starts))[pairs]
    states = take(jax.device_get(starts), pairs)
    masks = legal_masks(env, states)
    actions: list[list[int]] = [[] for _ in pairs]
    made, rewards = np.zeros(len(pairs), np.int32), np.zeros((len(pairs), 2))
    playing = ~states.terminated

    while playing.any():
        key, agent_key = jax.random.split(key)
        games = np.flatnonzero(playing & (masks.sum(axis=1) == 1))
        chosen = masks[games].argmax(axis=1)  # Nobody is asked about a forced decision.
        if not games.size:
            turn = players[pairs, (states.current_player != seats).astype(int)]
            busiest = int(np.bincount(turn[playing]).argmax())  # This keeps the batches full.
            games = np.flatnonzero(playing & (turn == busiest))
            chosen = _ask(agents[busiest], env, take(states, games), masks[games], agent_key)

        after, masks[games], _ = step_games(
            env, take(states, games), chosen, chance[games], made[games]
        )
        put(states, games, after)
        made[games] += 1
        rewards[games] += after.rewards
        playing[games] = ~after.terminated & (env.always_ends | (made[games] < MAX_DECISIONS))
        for n, action in zip(games.tolist(), chosen.tolist(), strict=True):
            actions[n].append(action)
            if not playing[n]:
                reward = float(rewards[n, seats[n]])
                score = float(1 + np.sign(reward) * states.terminated[n]) / 2
                ends = take(starts, pairs[n]), take(states, n)
                figures = int(pairs[n]), int(seats[n]), score, reward
                on_finish(PlayedGame(*figures, *ends, tuple(actions[n]), chance[n]))


def _ask(agent: Agent, env: Env, states: Any, masks: np.ndarray, key: Array) -> np.ndarray:
    chosen = np.asarray(agent.act(env, states, key))
    if chosen.shape != (len(masks),) or not np.issubdtype(chosen.dtype, np.integer):
        raise AgentError(f"{agent.name} must return one action number for each game")
    legal = (chosen[:, None] == np.arange(env.num_actions)) & masks
    if not legal.any(axis=1).all():
        raise AgentError(f"{agent.name} chose the illegal action {chosen[~legal.any(axis=1)][0]}")
    return chosen


@jax.jit
def _step_one(env: Env, state: Any, action: Array, chance: Array, number: Array) -> Any:
    return env.step(state, action, jax.random.fold_in(jax.random.wrap_key_data(chance), number))


@jax.jit
@traces.kept
def _step(env: Env, *games: Any) -> tuple[Any, Array, Array]:
    after = jax.vmap(functools.partial(_step_one, env))(*games)
    return after, jax.vmap(env.legal_action_mask)(after), jax.vmap(env.mid_move)(after)
