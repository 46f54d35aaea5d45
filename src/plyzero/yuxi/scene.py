"""What a player sees of a position of Yuxi, and how its score adds up."""

import dataclasses
from collections import Counter
from collections.abc import Sequence

from envs_jax.yuxi import Yuxi, notation, render, snapshot
from envs_jax.yuxi.cards import Card, Trait, Weather
from envs_jax.yuxi.state import EXCHANGE_DEPTH, QUICK_PLAYS, Cells, YuxiState
from envs_jax.yuxi.tables import NO_CARD
from envs_jax.yuxi.text import Voice, describe
from plyzero.serve.pages import Viewer
from plyzero.serve.positions import Position
from plyzero.serve.scenes import Grid, Mark, Scene, Section, Standing, Tile
from plyzero.yuxi.narration import OTHER

YuxiPosition = Position[Yuxi, YuxiState]
_OWN, _THEIRS = Voice(), Voice(OTHER, to_enemy=True)


def scene(position: YuxiPosition, viewer: Viewer) -> Scene:
    env, state, seat, enemy = position.env, position.state, viewer.seat, 1 - viewer.seat
    hands, decks, graves = (
        [[env.cards[card] for card in pile if card != NO_CARD] for pile in piles]
        for piles in (state.hands, state.decks, snapshot.graves(state))
    )
    held = [Section("Your hand", [_card(c, f"hand {c.name}", seat) for c in hands[seat]])]
    if env.rules.exchange:
        top = enumerate(decks[seat][:EXCHANGE_DEPTH], 1)
        held.append(Section("Top of deck", [_card(card, f"deck {n}") for n, card in top]))
    piles = [
        pile(f"Your deck, {env.decks[state.deck_numbers[seat]].name}", decks[seat]),
        pile("Your grave", graves[seat]),
        pile("The agent's grave", graves[enemy], _THEIRS),
    ]
    if viewer.revealed:
        heading = f"The agent's hand, from {env.decks[state.deck_numbers[enemy]].name}"
        piles.append(pile(heading, hands[enemy], _THEIRS))
    cells = notation.cells_by_name(env.board, state)
    may_pass = position.mover == seat and not (state.main_played or state.quick_played)
    return Scene(
        Grid([_cell(env, name, cell, seat) for name, cell in cells.items()], env.board.columns),
        alert=_alert(position),
        progress=_progress(position),
        standings=[_standing(position, p, len(hands[p]), len(decks[p])) for p in (0, 1)],
        hands=held,
        piles=piles,
        buttons={"end": "Pass" if may_pass else "End turn"},
        marks=_changes(position),
    )


def pile(heading: str, cards: Sequence[Card], voice: Voice = _OWN) -> Section:
    """In the order of the alphabet, which says nothing about that of a deck."""
    copies = sorted(Counter(cards).items(), key=lambda pair: pair[0].name)
    tiles = [
        dataclasses.replace(_card(card, voice=voice), badges=[f"{count} copies"] * (count > 1))
        for card, count in copies
    ]
    return Section(heading, tiles)


def kind_and_titles(card: Card) -> str:
    return ", ".join(word.name.lower() for word in (card.kind, *card.titles))


def score_parts(position: YuxiPosition, player: int) -> dict[str, int]:
    """What a player's score is made of, without the die, by the words that follow each number."""
    cells = notation.cells_by_name(position.env.board, position.state).values()
    units = [cell for cell in cells if cell.occupied and cell.camp == player]
    points, money = (sum(int(getattr(unit, f)) for unit in units) for f in ("points", "money"))
    worth = sum(render.worth(position.env.cards[unit.card], unit) for unit in units)
    return {"in points": points, "for misty in fog": worth - points - money, "in money": money}


def score(position: YuxiPosition, player: int) -> int:
    """Without the die."""
    return sum(score_parts(position, player).values())


def holds_die(state: YuxiState, player: int) -> bool:
    return bool(state.die_sign == 1 - 2 * player)


def _standing(position: YuxiPosition, player: int, hand: int, deck: int) -> Standing:
    die = f" + {position.state.die_roll or 'die'}" * holds_die(position.state, player)
    return Standing(f"{score(position, player)}{die}", f"{hand} in hand, {deck} in deck")


def _alert(position: YuxiPosition) -> str:
    state = position.state
    if state.terminated:
        return ""
    if state.turn // 2 + 1 == position.env.board.round_limit:
        return "Last round"
    return "Board full" * bool((state.units != NO_CARD).all())


def _progress(position: YuxiPosition) -> str:
    state = position.state
    stage = f"Round {state.turn // 2 + 1} of {position.env.board.round_limit}"
    if state.terminated:
        return stage
    main, quick = int(not state.main_played), QUICK_PLAYS - state.quick_played
    return f"{stage}. Plays left: {main} main, {quick} quick"


def _card(
    card: Card, spot: str | None = None, owner: int | None = None, voice: Voice = _OWN
) -> Tile:
    points, quick = f"{card.points}" * card.is_unit, ["quick"] * (Trait.QUICK in card.traits)
    return Tile(spot, card.name, points, kind_and_titles(card), describe(card, voice), quick, owner)


def _cell(env: Yuxi, name: str, cell: Cells, seat: int) -> Tile:
    fill = render.WEATHER_COLOURS[cell.weather] if cell.weather else ""
    weather = [Weather(int(cell.weather)).name.lower()] if cell.weather else []
    if not cell.occupied:
        return Tile(name, label=name, badges=weather, fill=fill)
    card, voice = env.cards[cell.card], _OWN if cell.camp == seat else _THEIRS
    return Tile(
        name,
        card.name,
        corner=str(render.worth(card, cell)),
        label=f"{name}, {kind_and_titles(card)}",
        text=describe(card, voice, in_play=True),
        badges=render.counters(card, cell) + weather * (cell.weather != Weather.ICE),
        owner=int(cell.camp),
        fill=fill,
        faded=bool(cell.asleep),
    )


def _changes(position: YuxiPosition) -> list[Mark]:
    """How the last turn changed each unit's worth, from what it had or was played with."""
    env, changes = position.env, dict[str, int | None]()  # None where a unit has left.
    for before, after in position.last_turn:
        was, now = (notation.cells_by_name(env.board, p.state) for p in (before, after))
        worths = {n: render.worth(env.cards[c.card], c) for n, c in was.items() if c.occupied}
        name, cell, _ = notation.parse_move(after.move)
        if cell and (card := next(card for card in env.cards if card.name == name)).is_unit:
            worths[cell], changes[cell] = card.points, 0
        for cell, worth in worths.items():
            if not (unit := now[cell]).occupied:
                changes[cell] = None
            else:
                gain = render.worth(env.cards[unit.card], unit) - worth
                changes[cell] = (changes.get(cell) or 0) + gain
    return [
        Mark(cell, text="✕" if change is None else f"{change:+}".replace("-", "−"))
        for cell, change in changes.items()
        if change != 0
    ]
