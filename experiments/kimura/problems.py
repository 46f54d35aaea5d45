"""Scores the older algorithms, and our agent, on our problems and on the original ones.

`python -m experiments.kimura.problems cpu --maps TUBSTAP_MAPS`
"""

from pathlib import Path
from typing import NamedTuple

import envs_jax
import plyzero
from envs_jax.tactics.problems import SHIPPED_PROBLEMS, map_files
from experiments.kimura import PAPER, Maps
from experiments.kimura.best import run as best
from experiments.recording import Results
from experiments.study import MATCH_SEED, Out, SizeName, command
from experiments.timing import Timed

#: Our 8×8 agent, with its simulations.
OURS = "plyzero:sims="
#: The original problems that do not count. Their values take over two million nodes to prove.
APART = (
    *("block_B1", "block_B2", "chase_A3", "guard_B2", "guard_B3", "path_A4"),
    *("puzzle_A3", "puzzle_C2", "puzzle_C3", "puzzle_D1", "select_C1"),
)


class Size(NamedTuple):
    """Every option of one size."""

    older: tuple[str, ...]
    sims: tuple[int, ...]  # of ours
    games: int
    every: int  # Only every so-manyth map is played.


_OLDER = ("greedy", "monte-carlo:sims=2000", "uct:sims=400", "m-uct:sims=2000")
SIZES = {
    "smoke": Size(("greedy",), (0,), games=1, every=24),
    "cpu": Size(_OLDER, (0, 64), games=10, every=1),
    "full": Size((*_OLDER, "uct:sims=2000"), (0, 64, 256), games=100, every=1),
}


def main(size: SizeName, /, maps: Maps = None, out: Out = None) -> None:
    """Writes `problems.json`. Our agent is trained first if need be."""
    chosen, study = SIZES[size], PAPER.study("problems", size, out)
    folders = {"shipped": SHIPPED_PROBLEMS} | ({"original": maps / "benchmark"} if maps else {})
    sets = {name: map_files([folder])[:: chosen.every] for name, folder in folders.items()}

    def score(name: str, files: list[Path]) -> Results:
        if name.startswith(OURS):
            name = name.replace("plyzero", str(best.train(size, out, "tactics-8x8")))
        agent = Timed(plyzero.make_agent(name, envs_jax.make("tactics-8x8")))
        result = plyzero.tactics.problems(agent, maps=files, games=chosen.games, seed=MATCH_SEED)
        rows = {m.name: [m.goal, m.solved, m.wins, m.draws, m.losses] for m in result.maps}
        found = {"seed": MATCH_SEED, "milliseconds": agent.milliseconds_a_move()}
        return found | {"columns": "goal solved wins draws losses", "maps": rows}

    for agent in *chosen.older, *(f"{OURS}{sims}" for sims in chosen.sims):
        for name, files in sets.items():
            study.measure(f"{name}, {agent}", score, agent, files)


if __name__ == "__main__":
    command(main)
