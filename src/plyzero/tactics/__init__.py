"""The kit of the tactics game."""

from plyzero.tactics.scoring import MapResult, MapValue, ProblemsResult
from plyzero.tactics.tools import problems, solve

__all__ = ["MapResult", "MapValue", "ProblemsResult", "problems", "solve"]
