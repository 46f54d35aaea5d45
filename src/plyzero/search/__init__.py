"""Batched search: trees over mctx."""

from plyzero.search.options import SearchConfig
from plyzero.search.result import SearchResult
from plyzero.search.selection import Gumbel, Puct, Root, Selection

__all__ = ["Gumbel", "Puct", "Root", "SearchConfig", "SearchResult", "Selection"]
