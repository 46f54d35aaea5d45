"""Three minutes of each CPU preset, head to head with six minutes of another checkout's.

`taskset -c 0 python -m experiments.learning.against_release CHECKOUT`
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import plyzero
from envs_jax import InputError
from experiments import study as studies
from experiments.editions import as_published
from experiments.recording import Results
from experiments.speed.parts import ROOT, environment_of

RESULTS = Path(__file__).with_suffix(".json")
#: The games in the match of each seed. Luck decides many of Yuxi's.
GAMES = {"xiangqi": 200, "tactics-6x6": 600, "yuxi-3x3": 2000}
#: No setting was tried with these.
SEEDS = (201, 202, 203)
SIMS = 16


class Side(NamedTuple):
    """A checkout, and how it trains."""

    name: str
    checkout: Path
    minutes: float
    #: The options of the game that make it the one that the other side learns.
    rules: dict[str, Any]


def train(side: Side, game: str, seed: int, runs: Path) -> plyzero.Run:
    """Runs the checkout's own command, with a warm cache and without the log's matches."""
    command = [sys.executable, "-m", "plyzero", "train", game, "--set", "evaluation.games=0"]
    command += [f"--env={key}={value}" for key, value in side.rules.items()]

    def launch(folder: Path, *options: object) -> None:
        arguments = [*command, "--out", str(folder), *map(str, options)]
        ended = subprocess.run(
            arguments, cwd=runs, env=environment_of(side.checkout), capture_output=True, text=True
        )
        if ended.returncode:
            raise InputError(f"{side.checkout}: training failed: {ended.stderr.strip()}")

    if not (run := runs / f"{game}-{side.name}-{seed}").exists():
        with tempfile.TemporaryDirectory() as scratch:
            if seed == SEEDS[0]:
                launch(Path(scratch, "warm"), "--steps", 1)
            launch(Path(scratch, "run"), "--minutes", side.minutes, "--seed", seed)
            shutil.move(Path(scratch, "run"), run)  # A run that was cut short must start again.
    return plyzero.Run(run)


def compare(game: str, seed: int, sides: list[Side], runs: Path) -> Results:
    """Each agent searches by the rule that it trained with, from test starts."""
    ours, theirs = trained = [train(side, game, seed, runs) for side in sides]
    agents = f"{ours}:sims={SIMS}", f"{theirs}:sims={SIMS}"
    match = plyzero.match(game, *agents, env=as_published(game), games=GAMES[game], seed=seed)
    spent = {
        side.name: {key: round(run.metrics()[-1][key]) for key in ("seconds", "positions")}
        for side, run in zip(sides, trained, strict=True)
    }
    return match.to_dict() | spent | {"seed": seed, "sims": SIMS}


def main(release: Path, /, out: studies.Out = None) -> None:
    """Writes `against_release.json`.

    Args:
      release: A checkout of release 0.1.0, which has only the first edition of Yuxi's cards.
    """
    runs = (out or Path("runs", "against_release")).absolute()
    runs.mkdir(parents=True, exist_ok=True)
    study = studies.Study(runs / RESULTS.name if out else RESULTS, runs)
    released = Side("release", release.absolute(), 6, {})
    for game in GAMES:
        sides = [Side("ours", ROOT, 3, as_published(game)), released]
        for seed in SEEDS:
            study.measure(f"{game}, seed {seed}", compare, game, seed, sides, runs)


if __name__ == "__main__":
    studies.command(main)
