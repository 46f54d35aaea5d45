"""What the online agent gains by the exchange, and how long it takes to decide.

`python -m experiments.netease.online cpu --out runs/again`
"""

import time
from typing import NamedTuple

import jax
import numpy as np

import plyzero
from envs_jax.yuxi import Yuxi
from experiments import study as studies
from experiments.netease import CARDS, PAPER
from experiments.recording import Results
from plyzero.agents.batching import take
from plyzero.arena import statistics


class Size(NamedTuple):
    """Every option of one size. The agents are the shipped ones."""

    games: dict[str, int]  # by board
    timed_games: int


SIZES = {
    "smoke": Size({"3x3": 4}, timed_games=1),
    "cpu": Size({"3x3": 2000, "4x4": 1000, "6x4": 600}, timed_games=20),
    "full": Size(dict.fromkeys(("3x3", "4x4", "6x4"), 20_000), timed_games=200),
}


def decision_times(env: Yuxi, games: int) -> Results:
    """Milliseconds for one position at a time, as a server would meet them. Game 0 compiles."""
    agent, step, key = plyzero.make_agent("online", env), jax.jit(env.step), jax.random.key(0)
    spent: dict[str, list[float]] = {"with an exchange": [], "without": []}
    for game in range(games + 1):
        state = jax.jit(env.init)(jax.random.key(game))
        while not state.terminated:
            one, began = take(jax.device_get(state), np.newaxis), time.perf_counter()
            action = agent.act(env, one, key)[0]
            if game:
                kind = "with an exchange" if one.may_swap[0] else "without"
                spent[kind].append(1000 * (time.perf_counter() - began))
            state = step(state, action)
    return {
        kind: statistics.mean(ms).to_dict() | {"decisions": len(ms)} for kind, ms in spent.items()
    }


def main(size: studies.SizeName, /, out: studies.Out = None) -> None:
    """Writes `online.json`. Run it on a quiet machine."""
    chosen, study = SIZES[size], PAPER.study("online", size, out)
    for board, games in chosen.games.items():
        env = Yuxi(board, CARDS, exchange=True)
        study.measure(f"{board}, gain", studies.play, env, "online", "online:exchange=false", games)
        study.measure(f"{board}, milliseconds", decision_times, env, chosen.timed_games)


if __name__ == "__main__":
    studies.command(main)
