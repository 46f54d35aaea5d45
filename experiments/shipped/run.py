"""Each shipped agent against release 0.1.0's file, at equal simulations and at equal time.

`taskset -c 0 python -m experiments.shipped.run CHECKOUT`. Both play by today's search.
"""

import math
from pathlib import Path

import envs_jax
import plyzero
from experiments import study as studies
from experiments.editions import as_published
from experiments.recording import Results
from experiments.timing import Timed
from plyzero.agents import pretrained

RESULTS = Path(__file__).with_name("results.json")
GAMES = {"tactics-6x6": 600, "tactics-8x8": 300, "xiangqi": 200, "yuxi-3x3": 3000}
SIMS = 32
# Two networks of one size differ by less than this in their time, and need no second match.
_SAME_TIME = 1.1


def compare(release: Path, game: str, their_sims: int) -> Results:
    env = envs_jax.make(game, **as_published(game)).with_split("test")
    file = release / "src/plyzero/pretrained" / pretrained.file_name(env)
    ours = Timed(plyzero.load_agent(pretrained.NAME, env, sims=SIMS))
    theirs = Timed(plyzero.load_agent(file, env, sims=their_sims))
    match = studies.judge(env, ours, theirs, GAMES[game], env.opening_moves)
    times = [agent.milliseconds_a_move() for agent in (ours, theirs)]
    return match | {"sims": [SIMS, their_sims], "milliseconds": times}


def main(release: Path, /, games: tuple[str, ...] = tuple(GAMES), out: studies.Out = None) -> None:
    """Writes `results.json`.

    Args:
      release: A checkout of release 0.1.0.
      games: The games to play.
    """
    if out:
        out.mkdir(parents=True, exist_ok=True)
    study = studies.Study(out / RESULTS.name if out else RESULTS, Path())
    for game in games:
        first = study.measure(f"{game}, equal simulations", compare, release, game, SIMS)
        ours, theirs = first["milliseconds"]
        if ours > _SAME_TIME * theirs:
            more = math.ceil(SIMS * ours / theirs)
            study.measure(f"{game}, equal time", compare, release, game, more)


if __name__ == "__main__":
    studies.command(main)
