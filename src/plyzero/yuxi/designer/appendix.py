"""The long tables of a balance report, each folded away under its title."""

from collections.abc import Iterable, Iterator, Sequence

from plyzero.arena.statistics import Estimate
from plyzero.common.markup import Markup, tag
from plyzero.yuxi.designer import heat_map
from plyzero.yuxi.designer.seats import HOLDERS
from plyzero.yuxi.designer.tables import Row

#: The class of a figure that is shown to be above even, below it, or neither.
SHADES = {1: "above", -1: "below", 0: "open"}
_SHARE, _POINTS, _LEAD = ".1f%", "+.1f%", "+.1f"
_LUCK = " Each figure is judged alone here, so luck colours one in twenty."


def folded(board: str, tables: dict[str, list[Row]]) -> Iterator[Markup]:
    """One board's tables."""
    decks, cards = tables["decks"], tables["cards"]
    parts = {"What the change did": _changes(tables["changes"])} if "changes" in tables else {}
    parts |= {
        "Each die rule": _seats(tables["seats"]),
        f"All {len(decks)} decks": _decks(decks),
        "Deck against deck": _matchups(decks, tables["matchups"]),
        f"All {len(cards)} cards": _cards(cards),
    }
    for title, content in parts.items():
        yield tag("details", tag("summary", f"{title} on {board}"), *content)


def _seats(rows: list[Row]) -> Iterator[Markup]:
    yield _table(
        ["The die goes to", "First player's score", "Lead in points, before the die", "Games"],
        (
            [
                tag("td", HOLDERS[row["die"]], " (in force)" * row["in_force"]),
                _estimate_cell(row["first_player_score"], _SHARE, 0.5),
                _estimate_cell(row["first_player_lead"], _LEAD, 0),
                tag("td", f"{row['games']:,}"),
            ]
            for row in rows
        ),
    )


def _decks(rows: list[Row]) -> Iterator[Markup]:
    yield tag("p", f"Each deck played {rows[0]['games']:,} games.", _LUCK)
    yield _table(
        ["Deck", "Score against the others"],
        ([tag("td", row["deck"]), _estimate_cell(row["score"], _SHARE, 0.5)] for row in rows),
    )


def _matchups(decks: list[Row], matchups: list[Row]) -> Iterator[Markup]:
    yield tag(
        "p",
        f"The score of the row against the column, over {matchups[0]['games']:,} games, with the "
        "best deck first. Blue wins and red loses. Point at a cell for its figures.",
        _LUCK,
    )
    picture = heat_map.draw([row["deck"] for row in decks], matchups)
    yield tag("div", Markup(picture), class_="wide")


def _cards(rows: list[Row]) -> Iterator[Markup]:
    yield tag(
        "p",
        f"Each card took the place of one in the opening hand, on the same {rows[0]['games']:,} "
        "deals from random decks. Its effect is how much better those games went than with the "
        "average card there, in percentage points. A card that needs its own deck's partners is "
        "worth more at home.",
        _LUCK,
    )
    yield _table(
        ["Card", "Decks", "Played", "Effect on the score", "On the lead in points"],
        (
            [
                tag("td", row["card"], Markup("<br>"), tag("small", row["text"]), class_="text"),
                tag("td", row["decks"]),
                _estimate_cell(row["play_rate"], ".0f%"),
                _estimate_cell(row["effect_on_score"], _POINTS, 0),
                _estimate_cell(row["effect_on_lead"], _LEAD, 0),
            ]
            for row in rows
        ),
    )


def _changes(rows: list[Row]) -> Iterator[Markup]:
    yield tag(
        "p",
        "Both files played the same deals. A die rule shows the first player's score, a deck its "
        "own, and a card its effect. Decks whose change is not settled are left to changes.csv. "
        "The flag of a card near its limit can come and go by chance.",
        _LUCK,
    )
    shown = [row for row in rows if row["what"] != "deck" or row["change"].excludes(0)]
    yield _table(
        ["What", "Name", "Before", "After", "Change"],
        (
            [
                tag("td", row["what"]),
                tag("td", row["name"]),
                *(
                    _estimate_cell(row.get(when), _POINTS if "card" in row["what"] else _SHARE)
                    for when in ("before", "after")
                ),
                _estimate_cell(row.get("change"), _POINTS, 0),
            ]
            for row in shown
        ),
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[Markup]]) -> Markup:
    lines = [[tag("th", name) for name in header], *rows]
    return tag("div", tag("table", *(tag("tr", *cells) for cells in lines)), class_="wide")


def _estimate_cell(estimate: Estimate | None, form: str, even: float | None = None) -> Markup:
    """A form that ends in `%` shows shares, and `even` is the value that says nothing."""
    if estimate is None:
        return tag("td")
    unit = "%" * form.endswith("%")
    mean, low, high = (format(x * (100 if unit else 1), form.rstrip("%")) for x in estimate)
    shade = "" if even is None else SHADES[(estimate.low > even) - (estimate.high < even)]
    interval = tag("small", f"({low} to {high})")
    return tag("td", f"{mean}{unit} ", interval, class_=f"figure {shade}".strip())
