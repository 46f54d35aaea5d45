"""Trains from nothing with a preset, and measures the agent on held-out starts.

`python -m experiments.self_play.run tactics-6x6 --minutes 30 --opponents random greedy`
"""

import json
import resource
import time
from pathlib import Path

import plyzero
from experiments.editions import as_published
from experiments.recording import record
from experiments.study import command

RESULTS = Path(__file__).with_name("results.json")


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
    trained: Path | None = None,
) -> None:
    """Does what `plyzero train GAME --minutes N` and `plyzero match` do, and records the result.

    With `--trained`, it plays new matches with the run that is already on record.
    """
    name = f"{map.stem if map else game}, {minutes:g} minutes"
    if trained is None:
        began = time.monotonic()
        run = plyzero.train(
            game, map=map, env=as_published(game), minutes=minutes, seed=seed, out=out
        )
        usage, last = resource.getrusage(resource.RUSAGE_SELF), run.metrics()[-1]
        results = {key: last[key] for key in ("step", "games", "positions", "evaluations")} | {
            "seconds": round(time.monotonic() - began),
            "cpu_seconds": round(usage.ru_utime + usage.ru_stime),
            "peak_mib": usage.ru_maxrss // 1024,
            "seed": seed,
        }
    else:
        run, results = plyzero.Run(trained), json.loads(RESULTS.read_text())[name]
    results |= {"match_seed": match_seed, "sims": sims}
    for opponent in opponents:
        result = plyzero.match(
            game,
            f"{run}:sims={sims}",
            opponent,
            map=map,
            env=as_published(game),
            games=games,
            seed=match_seed,
        )
        results[opponent] = result.to_dict()
    record(RESULTS, name, results)


if __name__ == "__main__":
    command(main)
