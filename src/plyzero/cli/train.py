"""`plyzero train`."""

from typing import Annotated, Any

import tyro

import plyzero
from envs_jax import InputError
from plyzero.cli.arguments import File, Folder, Pairs, Whole
from plyzero.common.options import parse_pairs

Part = Annotated[str | None, tyro.conf.arg(metavar="NAME|file.py:Class")]


def command(
    game: Annotated[tyro.conf.Positional[str | None], tyro.conf.arg(metavar="GAME")] = None,
    map: File = None,
    env: Pairs = (),
    algorithm: Part = None,
    network: Part = None,
    config: File = None,
    set: Pairs = (),
    minutes: Annotated[float | None, tyro.conf.arg(metavar="N")] = None,
    steps: Whole = None,
    seed: Whole = None,
    out: Folder = None,
    init_from: Annotated[str | None, tyro.conf.arg(metavar="AGENT")] = None,
    dataset: File = None,
    resume: Folder = None,
    dry_run: bool = False,
    tensorboard: bool = False,
    coordinator: Annotated[str | None, tyro.conf.arg(metavar="HOST:PORT")] = None,
    processes: Whole = None,
    process: Whole = None,
) -> None:
    """Trains an agent by self-play or from recorded games. Ctrl-C saves a checkpoint.

    Args:
      game: A name such as tactics-6x6, xiangqi or yuxi-3x3 (leave it out for the list), or
        pgx:ID, module:Class or file.py:Class.
      map: A .tbsmap file, for the game `tactics`.
      env: An option of the game. May be repeated.
      algorithm: alphazero, mirror_descent, imitation, or your own. The default suits the game.
      network: resnet, mlp, or your own Flax module. The default suits the game.
      config: A TOML file of changes to the preset, or with --resume to the run's options.
      set: One change, such as search.sims=32. May be repeated.
      minutes: How long to train. With neither this nor --steps, 10.
      steps: How many steps to train.
      seed: Fixes the run. Without it, 0.
      out: A new folder for the run. Without it, one under runs/.
      init_from: A run folder, an agent file or `pretrained`, whose weights to start from.
      dataset: A file of recorded games to learn from, in place of self-play.
      resume: A run folder to go on with, for --minutes or --steps more.
      dry_run: Check the game, compile, and print the memory and speed to expect.
      tensorboard: Copy the log to the run's tensorboard folder.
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
    options: dict[str, Any] = {
        "map": map,
        "env": parse_pairs(env) or None,
        "algorithm": algorithm,
        "network": network,
        "config": changes or None,
        "minutes": minutes,
        "steps": steps,
        "seed": seed,
        "out": out,
        "init_from": init_from,
        "dataset": dataset,
        "resume": resume,
        "tensorboard": tensorboard,
    }
    if dry_run:
        print(plyzero.train(game, dry_run=True, **options))
    else:
        print(f"Saved in {plyzero.train(game, **options)}")
