"""The balance report as one HTML page, with no script and nothing to fetch.

It gives the answers, then their evidence, and last the long tables, folded away.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from envs_jax.yuxi import text
from plyzero.arena.statistics import Estimate
from plyzero.common.markup import Markup, tag
from plyzero.yuxi.designer import answers, appendix, flags
from plyzero.yuxi.designer.answers import counted, listed
from plyzero.yuxi.designer.flags import Flag
from plyzero.yuxi.designer.seats import HOLDERS
from plyzero.yuxi.designer.tables import Findings, Row

#: The findings on one board, and their tables by name.
Board = tuple[Findings, dict[str, list[Row]]]
# How many decks at each end of the ranking, and how many cards, are in view.
_DECKS_SHOWN, _CARDS_SHOWN = 3, 9


def render(boards: Sequence[Board], notes: Iterable[str]) -> str:
    """`notes` say what was played."""
    style = Path(__file__).with_name("page.css").read_text("utf-8")
    head = tag(
        "head",
        Markup('<meta charset="utf-8"><meta name="viewport" content="width=device-width">'),
        tag("title", "Yuxi balance"),
        tag("style", Markup(style)),
    )
    body = tag(
        "body",
        tag("h1", f"Yuxi balance on {', '.join(found.board for found, _ in boards)}"),
        _in_short(boards),
        *(tag("div", _seats(*board), _decks(*board), class_="pair") for board in boards),
        tag(
            "p",
            "A score is the share of games won, a draw being half. Bars and brackets are 95% "
            "intervals. Grey may be luck; blue is shown to be above even, and orange below.",
            class_="aside",
        ),
        *_cards_to_fix([found for found, _ in boards]),
        tag("h2", "All the figures", id="figures"),
        *(part for found, tables in boards for part in appendix.folded(found.board, tables)),
        tag("h2", "What was played"),
        tag("ul", *(tag("li", note) for note in notes), class_="aside"),
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _in_short(boards: Sequence[Board]) -> Markup:
    topics: dict[str, list[Markup]] = {}
    for found, tables in boards:
        survey, verdict = found.survey, found.survey.verdict()
        sentences = {
            "Seats": f"{verdict.headline} {verdict.advice if verdict.recommended else ''}",
            "Decks": answers.on_decks(survey, tables["decks"]),
        }
        if "changes" in tables:
            sentences["The change"] = answers.on_changes(tables["changes"], survey.env.rules.die)
        label = [tag("b", f"{found.board}: ")] * (len(boards) > 1)
        for topic, sentence in sentences.items():
            topics.setdefault(topic, []).append(tag("p", *label, sentence.strip()))
    raised = [flag for found, _ in boards for flag in found.flags]
    why = [tag("a", "See why.", href="#cards")] * bool(raised)
    topics["Cards"] = [tag("p", answers.on_cards(raised), " ", *why)]
    order = (topic for topic in ("Seats", "Decks", "Cards", "The change") if topic in topics)
    parts = (part for topic in order for part in (tag("dt", topic), tag("dd", *topics[topic])))
    return tag("dl", *parts, class_="short")


def _seats(found: Findings, tables: dict[str, list[Row]]) -> Markup:
    verdict, bars = found.survey.verdict(), []
    for row in tables["seats"]:
        score, note = row["first_player_score"], "the rule in force" * row["in_force"]
        side = (score.low > 0.5) - (score.high < 0.5)
        bars.append(_bar(f"Die to {HOLDERS[row['die']]}", note, score, side))
    advice = tag("b", verdict.advice) if verdict.recommended else verdict.advice
    return tag(
        "section",
        tag("h2", f"The first player's score on {found.board}"),
        tag("table", *bars, class_="bars"),
        tag("p", verdict.finding),
        tag("p", advice, f" {verdict.remark}"),
    )


def _decks(found: Findings, tables: dict[str, list[Row]]) -> Markup:
    rows, env = tables["decks"], found.survey.env
    standing, flagged = answers.standings(found.survey), answers.by_card(found.flags)
    held = {deck.name: {env.cards[card].name for card in deck.cards} for deck in env.decks}

    def bar(row: Row) -> Markup:
        name, faulty = row["deck"], [card for card in flagged if card in held[row["deck"]]]
        return _bar(name, f"holds {listed(faulty)}" * bool(faulty), row["score"], standing[name])

    bars = list(map(bar, rows))
    if (between := len(rows) - 2 * _DECKS_SHOWN) > 1:
        gap = tag("tr", tag("td", tag("small", f"{between} more in between"), colspan="3"))
        bars[_DECKS_SHOWN:-_DECKS_SHOWN] = [gap]
    better, worse = (list(standing.values()).count(side) or "none" for side in (1, -1))
    return tag(
        "section",
        tag("h2", f"The best and worst decks on {found.board}"),
        tag("table", *bars, class_="bars"),
        tag(
            "p",
            f"Each of the {len(rows)} decks played {rows[0]['games']:,} games against the others. "
            f"Allowing for the luck of so many, the games show {better} to be better than even, "
            f"and {worse} worse. Where bars overlap, their order may be luck.",
        ),
    )


def _bar(name: str, note: str, score: Estimate, side: int) -> Markup:
    """A score on a scale from 0 to 100%. `side` says on which side of even it is shown to be."""
    span = tag("i", style=f"left:{score.low:.1%};width:{score.high - score.low:.1%}")
    dot = tag("b", style=f"left:{score.mean:.1%}")
    ends = tag("small", f"({100 * score.low:.0f} to {100 * score.high:.0f})")
    return tag(
        "tr",
        tag("td", name, tag("small", note)),
        tag("td", tag("div", span, dot, class_=f"scale {appendix.SHADES[side]}")),
        tag("td", f"{score.mean:.0%} ", ends, class_="figure"),
    )


def _cards_to_fix(boards: Sequence[Findings]) -> Iterator[Markup]:
    names = answers.by_card([flag for found in boards for flag in found.flags])
    tiles = [_tile(name, boards) for name in names]
    yield tag("h2", "Cards to fix", id="cards")
    yield tag("div", *tiles[:_CARDS_SHOWN], class_="tiles")
    if rest := tiles[_CARDS_SHOWN:]:
        more = tag("summary", f"{counted(len(rest), 'more card')} to fix")
        yield tag("details", more, tag("div", *rest, class_="tiles"))
    sure = (
        "Each fault showed again in new games. The chance that any on a board is luck is about "
        f"{flags.RISK:.0%} at most. Except for dominance, a card is judged in its own decks, so "
        "the fault may be theirs. A card that is not here may still have a fault"
    )
    left_out = sum(found.left_out for found in boards)
    yield tag(
        "p",
        sure if names else "No card is flagged, which does not show that all are sound",
        ": the fewer the games, the more faults go unseen. Raise --scale to find more.",
        f" {counted(left_out, 'lesser suspect')} got no new games." * bool(left_out),
        class_="aside",
    )


def _tile(name: str, boards: Sequence[Findings]) -> Markup:
    """A card, with its text and each of its faults. A broken invariant has no card."""
    parts = [tag("h3", name or "The rules' code")]
    if name:
        envs = [found.survey.env for found in boards]
        number, card = next((n, c) for n, c in enumerate(envs[0].cards) if c.name == name)
        decks = list(dict.fromkeys(d.name for env in envs for d in env.decks if number in d.cards))
        parts += [
            tag("small", text.headline(card)),
            tag("p", text.describe(card) or "No rules text.", class_="rules"),
            tag("small", f"In {listed(decks) or 'no deck'}"),
        ]
    for found in boards:
        for flag in found.flags:
            if flag.card == name:
                parts += _fault(flag, found, f" on {found.board}" * (len(boards) > 1))
    return tag("article", *parts)


def _fault(flag: Flag, found: Findings, where: str) -> Iterator[Markup]:
    yield tag("p", tag("b", f"{flag.kind.capitalize()}{where}. "), flag.reason)
    yield tag(
        "details",
        tag("summary", f"One of the {flag.games:,} games"),
        tag(
            "p",
            "Player 0 has the card. " * bool(flag.card),
            "Load ",
            tag("code", found.snapshot_file(flag)),
            " and play ",
            tag("code", ", ".join(flag.moves)),
            ".",
        ),
        Markup(flag.picture),
        tag("pre", flag.snapshot),
    )
