"""One player's view of a position, as SVG."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence

from envs_jax import svg
from envs_jax.yuxi import piles, snapshot
from envs_jax.yuxi.cards import Card, Trait, Weather
from envs_jax.yuxi.notation import cells_by_name, parse_move
from envs_jax.yuxi.rules import Rules
from envs_jax.yuxi.state import EXCHANGE_DEPTH, QUICK_PLAYS, Cells, YuxiState
from envs_jax.yuxi.tables import NO_CARD
from envs_jax.yuxi.text import Voice, describe

_WIDTH, _GAP, _MARGIN, _LINE = 168, 6, 14, 12
_CAMP_COLOURS = ("#b5382f", "#22609e")
WEATHER_COLOURS = ("#f3ead3", "#d3d7dc", "#f5e07a", "#c4e8f7", "#ecd3b7")
_INK, _FAINT = "#222", "#666"


def draw(
    rules: Rules,
    cards: Sequence[Card],
    state: YuxiState,
    scores: Sequence[int],
    viewer: int,
    colours: Mapping[str, str],
) -> svg.Svg:
    """Draws the board, the viewer's cards and what is public. `state` holds NumPy arrays.

    `colours` marks moves. A swap is marked only for the player who makes it.
    """
    board = {
        name: _cell(cards, name, cell, viewer)
        for name, cell in cells_by_name(rules.board, state).items()
    }
    moving = int(state.current_player) == viewer
    hand = [cards[card] for card in state.hands[viewer] if card != NO_CARD]
    held = [
        _card(card, "in hand", viewer, moving and slot == int(state.chosen))
        for slot, card in enumerate(hand)
    ]
    deck = [int(card) for card in state.decks[viewer] if card != NO_CARD]
    if rules.exchange:
        top = enumerate(deck[:EXCHANGE_DEPTH], 1)
        held += [_card(cards[card], f"deck, card {depth}", None, False) for depth, card in top]

    page = _Page(max(rules.board.columns, 4))
    page.paragraph(_status(rules, state), 14, font_weight="bold")
    for move, colour in colours.items():
        card, cell, depth = parse_move(move)
        if not card:
            page.paragraph("▶ End the turn", 14, font_weight="bold", fill=colour)
        if cell:
            board[cell].mark(card, colour)
        if card and moving:
            slot = [held_card.name for held_card in hand].index(card)
            held[slot].mark(f"to {cell}" if cell else "swap out", colour)
        if depth and moving:
            held[len(hand) + depth - 1].mark("swap in", colour)

    summaries = [_summary(state, scores, player) for player in (0, 1)]
    page.paragraph(summaries[1 - viewer], 13, fill=_CAMP_COLOURS[1 - viewer])
    page.tiles(list(board.values()), rules.board.columns)
    page.paragraph(summaries[viewer], 13, fill=_CAMP_COLOURS[viewer])
    page.tiles(held, page.columns)

    graves = snapshot.graves(state)
    for label, pile in (
        ("Your deck, in no order", sorted(deck)),
        ("Your grave", graves[viewer]),
        ("Enemy grave", graves[1 - viewer]),
    ):
        names = [cards[c].name + (f" ×{n}" if n > 1 else "") for c, n in Counter(pile).items()]
        page.paragraph(f"{label}: {', '.join(names) or 'empty'}", 11, fill=_FAINT)
    return page.finish()


def _status(rules: Rules, state: YuxiState) -> str:
    """The round, and what is left of the turn."""
    if state.terminated:
        return "Game over" + (f": the die shows {state.die_roll}" if state.die_roll else "")
    plays = f"{int(not state.main_played)} main and {QUICK_PLAYS - state.quick_played} quick"
    passed = " The last turn was a pass." if state.last_turn_passed else ""
    return (
        f"Round {state.turn // 2 + 1} of {rules.board.round_limit}. "
        f"Player {state.current_player} has {plays} plays left.{passed}"
    )


def _summary(state: YuxiState, scores: Sequence[int], player: int) -> str:
    """What is public about one player."""
    die = f" + {state.die_roll or 'die'}" if state.die_sign == 1 - 2 * player else ""
    hand, deck = piles.size(state.hands[player]), piles.size(state.decks[player])
    return f"Player {player}: score {scores[player]}{die}, {hand} in hand, {deck} in deck"


def worth(card: Card, cell: Cells) -> int:
    """What a unit adds to its owner's score."""
    return int(cell.points * (1 + _is_doubled(card, cell)) + cell.money)


