"""The picture of every deck against every other."""

import html
from collections.abc import Sequence

from matplotlib import colormaps, colors

from envs_jax import svg
from plyzero.yuxi.designer.tables import Row

_CELL, _MARGIN, _GREY = 14, 150, "#e2e2e2"
_LONGEST_LABEL = 24


def draw(decks: Sequence[str], matchups: Sequence[Row]) -> str:
    """Rows and columns follow `decks`. A cell is grey unless its interval is clear of a half."""
    place = {name: _MARGIN + _CELL * number for number, name in enumerate(decks)}
    parts = []
    for name, at in place.items():
        label = name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 1]}…"
        parts += [
            svg.text(label, _MARGIN - 4, at + 10, 10, text_anchor="end"),
            svg.text(label, 4 - _MARGIN, at + 10, 10, text_anchor="start", transform="rotate(-90)"),
        ]
    for row in matchups:
        score = row["score"]
        words = "{} against {}: {:.0%} ({:.0%} to {:.0%})".format(
            row["deck"], row["opponent"], *score
        )
        parts.append(
            svg.element(
                "rect",
                svg.element("title", html.escape(words)),
                x=place[row["opponent"]],
                y=place[row["deck"]],
                width=_CELL - 1,
                height=_CELL - 1,
                fill=colors.to_hex(colormaps["RdBu"](score.mean)) if score.excludes(0.5) else _GREY,
            )
        )
    side = _MARGIN + _CELL * len(decks)
    return svg.document(side, side, parts)
