"""Fills the manual's tables from the files of results.

A page marks each table with `<!-- table: NAME -->` and `<!-- end -->`. The function of that name in
one of this package's modules yields its header, and then its rows.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from experiments.reporting import table
from experiments.tables import any_game, learning, mahjong, search, speed, strength
from experiments.tables.cells import ROOT, Read, read

PAGES = ROOT / "docs/results.md", ROOT / "docs/learning.md", ROOT / "README.md"
_MODULES = any_game, learning, mahjong, search, strength, speed


def fill(page: str, read: Read = read) -> str:
    """The page, with each marked table written anew."""

    def written(marked: re.Match[str]) -> str:
        module = next(m for m in _MODULES if hasattr(m, marked[1]))
        header, *rows = getattr(module, marked[1])(read)
        body = table(header, rows) if rows else "This has not been measured."
        return f"<!-- table: {marked[1]} -->\n\n{body}\n\n<!-- end -->"

    return re.sub(r"<!-- table: (\w+) -->.*?<!-- end -->", written, page, flags=re.DOTALL)


def update(pages: Iterable[Path] = PAGES, read: Read = read) -> None:
    """Rewrites the pages in place."""
    for page in pages:
        page.write_text(fill(page.read_text("utf-8"), read), "utf-8")
