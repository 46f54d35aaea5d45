"""Version 018: games against earlier versions, whose winners' moves are imitated.

This is no `plyzero.Algorithm`, in which one network plays both seats.
"""

from typing import NamedTuple

import jax
import numpy as np

import envs_jax
from experiments.cuhk.versions.imitation import Imitator, Moves
from plyzero.agents.batching import join, size_of, take
from plyzero.xiangqi.players.cuhk import selection
from plyzero.xiangqi.players.cuhk.boards import Board
from plyzero.xiangqi.players.cuhk.networks import Trained
from plyzero.xiangqi.players.cuhk.players import step

#: A longer game teaches nothing. The paper's code stopped at 99, and called Black the winner.
MOST_PLIES = 160


class Schedule(NamedTuple):
    """How much to play."""

    opponents: int
    rounds: int  # against each opponent, with learning after each
    games: int  # a round
    rate: float = 1e-4
    batch: int = 500


def reinforce(
    selectors: Trained, schedule: Schedule, losers_reward: float, seed: int
) -> tuple[Trained, list[float]]:
    """Returns the new selectors, and their score in each round."""
    rng, scores = np.random.default_rng(seed), []
    imitator, earlier = Imitator(selectors, schedule.rate, schedule.batch), [selectors]
    for _ in range(schedule.opponents):
        opponent = earlier[rng.integers(len(earlier))]
        for _ in range(schedule.rounds):
            moves, score = play(rng, imitator.selectors, opponent, schedule.games)
            moves = moves._replace(reward=np.where(moves.reward < 0, losers_reward, moves.reward))
            imitator.learn(take(moves, rng.permutation(np.flatnonzero(moves.reward))))
            scores.append(round(score, 4))
        earlier.append(imitator.selectors)
    return imitator.selectors, scores


def play(
    rng: np.random.Generator, learner: Trained, opponent: Trained, games: int
) -> tuple[Moves, float]:
    """Both sides' moves, with 1 for a winner's and -1 for a loser's; and the learner's score."""
    start = jax.device_get(Board.of(envs_jax.make("xiangqi").load("startpos")))
    boards = jax.tree.map(lambda x: np.repeat(x[None], games, axis=0), start)
    playing, seat, red_reward = np.arange(games), np.arange(games) % 2, np.zeros(games, np.float32)
    made = []
    for ply in range(MOST_PLIES):
        actions, learners = np.zeros(len(playing), np.int32), seat[playing] == ply % 2
        for selectors, rows in (learner, learners), (opponent, ~learners):
            if rows.any():
                actions[rows] = _sample(rng, selectors, take(boards, rows))
        made.append((boards, actions, playing))
        boards = step(boards, actions)
        goes_on = boards.legal.any(axis=1)
        red_reward[playing[~goes_on]] = 1 - 2 * (ply % 2)
        boards, playing = take(boards, goes_on), playing[goes_on]
        if not len(playing):
            break
    boards, actions, game = join(made)
    rewards = (red_reward[game] * (1 - 2 * boards.current_player)).astype(np.float32)
    return Moves(boards, actions, rewards), float(1 + np.mean(red_reward * (1 - 2 * seat))) / 2


def _sample(rng: np.random.Generator, selectors: Trained, boards: Board) -> np.ndarray:
    """Draws a piece and then a destination, each by the Gumbel-max trick."""

    def draw(odds: np.ndarray) -> np.ndarray:
        keys = np.log(np.maximum(odds, 1e-30)) + rng.gumbel(size=odds.shape)
        return np.argmax(np.where(odds == selection.NONE, -np.inf, keys), axis=1)

    actions, odds = selection.move_odds(
        selectors, boards, draw(selection.piece_odds(selectors, boards))
    )
    return actions[np.arange(size_of(boards)), draw(odds)]
