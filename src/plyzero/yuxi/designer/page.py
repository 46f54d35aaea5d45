"""The balance report as one HTML page, with no script and nothing to fetch."""

import html
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from plyzero.arena.statistics import Estimate
from plyzero.yuxi.designer import flags, heat_map
from plyzero.yuxi.designer.seats import HOLDERS, Verdict
from plyzero.yuxi.designer.tables import Findings, Row

_SHARE, _POINTS, _LEAD = ".1f%", "+.1f%", "+.1f"


class _Markup(str):
    """Text that is already HTML. Any other text is escaped."""


def _tag(name: str, *children: object, **attributes: str) -> _Markup:
    pairs = "".join(f' {key.rstrip("_")}="{html.escape(v)}"' for key, v in attributes.items())
    inside = "".join(c if isinstance(c, _Markup) else html.escape(str(c)) for c in children)
    return _Markup(f"<{name}{pairs}>{inside}</{name}>")


def render(boards: Sequence[tuple[Findings, dict[str, list[Row]]]], notes: Iterable[str]) -> str:
    """Each board comes with its tables. `notes` say what was played."""
    names = [found.survey.env.board.name for found, _ in boards]
    style = Path(__file__).with_name("page.css").read_text("utf-8")
    head = _tag(
        "head",
        _Markup('<meta charset="utf-8"><meta name="viewport" content="width=device-width">'),
        _tag("title", "Yuxi balance"),
        _tag("style", _Markup(style)),
    )
    body = _tag(
        "body",
        _tag("h1", "Yuxi balance"),
        _tag("ul", *(_tag("li", note) for note in notes)),
        _tag(
            "p",
            "A score is the share of games won, a draw being half. Brackets hold 95% intervals. "
            "A figure is grey if its interval allows an even result, so the games did not settle "
            "it; blue is above that and orange below. Chance alone colours one figure in twenty. "
            "Flags allow for that. Differences of shares are in percentage points.",
        ),
        _tag("nav", *(_tag("a", f"Board {name}", href=f"#board-{name}") for name in names)),
        *(part for found, tables in boards for part in _board(found, tables)),
    )
    return f"<!doctype html>\n{_tag('html', head, body, lang='en')}\n"


def _board(found: Findings, tables: dict[str, list[Row]]) -> Iterator[_Markup]:
    name = found.survey.env.board.name
    yield _tag("h2", f"Board {name}", id=f"board-{name}")
    yield from _seats(found.survey.verdict(), tables["seats"])
    if "changes" in tables:
        yield from _changes(tables["changes"])
    yield from _flags(found, tables["flags"])
    yield from _decks(tables["decks"], tables["matchups"])
    yield from _cards(tables["cards"])


def _seats(verdict: Verdict, rows: list[Row]) -> Iterator[_Markup]:
    yield _tag("h3", "The first player's advantage")
    yield _tag("p", verdict.finding)
    advice = _tag("b", verdict.advice) if verdict.recommended else verdict.advice
    yield _tag("p", advice, f" {verdict.remark}")
    yield _table(
        ["The die goes to", "First player's score", "Lead in points, before the die", "Games"],
        (
            [
                _tag("td", HOLDERS[row["die"]], " (in force)" * row["in_force"]),
                _estimate_cell(row["first_player_score"], _SHARE, 0.5),
                _estimate_cell(row["first_player_lead"], _LEAD, 0),
                _tag("td", f"{row['games']:,}"),
            ]
            for row in rows
        ),
    )


