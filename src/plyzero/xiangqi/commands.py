"""The `plyzero xiangqi` commands."""

import io
import json
import sys
from typing import Annotated, Any, Literal

from tyro.conf import Positional, arg

from envs_jax import InputError
from plyzero import xiangqi
from plyzero.cli.arguments import Agent, options_of

Files = Annotated[Positional[list[str]], arg(metavar="FILE...")]
Encoding = Annotated[str | None, arg(metavar="NAME")]


def perft(
    fen: Annotated[Positional[str], arg(metavar="FEN")],
    depth: Annotated[Positional[int], arg(metavar="DEPTH")],
) -> None:
    """Count the sequences of legal moves from a position.

    Args:
        fen: The position, in quotes, or `startpos`.
        depth: The number of plies.
    """
    print(xiangqi.perft(fen, depth))


def convert(
    files: Files,
    to: Literal["json", "iccs", "wxf", "chinese"] = "json",
    encoding: Encoding = None,
) -> int:
    """Print the games in record files as JSON lines or as PGN. Bad games go to standard error.

    Args:
        files: PGN, score sheets, XQF or DhtmlXQ, gzipped or not, folders of them, or match records.
        to: One JSON line a game, or PGN in UTF-8 with moves in this notation.
        encoding: The encoding of the files, such as gbk or big5. Detected by default.
    """
    from envs_jax.xiangqi.records import to_pgn  # Here, so that `--help` is quick.

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    status = 0

    def report(error: Exception) -> None:
        nonlocal status
        status = 1
        print(error, file=sys.stderr)

    for record in xiangqi.convert(*_some(files), on_error=report, encoding=encoding):
        if to == "json":
            game = {"fen": record.fen, "moves": record.moves, "result": record.result}
            print(json.dumps({**game, "tags": record.tags}, ensure_ascii=False))
        else:
            print(to_pgn(record, to), end="")
    return status


@options_of("plyzero.xiangqi:dataset", paths=None, encoding=Encoding, on_error=None)
def dataset(files: Files, **options: Any) -> None:
    """Turn records into a training set without duplicates. Bad games are reported and left out.

    Args:
        files: PGN, score sheets, XQF or DhtmlXQ, gzipped or not, or folders of them.
    """
    made = xiangqi.dataset(*_some(files), **options)
    print(
        "Read {read:,} games. Bad games or files left out: {bad:,}.\n"
        "Other files passed over: {passed_over:,}.\n"
        "Removed {copies:,} copies, {mirror_images:,} mirror images, {prefixes:,} prefixes and "
        "{empty:,} games without moves.\n"
        "{conflicting_results:,} games have no result because their copies disagree.".format(
            **made.about["records"]
        )
    )
    print(
        f"Wrote {options['out']}: {len(made.train):,} train, "
        f"{len(made.validation):,} validation and {len(made.test):,} test games."
    )


def engine(agent: Agent = "uct", seed: int = 0) -> None:
    """Play in a Xiangqi GUI: speak UCCI and UCI on standard input and output.

    Args:
        agent: The player, such as uct:sims=2000 or runs/a:sims=256. It searches less when the
            clock is short.
        seed: Seeds the agent's random choices.
    """
    xiangqi.engine(agent, seed=seed)


def _some(files: list[str]) -> list[str]:
    if not files:
        raise InputError("name at least one record file or folder")
    return files


COMMANDS = {"perft": perft, "convert": convert, "dataset": dataset, "engine": engine}
