"""`plyzero train`."""

from typing import Annotated, Any

from tyro.conf import Positional, arg

import plyzero
from envs_jax import InputError
from plyzero.cli.arguments import File, Folder, Pairs, Whole, options_of
from plyzero.common.options import parse_pairs

Part = Annotated[str | None, arg(metavar="NAME|file.py:Class")]


@options_of(
    "plyzero:train",
    algorithm=Part,
    network=Part,
    out=Folder,
    resume=Folder,
    init_from=Annotated[str | None, arg(metavar="AGENT")],
    **dict.fromkeys(["losses", "optimizer", "selection", "on_metrics"]),
)
def command(
    game: Annotated[Positional[str | None], arg(metavar="GAME")] = None,
    env: Pairs = (),
    config: File = None,
    set: Pairs = (),
    coordinator: Annotated[str | None, arg(metavar="HOST:PORT")] = None,
    processes: Whole = None,
    process: Whole = None,
    **options: Any,
) -> None:
    """Trains an agent by self-play or from recorded games. Ctrl-C saves a checkpoint.

    Args:
      game: A name such as tactics-6x6, xiangqi or yuxi-3x3 (leave it out for the list), pgx:ID,
        module:Class or file.py:Class.
      env: An option of the game. May be repeated.
      algorithm: alphazero, mirror_descent, imitation, or your own. The default suits the game.
      network: resnet, mlp, or your own Flax module. The default suits the game.
      config: A TOML file of changes to the preset, or with --resume to the run's options.
      set: One change, such as search.sims=32. May be repeated.
      coordinator: To train on several hosts, the address of process 0; or auto, under Slurm or on
        a TPU pod.
      processes: With an address, how many processes there are.
      process: With an address, this one's number, from 0.
    """
    if coordinator is not None:
        plyzero.connect(coordinator, processes, process)
    elif (processes, process) != (None, None):
        raise InputError("--processes and --process go with --coordinator")
    changes = [change for change in (config, parse_pairs(set)) if change]
    result = plyzero.train(game, env=parse_pairs(env) or None, config=changes or None, **options)
    print(result if options["dry_run"] else f"Saved in {result}")
