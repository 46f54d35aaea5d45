"""The ratios of docs/performance.md, other than the race. Run it on a quiet machine.

`python -m experiments.speed.targets`, or with the names of some parts: `... steps start`.
"""

import dataclasses
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tyro

import envs_jax
from experiments.recording import record
from plyzero import runtime
from plyzero.benchmarks import searching, stepping
from plyzero.benchmarks.learning import Workload
from plyzero.benchmarks.suite import GAMES
from plyzero.benchmarks.timing import Case, mean_and_interval, rates
from plyzero.search import SearchConfig
from plyzero.training.config import configure, preset
from plyzero.training.trainer import Trainer

RESULTS = Path(__file__).with_name("targets.json")
SEED = 0
_NETWORK = {"network": {"blocks": 4, "channels": 32}}

Figures = Iterator[tuple[str, dict[str, Any]]]


def compare(first: Case, second: Case, rounds: int) -> dict[str, Any]:
    """The first's work a second over the second's, from turns taken alternately."""
    timed = rates([first, second], rounds)
    ratio, low, high = (round(x, 3) for x in mean_and_interval(timed[:, 0] / timed[:, 1]))
    each = [round(mean_and_interval(column)[0]) for column in timed.T]
    figures = {"ratio": ratio, "low": low, "high": high, "per_second": each}
    peaks = [first.peak_bytes, second.peak_bytes]
    return figures | {"peak_bytes": peaks, "rounds": rounds, "seed": SEED}


def steps() -> Figures:
    """Ours over the peers', at batch 1,024."""
    ours = {game: stepping.ours(envs_jax.make(game), 1024, SEED) for game in GAMES}
    peers = {f"Pgx {name}": stepping.pgx(name, 1024, SEED) for name in ("chess", "go_9x9")}
    peers["OpenSpiel xiangqi"] = stepping.open_spiel("xiangqi", 1024, SEED)
    for game, peer in (
        ("xiangqi", "Pgx chess"),
        ("xiangqi", "OpenSpiel xiangqi"),
        ("tactics-8x8", "Pgx go_9x9"),
        ("yuxi-4x4", "Pgx go_9x9"),
    ):
        yield f"{game} over {peer}", compare(ours[game], peers[peer], 15)


def share() -> Figures:
    """Useful evaluations in self-play over those of the network alone."""
    for game in ("tactics-6x6", *GAMES):
        work = _workload(game, _NETWORK, {"selfplay.chunk": 16})
        playing = work.self_play("evaluations")
        playing.run()  # The games drift apart, as they do in a run.
        yield game, compare(playing, work.network_alone(), 10)


def chess() -> Figures:
    """Our self-play over the plain recipe's, with the 32 simulations of Pgx's example."""
    for rule in "gumbel", "puct":
        options = {"search": {"sims": 32, "rule": rule}, "selfplay": {"games": 32, "chunk": 2}}
        work = _workload("pgx:chess", _NETWORK, options)
        yield rule, compare(work.self_play(), work.plain_self_play(), 5)


def depth() -> Figures:
    """The cost of a simulation at 512 over that at 32, and our loop's speed over mctx's."""
    for game in (*GAMES, "pgx:chess"):
        env, config = envs_jax.make(game), SearchConfig(sims=32)
        deeper = dataclasses.replace(config, sims=512)
        shallow, deep = (searching.ours(env, 32, c, SEED) for c in (config, deeper))
        yield f"{game}, 512 over 32", compare(shallow, deep, 5)
        if game == "xiangqi":
            for lean, c in (shallow, config), (deep, deeper):
                stock = searching.ours(env, 32, dataclasses.replace(c, loop="mctx"), SEED)
                yield f"{game}, lean over mctx at {c.sims}", compare(lean, stock, 3)


def tree() -> Figures:
    """Our tree's bytes over the dense tree's. They are counted, not timed."""
    ours, dense = searching.tree_bytes(envs_jax.make("pgx:chess"), SearchConfig(sims=32))
    yield "pgx:chess", {"ratio": round(ours / dense, 4), "bytes": [ours, dense], "sims": 32}


def batches() -> Figures:
    """The time and the memory of a batch over those of one a tenth its size."""

    def growth(small: Case, large: Case) -> dict[str, Any]:
        figures = compare(small, large, 5)
        memory = round(figures["peak_bytes"][1] / figures["peak_bytes"][0], 2)
        times = {key: round(10 * figures[key], 2) for key in ("ratio", "low", "high")}
        return figures | times | {"memory_ratio": memory}

    for game in GAMES:
        stepped = [stepping.ours(envs_jax.make(game), size, SEED) for size in (40, 400, 4000)]
        yield f"{game} steps, 400 over 40", growth(*stepped[:2])
        yield f"{game} steps, 4,000 over 400", growth(*stepped[1:])
        options = {"selfplay.chunk": 1, "learner.replay": 1}
        played = [_workload(game, options, {"selfplay.games": n}).self_play() for n in (400, 4000)]
        yield f"{game} self-play, 4,000 over 400", growth(*played)


def start() -> Figures:
    """Seconds from launching `plyzero train` to the line that reports its first step."""
    for game in "tactics-6x6", "xiangqi", "yuxi-3x3":
        with tempfile.TemporaryDirectory() as folder:
            cold, *warm = (_first_progress(game, Path(folder), run) for run in "abcd")
        yield game, {"cold": cold, "warm": statistics.median(warm), "warm_runs": warm}


def _first_progress(game: str, folder: Path, run: str) -> float:
    command = [sys.executable, "-m", "plyzero", "train", game, "--out", str(folder / run)]
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / "cache")}
    began = time.monotonic()
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr or () if "step 1 " in line)
        seconds = time.monotonic() - began
        process.kill()
    return round(seconds, 1)


def _workload(game: str, *changes: dict[str, Any]) -> Workload:
    env = envs_jax.make(game)
    return Workload(Trainer(env, configure(preset(env.family), *changes)), SEED)


PARTS = {part.__name__: part for part in (steps, share, chess, depth, tree, batches, start)}


def main(parts: tuple[str, ...] = tuple(PARTS), /, out: Path = RESULTS) -> None:
    """Measures each part, and records its figures."""
    for part in parts:
        for name, figures in PARTS[part]():
            record(out, f"{part}: {name}", figures)


if __name__ == "__main__":
    runtime.prepare()
    tyro.cli(main)