def _flags(found: Findings, rows: list[Row]) -> Iterator[_Markup]:
    yield _tag("h3", f"Flags: {len(rows) or 'none raised'}")
    yield _tag(
        "p",
        "Each suspect played new deals, and is flagged only if those bore it out. The chance that "
        f"any flag on this board is false is about {flags.RISK:.0%} at most. Except for dominance, "
        "a card is judged in its own decks, so the fault may be theirs. Open a flag for a "
        "snapshot and the moves from it. Player 0 has the card. A card without a flag is not "
        "shown to be sound: the fewer the games, the more faults go unflagged.",
        f" {found.left_out} lesser suspects got no second look." if found.left_out else "",
    )
    for flag, row in zip(found.flags, rows, strict=True):
        figure = "{:.1%} ({:.1%} to {:.1%})".format(*flag.estimate)
        title = _tag("b", f"{flag.card}, {flag.kind}" if flag.card else flag.kind)
        yield _tag(
            "details",
            _tag("summary", title, f": {flag.finding.format(figure)}."),
            _tag("p", f"From {flag.games:,} games. Load ", _tag("code", row["snapshot"]), ":"),
            _tag("pre", flag.snapshot),
            _tag("p", "Then play ", _tag("code", ", ".join(flag.moves)), "."),
            _Markup(flag.picture),
        )


def _decks(rows: list[Row], matchups: list[Row]) -> Iterator[_Markup]:
    yield _tag("h3", "Decks")
    yield _tag(
        "p",
        f"The score of the row against the column, over {matchups[0]['games']:,} games, with the "
        "strongest deck first. Blue wins and red loses. Point at a cell for its figures.",
    )
    yield _Markup(heat_map.draw([row["deck"] for row in rows], matchups))
    scores = _table(
        ["Deck", f"Score against the others, in {rows[0]['games']:,} games"],
        ([_tag("td", row["deck"]), _estimate_cell(row["score"], _SHARE, 0.5)] for row in rows),
    )
    yield _tag("details", _tag("summary", "Each deck's score"), scores, open="")


def _cards(rows: list[Row]) -> Iterator[_Markup]:
    yield _tag("h3", "Cards")
    yield _tag(
        "p",
        f"Each card took the place of one in the opening hand, on the same {rows[0]['games']:,} "
        "deals from random decks. Its effect is how much better those games went than with the "
        "average card there. A card that needs its own deck's partners is worth more at home.",
    )
    cards = _table(
        ["Card", "Decks", "Played", "Effect on the score", "On the lead in points"],
        (
            [
                _tag("td", row["card"], _Markup("<br>"), _tag("small", row["text"])),
                _tag("td", row["decks"]),
                _estimate_cell(row["play_rate"], ".0f%"),
                _estimate_cell(row["effect_on_score"], _POINTS, 0),
                _estimate_cell(row["effect_on_lead"], _LEAD, 0),
            ]
            for row in rows
        ),
    )
    yield _tag("details", _tag("summary", "Each card, the strongest first"), cards, open="")


def _changes(rows: list[Row]) -> Iterator[_Markup]:
    yield _tag("h3", "What the change did")
    yield _tag(
        "p",
        "Both files played the same deals. A die rule shows the first player's score, a deck its "
        "own, and a card its effect. Decks whose change is not settled are left to changes.csv. "
        "The flag of a card near its limit can come and go by chance.",
    )
    shown = [row for row in rows if row["what"] != "deck" or row["change"].excludes(0)]
    yield _table(
        ["What", "Name", "Before", "After", "Change"],
        (
            [
                _tag("td", row["what"]),
                _tag("td", row["name"]),
                *(
                    _estimate_cell(row.get(when), _POINTS if "card" in row["what"] else _SHARE)
                    for when in ("before", "after")
                ),
                _estimate_cell(row.get("change"), _POINTS, 0),
            ]
            for row in shown
        ),
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[_Markup]]) -> _Markup:
    lines = [[_tag("th", name) for name in header], *rows]
    return _tag("div", _tag("table", *(_tag("tr", *cells) for cells in lines)), class_="wide")


def _estimate_cell(estimate: Estimate | None, form: str, even: float | None = None) -> _Markup:
    """A form that ends in `%` shows shares, and `even` is the value that says nothing."""
    if estimate is None:
        return _tag("td")
    unit = "%" * form.endswith("%")
    mean, low, high = (format(x * (100 if unit else 1), form.rstrip("%")) for x in estimate)
    shade = ""
    if even is not None:
        shade = (
            ("above" if estimate.mean > even else "below") if estimate.excludes(even) else "open"
        )
    interval = _tag("small", f"({low} to {high})")
    return _tag("td", f"{mean}{unit} ", interval, class_=f"figure {shade}".strip())
