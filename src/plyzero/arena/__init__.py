"""Matches between agents."""

from plyzero.arena.games import PlayedGame
from plyzero.arena.matches import MatchError, MatchResult, match

__all__ = ["MatchError", "MatchResult", "PlayedGame", "match"]
