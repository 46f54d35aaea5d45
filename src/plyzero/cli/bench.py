"""`plyzero bench`."""

import json as json_module
import sys
from typing import Annotated, Any

from tyro.conf import Positional, arg

import plyzero
from plyzero.cli.arguments import File, Folder, Pairs, options_of
from plyzero.common.options import parse_pairs, parse_value
from plyzero.store.runs import fresh_path


@options_of(
    "plyzero:bench",
    games=Annotated[Positional[tuple[str, ...]], arg(metavar="[GAME ...]")],
    measures=Annotated[tuple[str, ...], arg(metavar="NAME ...")],
    peers=None,
)
def command(
    batches: Annotated[tuple[str, ...], arg(metavar="N ...")] = (),
    config: File = None,
    set: Pairs = (),
    no_peers: bool = False,
    out: Folder = None,
    json: bool = False,
    **options: Any,
) -> None:
    """Measures speed, compile time and memory, by batch size. Run it on a quiet machine.

    Args:
      games: Games, before any option.
      config: A TOML file of changes to the presets, which set the network and the search.
      set: One change to the presets, such as network.blocks=4.
      no_peers: Leave out Pgx and OpenSpiel, which are timed at their best if they are installed.
      out: A new folder for bench.json and bench.png. Without it, one under runs/.
      json: Print JSON in place of the table.
    """
    folder = fresh_path(out, "bench", advice="choose a new folder")
    sizes, changes = [parse_value(size) for size in batches], [config or {}, parse_pairs(set)]
    result = plyzero.bench(
        batches=sizes, config=changes, peers=not no_peers, progress=True, **options
    )
    text = json_module.dumps(result.to_dict(), indent=1)
    print(text if json else result)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "bench.json").write_text(f"{text}\n", encoding="utf-8")
    result.plot().savefig(folder / "bench.png", dpi=90)
    print(f"Saved bench.json and bench.png in {folder}", file=sys.stderr)
