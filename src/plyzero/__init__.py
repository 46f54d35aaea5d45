"""AlphaZero in JAX."""

from plyzero.arena import match

__all__ = ["match"]
