"""Playing the agents in a browser."""

from collections.abc import Sequence

from envs_jax.extras import needs_extra
from envs_jax.inputs import PathLike

__all__ = ["play"]


def play(
    *agents: PathLike,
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

    serve(Catalog(agents, maps=maps, cards=cards, decks=decks), database, host, port)
