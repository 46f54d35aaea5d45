"""How the decks fare under `greedy`, with the first edition of the cards.

`python -m experiments.yuxi_decks.balance 3x3`
"""

import functools
import itertools
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import Array

import plyzero
from envs_jax import State
from envs_jax.yuxi import Yuxi
from envs_jax.yuxi.files import FIRST_EDITION
from envs_jax.yuxi.state import YuxiState
from envs_jax.yuxi.tables import NO_CARD
from experiments.recording import record
from experiments.study import command
from plyzero.agents.batching import in_batches, split_keys
from plyzero.arena import PlayedGame, statistics
from plyzero.arena.games import play_games

RESULTS = Path(__file__).with_name("results.json")


def main(board: str, /, rounds: int = 1, seed: int = 1, out: Path = RESULTS) -> None:
    """Plays every deck against every other, once from each seat a round, with default options."""
    env = Yuxi(board, FIRST_EDITION)
    greedy = plyzero.make_agent("greedy", env)
    meetings = np.array(list(itertools.combinations(range(len(env.decks)), 2)) * rounds, np.int32)
    # Row n holds the starter's deck, then the other. Rows 2k and 2k + 1 are one meeting.
    seating = np.stack([meetings, meetings[:, ::-1]], axis=1).reshape(-1, 2)
    numbers = np.arange(len(seating))
    deal_key, play_key = jax.random.split(jax.random.key(seed))
    keys = split_keys(deal_key, len(seating))
    starts = in_batches(functools.partial(_deal, env), 128, seating, keys)
    games: list[PlayedGame] = []
    play_games(env, [greedy, greedy], starts, numbers, starts.starter, play_key, games.append)
    games.sort(key=lambda game: game.deal)

    first_scores = np.array([game.score for game in games])
    limited = np.array([_ended_by_round_limit(env, game.end) for game in games], float)
    decks = {}
    for number, deck in enumerate(env.decks):
        rows, seats = np.nonzero(seating == number)
        scores = np.where(seats == 0, first_scores[rows], 1 - first_scores[rows])
        decks[deck.name] = _estimate(scores, rows // 2)
    ranking = sorted(decks, key=lambda name: decks[name])
    results: dict[str, Any] = {
        "seed": seed,
        "games": len(games),
        "games_a_deck": 2 * len(games) // len(decks),
        "estimates_are": "mean, then the ends of its 95% interval",
        "round_limit": _estimate(limited, numbers // 2),
        "first_player": _estimate(first_scores, numbers // 2),
        "weakest": [ranking[0], decks[ranking[0]]],
        "strongest": [ranking[-1], decks[ranking[-1]]],
        "decks": decks,
    }
    record(out, f"yuxi-{board}", results)


@jax.jit
def _deal(env: Yuxi, seating: Array, keys: Array) -> YuxiState:
    def deal(decks: Array, key: Array) -> YuxiState:
        starter = env.init_with_decks(decks, key).starter  # The key alone fixes it.
        return env.init_with_decks(jax.numpy.roll(decks, starter), key)

    return jax.vmap(deal)(seating, jax.random.wrap_key_data(keys))


def _ended_by_round_limit(env: Yuxi, end: State) -> bool:
    """Two passes that close the last round count too, so the share is never understated."""
    assert isinstance(end, YuxiState)
    return bool(end.turn == 2 * env.board.round_limit - 1 and (end.units == NO_CARD).any())


def _estimate(values: np.ndarray, pairs: np.ndarray) -> list[float]:
    return [round(float(x), 3) for x in statistics.score(values, pairs)]


if __name__ == "__main__":
    command(main)