def counters(card: Card, cell: Cells) -> list[str]:
    """A unit's present state, in words that are short enough for a small tile."""
    doubled, full = _is_doubled(card, cell), f"/{card.threshold}" if card.threshold else ""
    facts = {
        "frozen": cell.weather == Weather.ICE,
        f"{cell.points} × 2": doubled,
        f"{cell.points} point{'s' * int(cell.points != 1)}": cell.money and not doubled,
        f"+{cell.money} money": cell.money,
        f"armor {cell.armor}": cell.armor,
        f"rest {cell.rest}": cell.rest,
        f"timer {cell.cd}": cell.cd,
        f"charge {cell.charge}{full}": cell.charge or card.threshold,
    }
    return [words for words, holds in facts.items() if holds]


def _is_doubled(card: Card, cell: Cells) -> bool:
    return Trait.MISTY in card.traits and int(cell.weather) == Weather.FOG


class _Tile:
    """A cell or a card: a frame round lines of text."""

    def __init__(self, label: str, fill: str, stroke: str, stroke_width: int) -> None:
        self.frame = {"fill": fill, "stroke": stroke, "stroke_width": stroke_width}
        self.parts = [svg.text(label, 7, 14, 10, text_anchor="start", fill=_FAINT)]
        self.height = 18

    def write(self, words: str, size: int = 10, **style: object) -> None:
        for line in textwrap.wrap(words, int((_WIDTH - 14) / (0.56 * size))):
            self.height += size + 2
            self.parts.append(svg.text(line, 7, self.height, size, text_anchor="start", **style))

    def show(self, card: Card, value: int, colour: str) -> None:
        if card.is_unit:
            style = {"text_anchor": "end", "font_weight": "bold", "fill": colour}
            self.parts.append(svg.text(value, _WIDTH - 7, 19, 17, **style))
        self.write(card.name, 12, font_weight="bold", fill=colour)
        words = [word.name.lower() for word in (card.kind, *card.titles)]
        self.write(", ".join(words), font_style="italic", fill=_FAINT)

    def mark(self, words: str, colour: str) -> None:
        self.frame |= {"stroke": colour, "stroke_width": 5}
        self.height += 20
        self.parts.append(svg.tag(textwrap.shorten(words, 20), _WIDTH / 2, self.height - 6, colour))


def _cell(cards: Sequence[Card], name: str, cell: Cells, viewer: int) -> _Tile:
    label = f"{name}, {Weather(int(cell.weather)).name.lower()}" if cell.weather else name
    colour = _CAMP_COLOURS[cell.camp] if cell.occupied else "#bbb"
    tile = _Tile(label, WEATHER_COLOURS[cell.weather], colour, 2 if cell.occupied else 1)
    if cell.occupied:
        card = cards[int(cell.card)]
        voice = Voice() if cell.camp == viewer else Voice("the enemy", to_enemy=True)
        tile.show(card, worth(card, cell), colour)
        tile.write(", ".join(counters(card, cell)), fill=colour)
        tile.write(describe(card, voice, in_play=True), fill=_INK)
    return tile


def _card(card: Card, label: str, camp: int | None, chosen: bool) -> _Tile:
    colour = _FAINT if camp is None else _CAMP_COLOURS[camp]
    fill, rim = ("#fff6c9", 3) if chosen else ("#fff", 1)
    tile = _Tile("chosen" if chosen else label, fill, colour, rim)
    tile.show(card, card.points, colour)
    tile.write(describe(card), fill=_INK)
    return tile


class _Page:
    """Stacks paragraphs and grids of tiles from the top down."""

    def __init__(self, columns: int) -> None:
        self.columns = columns
        self.width = columns * (_WIDTH + _GAP) - _GAP + 2 * _MARGIN
        self.y = _MARGIN
        self.parts: list[str] = []

    def paragraph(self, words: str, size: int, **style: object) -> None:
        for line in textwrap.wrap(words, int((self.width - 2 * _MARGIN) / (0.58 * size))):
            self.parts.append(
                svg.text(line, _MARGIN, self.y + size, size, text_anchor="start", **style)
            )
            self.y += size + 3
        self.y += _GAP

    def tiles(self, tiles: Sequence[_Tile], columns: int) -> None:
        height = max([6 * _LINE, *(tile.height for tile in tiles)]) + 8
        left = _MARGIN + (self.columns - columns) * (_WIDTH + _GAP) // 2
        for number, tile in enumerate(tiles):
            row, column = divmod(number, columns)
            x, y = left + column * (_WIDTH + _GAP), self.y + row * (height + _GAP)
            frame = svg.element("rect", "", width=_WIDTH, height=height, rx=5, **tile.frame)
            content = frame + "".join(tile.parts)
            self.parts.append(svg.element("g", content, transform=f"translate({x},{y})"))
        self.y += -(-len(tiles) // columns) * (height + _GAP)

    def finish(self) -> svg.Svg:
        height = self.y + _GAP
        paper = svg.element("rect", width=self.width, height=height, fill="#fdfcf8")
        return svg.document(self.width, height, [paper, *self.parts])
