"""Playing many deals of Yuxi by one network, on the devices, and noting what happens in each."""

import dataclasses
import enum
import functools
from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import PartitionSpec

from envs_jax.yuxi import Yuxi, grid, rules
from envs_jax.yuxi.state import YuxiState
from envs_jax.yuxi.tables import NO_CARD
from plyzero.agents.batching import batch_size, join, take
from plyzero.agents.searching import NetworkAgent
from plyzero.networks.interface import Variables
from plyzero.search import SearchConfig
from plyzero.search.core import search
from plyzero.search.dynamics import choose
from plyzero.search.evaluators import network_evaluator
from plyzero.training.sharding import AXIS, make_mesh, on_each_device
from plyzero.yuxi.designer.deals import Deals

#: Each lane of a device plays about so many games in one call. Only the last ones leave lanes idle.
_GAMES_A_LANE = 32
#: A swap, three cards with their cells and the end, for each player.
_DECISIONS_A_ROUND = 16


class Mark(enum.IntFlag):
    """Things that happened. All but the last are about the watched card."""

    FIRST_ACTED = 1  # its first effect did something
    SECOND_ACTED = 2
    CUT_OFF = 4  # a fourth wave would have triggered it
    PLAYED = 8  # by player 0
    BROKEN = 16  # an invariant; the game stops there


class Outcomes(NamedTuple):
    """How N games went."""

    score: np.ndarray  # float32[N]: player 0's, from 0 to 1, averaged over the die's faces
    points: np.ndarray  # int32[N, 2]: the final scores, without the die
    stalled: np.ndarray  # bool[N]: the round limit came with cells still empty
    marks: np.ndarray  # int32[N]
    length: np.ndarray  # int32[N]: decisions
    actions: np.ndarray  # int8[N, most decisions]

    def have(self, mark: Mark) -> np.ndarray:
        return np.not_equal(self.marks & mark.value, 0)


class _Lane(NamedTuple):
    """A game in progress."""

    state: YuxiState
    watched: Array
    marks: Array
    length: Array
    actions: Array


@dataclasses.dataclass(frozen=True)
class Simulator:
    """An agent that plays both sides. `on_games` hears how many more games are over."""

    env: Yuxi
    agent: NetworkAgent
    on_games: Callable[[int], None] = lambda games: None

    def play(self, deals: Deals, die: str | None = None) -> Outcomes:
        """Plays every deal, under the game's die rule or another."""
        config = self.agent.config
        if config.sims == 0:  # With no look ahead there is no need to sample a world.
            config = dataclasses.replace(config, privileged=True)
        devices, lanes = jax.local_device_count(), batch_size(64)
        program = _program(self.agent.network, config, lanes)
        size = lanes * _GAMES_A_LANE
        parts: list[Outcomes] = []
        sign = np.int32(rules.DIE_RULES[die or self.env.rules.die])
        for first in range(0, deals.size, size * devices):
            numbers = first + np.arange(size * devices).reshape(size, devices).T.ravel()
            wanted = numbers < deals.size
            given = take(deals, numbers * wanted), wanted
            found = jax.device_get(program((self.env, self.agent.variables, sign), given))
            parts.append(take(found, np.argsort(numbers)[: wanted.sum()]))
            self.on_games(int(wanted.sum()))
        return join(parts)

    def replay(
        self, deals: Deals, outcomes: Outcomes, game: int, since: Mark
    ) -> tuple[YuxiState, list[str], YuxiState]:
        """Returns a game's position before the move that made a mark, the moves on, and the end.

        If the mark was never made, the position is the first. The moves stop at once for a fault
        that one move shows.
        """
        env, deal = self.env, take(deals, game)
        sign = np.int32(rules.DIE_RULES[env.rules.die])
        lane = _start(env, sign, deal)
        first, before, found = lane.state, lane.state, False
        moves: list[str] = []
        pending: list[int] = []
        for action in outcomes.actions[game, : outcomes.length[game]].tolist():
            lane, pending = _decide(env, lane, np.int32(action)), [*pending, action]
            if env.mid_move(lane.state) and not lane.marks & Mark.BROKEN.value:
                continue
            if not found and lane.marks & since.value:
                first, moves, found = before, [], True
            moves.append(env.move_text(before, pending))
            before, pending = lane.state, []
            if found and since in Mark.CUT_OFF | Mark.BROKEN:
                break
        return first, moves, before


