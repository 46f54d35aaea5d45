"""One hand of four-player Riichi Mahjong, by the rules of mahjax. It needs the extra `mahjong`."""

from envs_jax.extras import needs_extra

__all__ = ["Mahjong"]


def __getattr__(name: str) -> type:
    """Imports mahjax only when the game is wanted, since that starts JAX and fills large tables."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra("mahjong", "the game mahjong"):
        from envs_jax.mahjong.env import Mahjong
    return Mahjong
