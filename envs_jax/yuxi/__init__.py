"""Yuxi, a card game with hidden hands. The rules are a reconstruction, and the cards our own."""

from envs_jax.yuxi.env import Yuxi

__all__ = ["Yuxi"]
