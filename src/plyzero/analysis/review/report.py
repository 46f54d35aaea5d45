"""An analysis as HTML, with no script and nothing to fetch."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from envs_jax import Env
from plyzero.analysis.review import chart
from plyzero.analysis.review.findings import (
    NO_LOSSES,
    VERDICTS,
    Candidate,
    GameAnalysis,
    PositionAnalysis,
)
from plyzero.common.markup import Markup, tag
from plyzero.search.dynamics import reward_scale

_SIGNATURE = '<!doctype html>\n<html lang="en" data-generator="plyzero analyse">'
# The policy holds a game's own pictures to the same promise.
_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">"
    '<link rel="icon" href="data:,">'
)
_COLOURS = {"best": "#0b7a4b", "played": "#8a2be2"}
# A smaller loss than this share of a win is a matter of the agent's taste.
_WORTH_NAMING = 0.05
# A board is enlarged so much, if there is room.
_ZOOM = 1.4


def page(game: GameAnalysis) -> str:
    """A whole file."""
    head = tag("head", _HEAD, tag("title", _title(game)))
    return f"{_SIGNATURE}{head}{tag('body', of_game(game))}</html>\n"


def is_report(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(len(_SIGNATURE)) == _SIGNATURE.encode()


def of_position(position: PositionAnalysis) -> Markup:
    """A part of a page, such as a notebook's output."""
    return _styled(_card(position), tag("p", f"Analysed by {position.agent}.", class_="note"))


def of_game(game: GameAnalysis) -> Markup:
    """A part of a page, such as a notebook's output."""
    parts = [tag("h1", _title(game))]
    if game.positions:
        parts.append(tag("p", f"{game.ending}.", class_="ending"))
    parts.append(tag("p", f"{game.source}. Analysed by {game.agent}.", class_="note"))
    if game.positions:
        parts += [tag("h2", "The value along the game"), _picture(chart.draw(game), "chart")]
        parts += [_tally(game), *_worst(game)] if game.has_losses else [tag("p", NO_LOSSES)]
        parts.append(tag("h2", "The last position"))
    if game.unfinished:
        parts.append(_card(game.unfinished))
    else:
        parts.append(_picture(game.env.render_moves(game.end, {}, 0), "board"))
    if game.positions:
        parts += [tag("h2", "Every move"), _every_move(game)]
    return _styled(*parts, tag("h2", "How to read this"), *_explanation(game))


def _styled(*parts: Markup) -> Markup:
    style = Path(__file__).with_name("report.css").read_text("utf-8")
    colours = chart.VERDICT_COLOURS | _COLOURS
    style += "".join(f".plyzero .{name} {{ --ink: {ink}; }}\n" for name, ink in colours.items())
    return tag("div", tag("style", Markup(style)), *parts, class_="plyzero")


def _title(game: GameAnalysis) -> str:
    if not game.positions:
        return f"A position of {game.env.family}"
    return " v ".join(_player(game, seat) for seat in range(game.env.num_players))


def _player(game: GameAnalysis, seat: int) -> str:
    side = game.env.side_name(seat)
    return f"{game.players[seat]} ({side})" if game.players[seat].strip() else side


def _tally(game: GameAnalysis) -> Markup:
    rows = []
    for seat in range(game.env.num_players):
        if own := [at for at in game.positions.values() if at.mover == seat and len(at.moves) > 1]:
            verdicts = Counter(at.verdict for at in own)
            lost = own[0].amount(sum(at.loss for at in own if at.verdict), "")
            cells = [len(own), *(verdicts[verdict] for verdict in VERDICTS), lost]
            rows.append(tag("tr", tag("td", _player(game, seat)), *map(_figure, cells)))
    columns = "Choices", "Blunders", "Mistakes", "Inaccuracies", "Lost by them"
    return _table(["Player"], columns, rows)


def _worst(game: GameAnalysis) -> Iterator[Markup]:
    yield tag("h2", "The moves that lost most")
    if not any(at.verdict for at in game.positions.values()):
        yield tag("p", "No move lost enough to stand out from the noise of the search.")
    for rank, number in enumerate(game.worst, 1):
        at = game.positions[number]
        badge = tag("span", rank, class_=f"rank {at.verdict}")
        yield _card(at, badge, f"Move {number}, {_player(game, at.mover)}", id=f"move-{number}")


def _card(at: PositionAnalysis, *heading: str, **attributes: str) -> Markup:
    """A board with its marked moves, and beside it their lines and the top of the tree."""
    marked = {"best": at.best}
    if at.played is not None and at.played is not at.best:
        marked["played"] = at.played
    board = at.env.render_moves(at.state, {m.move: _COLOURS[k] for k, m in marked.items()})
    title: list[object] = [*heading] or [f"{at.env.side_name(at.mover)} to move"]
    if at.verdict:
        noise = f" ± {at.amount(at.margin, '')}" * (at.margin > 0)
        loss = f"{at.verdict.capitalize()}, loses {at.amount(at.loss, '')}{noise}"
        title.append(tag("span", loss, class_=f"verdict {at.verdict}"))
    labels = {"best": "Better" if "played" in marked else "Best", "played": "Played"}
    lines = [_line(at, move, kind, labels[kind]) for kind, move in reversed(marked.items())]
    beside = tag("div", *lines, _tree(at, marked), class_="beside")
    body = tag("div", _picture(board, "board"), beside, class_="columns")
    return tag("section", tag("h3", *title), body, **attributes)


