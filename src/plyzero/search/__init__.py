"""Batched tree search through mctx."""

from plyzero.search.core import SearchConfig, SearchResult
from plyzero.search.selection import Gumbel, Puct, Root, Selection

__all__ = ["Gumbel", "Puct", "Root", "SearchConfig", "SearchResult", "Selection"]
