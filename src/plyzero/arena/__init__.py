"""Matches between agents."""

from plyzero.arena.games import PlayedGame
from plyzero.arena.matches import MatchError, match
from plyzero.arena.results import MatchResult

__all__ = ["MatchError", "MatchResult", "PlayedGame", "match"]
