"""Trains from nothing with a preset, and measures the agent on held-out starts.

`python -m experiments.self_play.run tactics-6x6 --minutes 30 --opponents random greedy`
"""

import resource
import time
from pathlib import Path

import tyro

import plyzero
from experiments.recording import record
from plyzero import runtime


def main(
    game: str,
    /,
    minutes: float,
    map: Path | None = None,
    opponents: tuple[str, ...] = ("random", "greedy"),
    sims: int = 16,
    games: int = 400,
    seed: int = 0,
    match_seed: int = 1,
    out: Path | None = None,
    note: str = "",
) -> None:
    """Does what `plyzero train GAME --minutes N` and `plyzero match` do, and records the result."""
    began = time.monotonic()
    run = plyzero.train(game, map=map, minutes=minutes, seed=seed, out=out)
    usage, last = resource.getrusage(resource.RUSAGE_SELF), run.metrics()[-1]
    figures = {name: last[name] for name in ("step", "games", "positions", "evaluations")} | {
        "seconds": round(time.monotonic() - began),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime),
        "peak_mib": usage.ru_maxrss // 1024,
        "seed": seed,
        "match_seed": match_seed,
        "sims": sims,
        "note": note,
    }
    for opponent in opponents:
        result = plyzero.match(
            game, f"{run}:sims={sims}", opponent, map=map, games=games, seed=match_seed
        )
        figures[opponent] = result.to_dict()
    name = f"{map.stem if map else game}, {minutes:g} minutes"
    record(Path(__file__).with_name("results.json"), name, figures)


if __name__ == "__main__":
    runtime.prepare()
    tyro.cli(main)