@jax.jit
def _start(env: Yuxi, sign: Array, deal: Deals) -> _Lane:
    piles, decks, starter, watched = map(jnp.asarray, deal)
    state = rules.start(env.rules, piles, decks, starter)
    zero, actions = jnp.int32(0), jnp.zeros(_DECISIONS_A_ROUND * env.board.round_limit, jnp.int8)
    state = state.replace(die_sign=sign * rules.die_sign("first", starter))
    return _Lane(state, watched, zero, zero, actions)


@jax.jit
def _decide(env: Yuxi, lane: _Lane, action: Array) -> _Lane:
    after, trace = rules.traced_step(env.rules, env.tables, lane.state, action, None)
    watching = lane.watched != NO_CARD
    sources = grid.pack(trace.sources == lane.watched) * watching
    happened = {
        Mark.FIRST_ACTED: trace.acted[0] & sources != 0,
        Mark.SECOND_ACTED: trace.acted[1] & sources != 0,
        Mark.CUT_OFF: jnp.any(trace.cut_off & sources != 0),
        Mark.PLAYED: watching & (trace.played == lane.watched) & (lane.state.current_player == 0),
        Mark.BROKEN: ~jnp.stack(list(env.invariants(lane.state, after).values())).all(),
    }
    marks = lane.marks | sum(mark.value * made for mark, made in happened.items())
    here = np.arange(len(lane.actions)) == lane.length
    actions = jnp.where(here, action.astype(jnp.int8), lane.actions)
    return _Lane(after, lane.watched, marks, lane.length + 1, actions)


def _over(lane: _Lane) -> Array:
    return lane.state.terminated | (lane.marks & Mark.BROKEN.value != 0)


def _advance(env: Yuxi, lane: _Lane, action: Array) -> _Lane:
    """Takes a decision, and the next if it is forced, which spares the network a call."""

    def take_one(number: Array, lane: _Lane) -> _Lane:
        mask, chosen = env.legal_action_mask(lane.state), number == 0
        after = _decide(env, lane, jnp.where(chosen, action, jnp.argmax(mask)))
        return choose(~_over(lane) & (chosen | (mask.sum() == 1)), after, lane)

    return jax.lax.fori_loop(0, 2, take_one, lane)


def _outcome(env: Yuxi, lane: _Lane) -> Outcomes:
    end = lane.state
    stalled = (end.turn == 2 * env.board.round_limit - 1) & jnp.any(end.units == NO_CARD)
    score = (1 + end.rewards[0]) / 2
    return Outcomes._make([score, env.scores(end), stalled, lane.marks, lane.length, lane.actions])


@functools.cache
def _program(network: nn.Module, config: SearchConfig, lanes: int) -> Callable[..., Outcomes]:
    """Compiles the playing of a queue of deals. A lane whose game ends takes the next."""

    def play(shared: tuple[Yuxi, Variables, Array], queue: tuple[Deals, Array]) -> Outcomes:
        (env, variables, sign), (deals, wanted) = shared, queue
        evaluate, count = network_evaluator(env, network, variables), wanted.sum()
        starts = jax.vmap(functools.partial(_start, env, sign))(deals)
        outcome = jax.vmap(functools.partial(_outcome, env))

        def move(carry: tuple[Array, _Lane, Outcomes]) -> tuple[Array, _Lane, Outcomes]:
            numbers, games, outcomes = carry
            # Keys follow the deal, so a game does not depend on its lane or its device.
            salts = games.length + jnp.sum(games.state.hands, axis=(1, 2), dtype=jnp.int32) * 512
            keys = jax.vmap(jax.random.fold_in, (None, 0))(jax.random.key(0), salts)
            actions = search(env, evaluate, games.state, keys, config).action
            games = jax.vmap(functools.partial(_advance, env))(games, actions)
            ended = _over(games) & (numbers < count)
            places = jnp.where(ended, numbers, len(wanted))
            outcomes = jax.tree.map(
                lambda kept, new: kept.at[places].set(new, mode="drop"), outcomes, outcome(games)
            )
            numbers = jnp.where(ended, numbers.max() + jnp.cumsum(ended), numbers)
            return numbers, choose(ended, take(starts, numbers), games), outcomes

        first = jnp.arange(lanes), take(starts, slice(lanes)), outcome(starts)
        return jax.lax.while_loop(lambda carry: carry[0].min() < count, move, first)[2]

    mesh, by_game = make_mesh(jax.local_devices()), PartitionSpec(AXIS)
    return jax.jit(on_each_device(play, mesh, (PartitionSpec(), by_game), by_game))