def _line(at: PositionAnalysis, move: Candidate, kind: str, label: str) -> Markup:
    head = tag("p", tag("span", label, class_="label"), tag("b", move.name), _value(at, move))
    plies = [
        tag("li", _side(at.env, ply.player) if ply.player != before.player else "", ply.name)
        for before, ply in zip(move.line, move.line[1:], strict=False)
    ]
    return tag("div", head, tag("ol", *plies) if plies else "", class_=f"line {kind}")


def _tree(at: PositionAnalysis, marked: dict[str, Candidate]) -> Markup:
    rows, most = [], max(move.visits for move in at.moves)
    for move in at.moves:
        kind = next((kind for kind, other in marked.items() if other is move), "")
        cells = _visits(move.visits, most), _figure(f"{move.share:.0%}"), _figure(_value(at, move))
        rows.append(tag("tr", tag("td", move.name), *cells, class_=f"candidate {kind}"))
        busiest = max((reply.visits for reply in move.replies), default=0)
        for ply, visits, value in move.replies:
            name = tag("td", _side(at.env, ply.player), ply.name)
            cells = _visits(visits, busiest), _figure(""), _figure(at.amount(value))
            rows.append(tag("tr", name, *cells, class_="reply"))
    whose = f"Value for {at.env.side_name(at.mover)}"
    table = _table(["The top of the tree", "Visits"], ["Share", whose], rows)
    if not any(move.replies for move in at.moves):
        return table
    note = "A move's value and its replies come from a second search, of that move alone."
    return tag("div", table, tag("p", note, class_="note"))


def _every_move(game: GameAnalysis) -> Markup:
    rows = []
    for number, at in game.positions.items():
        assert at.played is not None
        name = at.played.name
        verdict = tag("span", at.verdict, class_=f"verdict {at.verdict}") if at.verdict else ""
        if number in game.worst:
            verdict = tag("a", verdict, href=f"#move-{number}")
        loses = at.sure_loss >= _WORTH_NAMING
        words = number, game.env.side_name(at.mover), name, verdict, at.best.name * loses
        figures = f"{at.played.share:.0%}", _value(at, at.played), at.amount(at.loss, "") * loses
        rows.append(tag("tr", *(tag("td", word) for word in words), *map(_figure, figures)))
    columns = "Move", "Side", "Played", "", "Better"
    return _table(columns, ["Share", "Value for the mover", "Loss"], rows)


def _explanation(game: GameAnalysis) -> Iterator[Markup]:
    env, scale = game.env, reward_scale(game.env)
    limits = [f"{least * scale:,g} for {_a(verdict)}" for verdict, least in VERDICTS.items()]
    notes = [
        "A value is the reward that the agent expects the mover still to get, in the game's own "
        "units. It is the agent's opinion, and is no better than the agent.",
        "One search of a position names the candidates, and gives their visits and shares. Each "
        "then gets an equal search of its own, which gives its value and the replies under it.",
    ]
    if game.positions:
        notes.append(
            "A loss is the best value less that of the move played. After its noise is taken "
            f"off, it must reach {', '.join(limits[:-1])} and {limits[-1]}."
        )
    if any(at.steady_value is not None for at in game.positions.values()):
        notes.append(
            "The searches draw cards or dice, so the values in the tables are rougher than the "
            "losses. The chart has the network's own value, less the loss of each mistake."
        )
    if env.has_hidden_state:
        notes.append(
            "Each move is judged by what its mover knew, and each board shows only that. A line "
            "goes on in one deal that the mover could imagine, and ends with the mover's turn."
        )
    return (tag("p", note, class_="note") for note in notes)


def _a(noun: str) -> str:
    return f"an {noun}" if noun[0] in "aeiou" else f"a {noun}"


def _value(at: PositionAnalysis, move: Candidate) -> Markup:
    value = "" if move.value is None else at.amount(move.value)
    return tag("span", "proved " * move.proved, value, class_="value")


def _side(env: Env, player: int) -> Markup:
    return tag("small", env.side_name(player), ": ")


def _visits(count: int, most: int) -> Markup:
    bar = tag("span", class_="bar", style=f"width: {3 * count / max(most, 1):.2f}em")
    return tag("td", bar, count, class_="visits")


def _figure(content: object) -> Markup:
    return tag("td", content, class_="figure")


def _table(words: Sequence[str], figures: Sequence[str], rows: Iterable[Markup]) -> Markup:
    head = [tag("th", word) for word in words] + [tag("th", f, class_="figure") for f in figures]
    table = tag("table", tag("thead", tag("tr", *head)), tag("tbody", *rows))
    return tag("div", table, class_="scrolls")


def _picture(picture: str, kind: str) -> Markup:
    """A game's own picture may begin with a prologue, and needs a `viewBox` in order to shrink."""
    picture = picture[max(picture.find("<svg"), 0) :]
    root = picture.partition(">")[0]
    size = [re.search(rf'\s{side}="(\d+(?:\.\d+)?)(?:px)?"', root) for side in ("width", "height")]
    if not (size[0] and size[1]):
        return tag("div", Markup(picture), class_=kind)
    if "viewBox" not in root:
        picture = picture.replace("<svg", f'<svg viewBox="0 0 {size[0][1]} {size[1][1]}"', 1)
    return tag("div", Markup(picture), class_=kind, style=f"width: {_ZOOM * float(size[0][1]):g}px")
