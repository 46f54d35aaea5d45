"""`plyzero play`."""

import os
import signal
from pathlib import Path
from typing import Annotated

import tyro

import plyzero
from plyzero.cli.arguments import File


def command(
    agents: Annotated[
        tyro.conf.Positional[tuple[str, ...]], tyro.conf.arg(metavar="AGENT...")
    ] = (),
    map: Annotated[tyro.conf.UseAppendAction[tuple[Path, ...]], tyro.conf.arg(metavar="PATH")] = (),
    cards: File = None,
    decks: File = None,
    database: Annotated[Path, tyro.conf.arg(metavar="FILE")] = Path("plyzero-games.sqlite"),
    host: str = "127.0.0.1",
    port: int = 8000,
) -> None:
    """Serves a page on which people play the agents. Ctrl-C stops it, and loses no move.

    Args:
      agents: Opponents to offer beside the shipped ones, such as runs/a or pretrained:sims=256.
      map: A tactics map to offer, or a folder of them. May be repeated.
      cards: A Yuxi card file, in place of the shipped one.
      decks: A Yuxi deck file, likewise.
      database: The SQLite file that keeps the games.
      host: The address to listen on. With 0.0.0.0 anyone who can reach this machine may play.
      port: The port. With 0 the system picks one.
    """
    try:
        plyzero.play(
            *agents, maps=map, cards=cards, decks=decks, database=database, host=host, port=port
        )
    except KeyboardInterrupt:
        os._exit(128 + signal.SIGINT)  # A usual exit would wait for agents that are compiling.
