"""Whether the shipped cards are rid of the first edition's faults.

`python -m experiments.yuxi_decks.mended retest 4x4` plays again each card that was flagged on a
board, and `python -m experiments.yuxi_decks.mended report 3x3` looks for faults in all of them.
The cards were mended with seed 100.
"""

import tempfile
from pathlib import Path

import tyro

import plyzero
from envs_jax.yuxi import Yuxi
from experiments.netease import PAPER
from experiments.netease.balance import look_again, summary
from experiments.recording import record

RESULTS = Path(__file__).with_name("mended.json")


def retest(board: str, /, games: int = 600, seed: int = 3, out: Path = RESULTS) -> None:
    """Gives each of the first edition's flags new games, with the shipped cards."""
    first = PAPER.read()["balance"][board]
    found = look_again(Yuxi(board), first["flags"], first["usual_winning_points"], games, seed)
    record(out, f"{board}, retest", found)


def report(board: str, /, scale: float = 1, seed: int = 4, out: Path = RESULTS) -> None:
    """Keeps the seats and the flags of `plyzero yuxi balance`."""
    with tempfile.TemporaryDirectory() as folder:
        found = summary(Path(folder, board), board, scale, None, seed)
    kept = {name: found[name] for name in ("seed", "seats", "flags")}
    ends = {name: [found[name][0], found[name][-1]] for name in ("decks", "cards")}
    record(out, f"{board}, report", {"scale": scale} | kept | ends)


if __name__ == "__main__":
    plyzero.prepare()
    tyro.extras.subcommand_cli_from_dict({"retest": retest, "report": report})
