"""Times the whole of `plyzero analyse` on one long game. Use a quiet machine.

    python -m experiments.speed.analysis

The first run compiles, and is not counted.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jax
import numpy as np

import envs_jax
from experiments import study
from experiments.recording import record
from plyzero.analysis.review.lines import made
from plyzero.arena import statistics
from plyzero.store import records
from plyzero.store.replays import Recorder

RESULTS = Path(__file__).with_name("analysis.json")
SEED = 0


def random_game(name: str, length: int) -> records.Record:
    """Random moves that do not end the game. There are fewer only if the rules allow no more."""
    env, rng = envs_jax.make(name).with_split("test"), np.random.default_rng(SEED)
    key = jax.random.key(SEED)
    state = start = jax.jit(env.init)(key)
    moves: list[str] = []
    for _ in range(length):
        legal = list(env.whole_moves(state).items())
        tried = (legal[index] for index in rng.permutation(len(legal)))
        results = ((move, made(env, state, decisions)[0]) for move, decisions in tried)
        if not (found := next((pair for pair in results if not pair[1].terminated), None)):
            break
        moves.append(found[0])
        state = found[1]
    return Recorder(env).record(start, moves, ["random"] * env.num_players, key)


def main(
    games: tuple[str, ...] = ("xiangqi", "tactics-8x8"), moves: int = 80, rounds: int = 3
) -> None:
    """Prints and records the seconds that the command takes.

    Args:
      games: The games to analyse.
      moves: The length of each.
      rounds: The runs to time.
    """
    for game in games:
        played, seconds = random_game(game, moves), []
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "game.jsonl")).write_text(records.to_line(played), "utf-8")
            command = [sys.executable, "-m", "plyzero", "analyse", file, "--out", f"{file}.html"]
            for _ in range(1 + rounds):
                began = time.perf_counter()
                said = subprocess.check_output(list(map(str, command)), text=True)
                seconds.append(time.perf_counter() - began)
        measured = {
            "agent": re.findall(r"analysed by (.*)", said)[0],
            "moves": len(played.moves),
            "seconds": np.round(statistics.mean(seconds[1:]), 1).tolist(),
        }
        record(RESULTS, game, measured | {"rounds": rounds, "seed": SEED})


if __name__ == "__main__":
    study.command(main)
