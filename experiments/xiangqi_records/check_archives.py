"""Reads the Chinese Chess Practical Dataset's master games and compares them with a list.

Usage: python experiments/xiangqi_records/check_archives.py FOLDER

The folder holds the archives, `*.pgn.gz`, and `ccpd_distinct_iccs.tsv.gz`, whose last column is
each distinct game in ICCS according to a separate reader.
"""

import gzip
import json
import resource
import time
from pathlib import Path
from typing import Any

import tyro

from envs_jax.xiangqi import records
from envs_jax.xiangqi.records.duplicates import distinct_games


def check(folder: tyro.conf.Positional[Path]) -> dict[str, Any]:
    """Returns the counts, and the time and memory that the whole process has used."""
    errors: list[Exception] = []
    games = list(records.read(*sorted(folder.glob("*.pgn.gz")), on_error=errors.append))
    found = {" ".join(game.moves) for game in games}
    with gzip.open(folder / "ccpd_distinct_iccs.tsv.gz", "rt") as table:
        expected = {row.rstrip("\n").split("\t")[-1] for row in list(table)[1:]}
    kept, removed = distinct_games(games)
    return {
        "records": len(games) + len(errors),
        "plies": sum(len(game.moves) for game in games),
        "distinct": len(found),
        "missing": len(expected - found),
        "unexpected": len(found - expected),
        "errors": [str(error).removeprefix(f"{folder}/") for error in errors],
        "dataset": {"games": len(kept), "plies": sum(len(game.moves) for game in kept), **removed},
        "cpu_seconds": round(time.process_time(), 1),
        "peak_memory_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


if __name__ == "__main__":
    print(json.dumps(tyro.cli(check), indent=2, ensure_ascii=False))
