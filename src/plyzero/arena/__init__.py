"""Matches between agents."""

from plyzero.arena.games import Game
from plyzero.arena.matches import MatchError, MatchResult, match

__all__ = ["Game", "MatchError", "MatchResult", "match"]
