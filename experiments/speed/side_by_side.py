"""Times self-play and the learner of the CPU presets against another checkout. Use a quiet machine.

    python -m experiments.speed.side_by_side CHECKOUT [--games GAME ...]

Each checkout trains in a process of its own, through `plyzero.train`. They compile at once, and
then take one step each in turn. A ratio above 1 means that this checkout is the quicker.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tyro

from experiments.recording import record
from experiments.speed.parts import ROOT, SEED, environment_of
from experiments.speed.run import fingerprint
from plyzero.arena.statistics import geometric_mean
from plyzero.benchmarks.suite import GAMES

RESULTS = Path(__file__).with_name("side_by_side.json")
#: The log's name for the seconds of each part of a step, and for the work that it has done.
PARTS = {"selfplay_seconds": "positions", "learner_seconds": "updates"}
# After each step it prints the log's entry, and waits for its next turn.
_TRAINER = """
import json, sys, plyzero
plyzero.prepare()
plyzero.train(
    sys.argv[1], seed=int(sys.argv[2]), steps=10**6, out="run", progress=False,
    config={"evaluation": {"games": 0, "every": 10**6}, "checkpoint_seconds": 10**6},
    on_metrics=lambda entry: input(json.dumps(entry) + "\\n"),
)
"""


class Training:
    """A run in another process, which makes a step whenever it is told to."""

    def __init__(self, checkout: Path, process: subprocess.Popen[str]) -> None:
        self._checkout, self._process = checkout, process
        self._last: dict[str, float] = {}

    def wait(self) -> None:
        """Waits for the step that is under way."""
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            raise ChildProcessError(f"training from {self._checkout} failed")
        self._last = json.loads(line)

    def rates(self) -> list[float]:
        """Makes a step. Returns the work a second of each of `PARTS`."""
        before = self._last
        print(file=self._process.stdin, flush=True)
        self.wait()
        return [(self._last[work] - before[work]) / self._last[s] for s, work in PARTS.items()]


@contextlib.contextmanager
def training(checkout: Path, game: str) -> Iterator[Training]:
    """Starts a run's first step, in a folder that is deleted afterwards."""
    command, pipe = [sys.executable, "-c", _TRAINER, game, str(SEED)], subprocess.PIPE
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, text=True, cwd=folder, env=environment_of(checkout)
        ) as process,
    ):
        try:
            yield Training(checkout, process)
        finally:
            process.kill()


def speedups(baseline: Path, game: str, rounds: int) -> dict[str, list[float]]:
    """For self-play and for the learner: our rate over the baseline's, and its 95% interval."""
    with training(ROOT, game) as ours, training(baseline, game) as theirs:
        ours.wait()
        theirs.wait()
        ratios = np.array([np.divide(ours.rates(), theirs.rates()) for _ in range(rounds)])
    return {
        part.removesuffix("_seconds"): np.round(geometric_mean(column), 3).tolist()
        for part, column in zip(PARTS, ratios.T, strict=True)
    }


def main(
    baseline: Path, /, games: tuple[str, ...] = GAMES, rounds: int = 8, out: Path = RESULTS
) -> None:
    """Prints and records the ratios.

    Args:
      baseline: Another checkout of this project, which has the same presets.
      games: What to train on.
      rounds: The steps that each checkout makes after its first, at least 2.
      out: The file of results.
    """
    # Python would otherwise fall back on the installed code, and time it against itself.
    if not (baseline / "src/plyzero").is_dir():
        sys.exit(f"{baseline} is not a checkout of this project")
    if rounds < 2:
        sys.exit("an interval needs at least 2 rounds")
    sources = {"source": fingerprint(ROOT), "baseline": fingerprint(baseline)}
    for game in games:
        measured = speedups(baseline.absolute(), game, rounds)
        record(out, game, {"speedup": measured, "rounds": rounds, "seed": SEED} | sources)


if __name__ == "__main__":
    try:
        tyro.cli(main)
    except ChildProcessError as error:
        sys.exit(str(error))
