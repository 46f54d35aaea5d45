"""`plyzero bench`."""

import json as json_module
import sys
from pathlib import Path
from typing import Annotated

import tyro

import plyzero
from plyzero.cli.arguments import File, Folder, Pairs
from plyzero.common.options import parse_pairs, parse_value


def command(
    games: Annotated[
        tyro.conf.Positional[tuple[str, ...]], tyro.conf.arg(metavar="[GAME ...]")
    ] = (),
    measures: Annotated[tuple[str, ...], tyro.conf.arg(metavar="NAME ...")] = (),
    batches: Annotated[tuple[str, ...], tyro.conf.arg(metavar="N ...")] = (),
    config: File = None,
    set: Pairs = (),
    plain: bool = False,
    no_peers: bool = False,
    rounds: int = 5,
    seed: int = 0,
    out: Folder = None,
    json: bool = False,
) -> None:
    """Measures speed, compile time and memory, by batch size. Run it on a quiet machine.

    Args:
      games: Games, before any option. Without any, tactics-8x8, xiangqi and yuxi-4x4.
      measures: Any of steps, search, selfplay and learner. Without it, all.
      batches: Batch sizes, separated by spaces. Without it, sizes that suit the hardware.
      config: A TOML file of changes to the presets, which set the network and the search.
      set: One change to the presets, such as network.blocks=4. May be repeated.
      plain: Also time the plain recipe: a stock mctx policy over the dense action space.
      no_peers: Leave out Pgx and OpenSpiel, which are timed at their best if they are installed.
      rounds: How many times each case is timed, at least 2.
      seed: Fixes the positions and the weights.
      out: A new folder for bench.json and bench.png. Without it, one under runs/.
      json: Print JSON in place of the table.
    """
    from plyzero.store.runs import fresh_path

    folder = fresh_path(out, "bench", advice="choose a new folder")
    chosen = {name: value for name, value in (("games", games), ("measures", measures)) if value}
    result = plyzero.bench(
        **chosen,
        batches=[parse_value(size) for size in batches],
        config=[change for change in (config, parse_pairs(set)) if change],
        plain=plain,
        peers=not no_peers,
        rounds=rounds,
        seed=seed,
        progress=True,
    )
    text = json_module.dumps(result.to_dict(), indent=1)
    print(text if json else result)
    folder.mkdir(parents=True, exist_ok=True)
    Path(folder, "bench.json").write_text(f"{text}\n", encoding="utf-8")
    result.plot().savefig(folder / "bench.png", dpi=90)
    print(f"Saved bench.json and bench.png in {folder}", file=sys.stderr)
