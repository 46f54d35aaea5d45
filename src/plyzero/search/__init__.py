"""Batched search: trees over mctx, and rollouts."""

from plyzero.search.options import SearchConfig
from plyzero.search.result import SearchResult
from plyzero.search.selection import Gumbel, Puct, Root, Selection
from plyzero.search.suitability import can_look_ahead, suits_tree_search

__all__ = [
    "Gumbel",
    "Puct",
    "Root",
    "SearchConfig",
    "SearchResult",
    "Selection",
    "can_look_ahead",
    "suits_tree_search",
]
