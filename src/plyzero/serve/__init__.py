"""Playing the agents in a browser."""

from collections.abc import Mapping, Sequence
from typing import Any

from envs_jax import Env
from envs_jax.extras import needs_extra
from envs_jax.inputs import PathLike

__all__ = ["play"]


def play(
    *agents: PathLike,
    game: str | Env | None = None,
    env: Mapping[str, Any] | None = None,
    maps: Sequence[PathLike] = (),
    cards: PathLike | None = None,
    decks: PathLike | None = None,
    database: PathLike = "plyzero-games.sqlite",
    host: str = "127.0.0.1",
    port: int = 8000,
) -> None:
    """Serves a page on which people play the agents, until Ctrl-C.

    Args:
      *agents: Opponents to offer beside the shipped ones, such as `runs/a` or `runs/a:sims=128`.
      game: The one game to serve, such as `pgx:othello` or `file.py:Class`. By default the page
        offers tactics, Xiangqi and Yuxi.
      env: Options of that game, in place of a run's.
      maps: Tactics maps to offer beside the generated ones, as files or folders of them.
      cards: A Yuxi card file, in place of the shipped one.
      decks: A Yuxi deck file, likewise.
      database: The SQLite file that keeps the games. It is made if it is missing.
      host: The address to listen on. With 0.0.0.0 anyone who can reach this machine may play.
      port: The port. With 0 the system picks one.
    """
    with needs_extra("play", "playing in a browser"):
        from plyzero.serve.server import serve
    from plyzero.serve.catalog import Catalog

    serve(
        Catalog(agents, game, env, maps=tuple(maps), cards=cards, decks=decks), database, host, port
    )
