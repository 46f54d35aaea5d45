"""The four versions. Each takes `weights`, a folder; the default is the shipped one."""

import functools
from pathlib import Path

import jax
import numpy as np
from jax import Array

from envs_jax import Env, State
from envs_jax.inputs import PathLike
from plyzero.agents.base import Agent
from plyzero.agents.batching import batch_size, size_of, take
from plyzero.networks.interface import Variables
from plyzero.xiangqi.players.cuhk import boards as inputs
from plyzero.xiangqi.players.cuhk import networks
from plyzero.xiangqi.players.cuhk.boards import Board
from plyzero.xiangqi.players.cuhk.networks import Evaluator, Selector, Trained
from plyzero.xiangqi.players.cuhk.selection import (
    Candidates,
    Width,
    best_of,
    candidates,
    run_on_boards,
)

SHIPPED = Path(__file__).parents[2] / "weights" / "cuhk"
SUPERVISED, REINFORCED, EVALUATOR = "001.safetensors", "018.safetensors", "evaluator.safetensors"
#: The best destination of each of the four likeliest pieces.
FOUR_PIECES = Width(4, (1,) * 7, 0.0)
_ROOT, _BELOW = Width(24, (4, 2, 2, 4, 5, 5, 2), 0.01), Width(12, (4, 2, 2, 2, 3, 3, 1), 0.01)
# Beyond any score of the evaluation network. A later mate counts for a little less.
_MATE = 1000.0


def likeliest_moves(selectors: Trained, boards: Board) -> np.ndarray:
    """The candidate of each board with the largest product of the two selectors' odds."""
    found = candidates(selectors, boards, FOUR_PIECES)
    return found.action[best_of(found, found.odds)]


def evaluate(evaluator: Trained, boards: Board) -> np.ndarray:
    """Red's scores."""
    return np.asarray(run_on_boards(functools.partial(_evaluate, *evaluator), boards))


class Supervised(Agent):
    """Version 001: the selectors, as master games taught them."""

    name, _file = "cuhk-001", SUPERVISED

    def __init__(self, weights: PathLike = SHIPPED) -> None:
        self._folder = Path(str(weights)).expanduser()
        self.selectors = networks.load(self._folder / self._file, Selector)

    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        return likeliest_moves(self.selectors, jax.device_get(Board.of(states)))


class Reinforced(Supervised):
    """Version 018: the selectors, after they imitated the winners of their own games."""

    name, _file = "cuhk-018", REINFORCED


class Evaluating(Reinforced):
    """Version 018.1: the evaluation network chooses among 018's four candidates."""

    name = "cuhk-018.1"
    widths: tuple[Width, ...] = (FOUR_PIECES,)

    def __init__(self, weights: PathLike = SHIPPED) -> None:
        super().__init__(weights)
        self.evaluator = networks.load(self._folder / EVALUATOR, Evaluator)

    def act(self, env: Env, states: State, key: Array) -> np.ndarray:
        states, size = jax.device_get(states), batch_size(256)  # Bounds the leaves in memory.
        parts = (take(states, slice(n, n + size)) for n in range(0, size_of(states), size))
        return np.concatenate([self._choose(env, part) for part in parts])

    def _choose(self, env: Env, states: State) -> np.ndarray:
        found = candidates(self.selectors, Board.of(states), self.widths[0])
        # The paper has no repetition rule. Its first ply sees ours, or it would lose by them.
        moves = take(states, found.board), found.action
        after, ended, reward = run_on_boards(functools.partial(_by_the_rules, env), *moves)
        scores = np.where(ended, _MATE * reward, 0.0)
        self._score(found, after, scores, ~ended)
        return found.action[best_of(found, scores)]

    def _score(self, found: Candidates, after: Board, scores: np.ndarray, rows: np.ndarray) -> None:
        """Fills in those rows of the root moves' scores."""
        scores[rows] = -self._value(take(after, rows), 1)

    def _value(self, boards: Board, ply: int) -> np.ndarray:
        """The movers' scores, by minimax without pruning."""
        values, can_move = np.full(size_of(boards), ply - _MATE), boards.legal.any(axis=1)
        if not can_move.any():
            return values
        boards = take(boards, can_move)
        if ply == len(self.widths):
            values[can_move] = evaluate(self.evaluator, boards) * (1 - 2 * boards.current_player)
        else:
            found = candidates(self.selectors, boards, self.widths[ply])
            scores = -self._value(step(take(boards, found.board), found.action), ply + 1)
            values[can_move] = scores[best_of(found, scores)]
        return values


class Minimax(Evaluating):
    """Version 018.2: three plies, of breadth 24, 12 and 12."""

    name = "cuhk-018.2"
    widths = (_ROOT, _BELOW, _BELOW)

    def _score(self, found: Candidates, after: Board, scores: np.ndarray, rows: np.ndarray) -> None:
        """A move is dropped once a reply makes it worse than another, which changes no choice."""
        if not rows.any():
            return
        replies = candidates(self.selectors, take(after, rows), self.widths[1])
        move, waiting = np.flatnonzero(rows)[replies.board], np.ones(len(replies.board), bool)
        rank = np.argsort(np.lexsort((-replies.odds, move))) - np.searchsorted(move, move)
        scores[rows] = np.inf  # An upper bound, until every reply has been tried.
        tried = rank == 0
        while tried.any():
            values = self._value(step(take(after, move[tried]), replies.action[tried]), 2)
            np.minimum.at(scores, move[tried], values)
            waiting &= ~tried
            undecided = np.isin(np.arange(len(scores)), move[waiting])
            floor = np.full(found.board[-1] + 1, -np.inf)
            np.maximum.at(floor, found.board[~undecided], scores[~undecided])
            alive = waiting & (scores >= floor[found.board])[move]
            # Every reply to each board's most promising move, and the next one to the others.
            next_rank = rank[alive].min(initial=len(rank))
            tried = alive & (np.isin(move, best_of(found, scores)) | (rank == next_rank))


def step(boards: Board, actions: np.ndarray) -> Board:
    """Makes a move on each board."""
    return run_on_boards(_step, boards, actions.astype(np.int32))


_step = jax.jit(jax.vmap(inputs.step))


@functools.partial(jax.jit, static_argnums=0)
def _evaluate(network: Evaluator, weights: Variables, boards: Board) -> Array:
    return jax.numpy.asarray(network.apply(weights, jax.vmap(inputs.features)(boards)))


@jax.jit
def _by_the_rules(env: Env, states: State, actions: Array) -> tuple[Board, Array, Array]:
    after = jax.vmap(env.step)(states, actions)
    return Board.of(after), after.terminated, after.rewards[:, 0] * (1 - 2 * states.current_player)
