"""Effects that can never act: by the rules, for want of other cards, or in their own decks.

Each test is one of necessity, so an effect that passes may still be too rare to matter. The balance
report finds those.
"""

from collections.abc import Iterator, Mapping, Sequence

from envs_jax.yuxi.cards import (
    MAX_MULTIPLIER,
    RING_CELLS,
    Aim,
    Area,
    Card,
    Condition,
    Deck,
    Effect,
    Kind,
    Multiplier,
    Operation,
    Pick,
    Side,
    Title,
    Trait,
    Trigger,
    Weather,
)

_NAMED = 20


def alone(cards: Sequence[Card]) -> Iterator[tuple[Card, int, str]]:
    """Yields a card, the number of its effect from 1, and the rule by which that never acts."""
    for card in cards:
        for slot, effect in enumerate(card.effects, 1):
            if reason := _by_the_rules(card, effect):
                yield card, slot, reason


def together(cards: Sequence[Card]) -> Iterator[tuple[Card, int, str]]:
    """Like `alone`, but also finds the effects that need what no card of the file brings."""
    brought = {thing for card in cards for thing in _brought_by(card)}
    units = [card for card in cards if card.is_unit]
    for card in cards:
        for slot, effect in enumerate(card.effects, 1):
            if reason := _by_the_rules(card, effect) or _in_the_file(card, effect, brought, units):
                yield card, slot, reason


def in_decks(cards: Sequence[Card], decks: Mapping[str, Sequence[Deck]]) -> Iterator[str]:
    """Yields a line on each effect that its decks leave idle, and on the cards that none holds."""
    homes: list[dict[str, list[Deck]]] = [{} for _ in cards]
    for board, listed in decks.items():
        for deck in listed:
            for number in set(deck.cards):
                homes[number].setdefault(board, []).append(deck)
    undealt: dict[tuple[str, ...], list[str]] = {}
    for number, card in enumerate(cards):
        if boards := tuple(board for board in decks if board not in homes[number]):
            undealt.setdefault(boards, []).append(repr(card.name))
        for slot, effect in enumerate(card.effects, 1):
            if reason := _in_its_decks(number, effect, cards, homes[number]):
                yield f"Effect {slot} of {card.name!r} never acts in {reason}."
    for boards, names in undealt.items():
        where = "" if len(boards) == len(decks) else f" for {' or '.join(boards)}"
        more = f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)
        yield f"In no deck{where}, and so never dealt: {', '.join(names[:_NAMED])}{more}."


def _by_the_rules(card: Card, effect: Effect) -> str:
    """Returns the rule by which an effect does nothing beside any cards, or "" if there is none."""
    trigger, area, side, operation = effect.trigger, effect.area, effect.side, effect.operation
    needs_unit = operation not in (Operation.WEATHER, Operation.DRAW)
    at_origin = area is Area.HERE or (area is Area.PLAYED and trigger is Trigger.PLAY)
    on_itself = card.is_unit and needs_unit and at_origin
    only_itself = f"{area.name.lower()} holds only this unit"
    aim, in_fog = card.aim.name.lower(), effect.condition_weather is Weather.FOG
    in_the_ring = area in (Area.CROSS, Area.RING) or _on_the_newcomer(effect)
    surrounded = effect.condition if effect.condition_count == RING_CELLS else None
    return _first(
        {
            "no cell is played at turn end, when a timer fires": (
                trigger is Trigger.TIMER and area is Area.PLAYED
            ),
            "here is empty once the unit has died": on_itself and trigger is Trigger.DEATH,
            f"{only_itself}, which is no enemy": on_itself and side is Side.ENEMY,
            f"{only_itself}, which cannot eat itself": on_itself and operation is Operation.EAT,
            f"{only_itself}, which cannot rob itself": on_itself and operation is Operation.STEAL,
            f"{only_itself}, which lacks that title": (
                on_itself and effect.title not in (None, *card.titles)
            ),
            f"{only_itself}, which has no period to delay": (
                on_itself and operation is Operation.DELAY and not card.period
            ),
            f"{only_itself}, which has no threshold to charge": (
                on_itself and operation is Operation.CHARGE and not card.threshold
            ),
            f"the spell is aimed at an {aim}, so no {side.name.lower()} is there": (
                at_origin and (card.aim, side) in ((Aim.ALLY, Side.ENEMY), (Aim.ENEMY, Side.ALLY))
            ),
            "an enemy in fog cannot be aimed at or picked": in_fog and (
                card.aim is Aim.ENEMY
                or (at_origin and side is Side.ENEMY and card.aim is Aim.UNIT)
                or (at_origin and side is Side.ENEMY and effect.pick is not Pick.ALL)
            ),
            "a unit has no money yet when it is played": (
                trigger is Trigger.PLAY and effect.counts_money
            ),
            "a unit arrives without money, so there is none to steal": (
                _on_the_newcomer(effect) and operation is Operation.STEAL
            ),
            "a unit on ice sleeps": card.is_unit and effect.condition_weather is Weather.ICE,
            "the cell already has that weather": (
                at_origin
                and (operation, effect.condition) == (Operation.WEATHER, Condition.WEATHER)
                and effect.weather is effect.condition_weather
            ),
            "a ring full of enemies holds no ally": surrounded is Condition.ENEMIES
            and (effect.multiplier is Multiplier.ALLIES or (in_the_ring and side is Side.ALLY)),
            "a ring full of allies holds no enemy": (
                surrounded is Condition.ALLIES and in_the_ring and side is Side.ENEMY
            ),
        }
    )  # fmt: skip


def _in_the_file(card: Card, effect: Effect, brought: set[str], units: Sequence[Card]) -> str:
    """The file's other cards may never bring about what an effect waits for."""
    trigger, operation = effect.trigger, effect.operation
    deadly = {"damage", "erosion", *["less armor"] * (Trait.BRITTLE in card.traits)}
    weather = effect.condition_weather.name.lower()
    lacking = {
        "no card is a spell": trigger is Trigger.CAST and "spell" not in brought,
        "no card deals damage": trigger is Trigger.HURT and "damage" not in brought,
        "no card can kill it": trigger is Trigger.DEATH and not deadly & brought,
        "no card gives charge or sets thunder": (
            trigger is Trigger.CHARGED and not {"charge", "thunder"} & brought
        ),
        "no card gives money": (
            (effect.counts_money or operation is Operation.STEAL) and "money" not in brought
        ),
        f"no card sets {weather}": weather != "clear" and weather not in brought,
        "no card has or gives armor": (
            operation is Operation.ARMOR and effect.amount < 0 and "armor" not in brought
        ),
    }
    if reason := _first(lacking):
        return reason
    wanted = _unmet(card, effect, units, units, copies=RING_CELLS)
    return wanted and f"the file has no {wanted}"


def _in_its_decks(
    number: int, effect: Effect, cards: Sequence[Card], homes: Mapping[str, Sequence[Deck]]
) -> str:
    """Allies come from one deck, while enemies may come from any."""
    for board, decks in homes.items():
        wants = []
        for deck in decks:
            others = list(deck.cards)
            others.remove(number)
            allies = [cards[other] for other in others if cards[other].is_unit]
            spell_less = effect.trigger is Trigger.CAST and len(allies) == len(others)
            wants.append("spell" if spell_less else _unmet(cards[number], effect, allies, None))
        if all(wants):
            return f"its decks for {board}: {decks[0].name!r} has no {wants[0]} for it"
    return ""


def _unmet(
    card: Card,
    effect: Effect,
    allies: Sequence[Card],
    units: Sequence[Card] | None,
    copies: int = 1,
) -> str:
    """Names the unit that an effect needs and cannot have. `units` may be any, if it is None."""
    counted = (effect.condition_title, effect.condition_count), (effect.multiplier_title, 1)
    for title, count in counted:
        if title is not None and copies * sum(title in ally.titles for ally in allies) < count:
            return (
                f"{_titled(title)}ally"
                if count == 1
                else f"group of {count} {_titled(title)}allies"
            )
    if effect.operation in (Operation.WEATHER, Operation.DRAW):
        return ""
    if effect.side is Side.ALLY:
        reaches_itself = card.is_unit and (
            effect.area in (Area.HERE, Area.PLUS, Area.BOARD)
            or (effect.area is Area.PLAYED and effect.trigger is not Trigger.ARRIVAL)
        )
        units = [*allies, card] if reaches_itself else allies
    if units is None or any(_suits(effect, unit) for unit in units):
        return ""
    noun = "ally" if effect.side is Side.ALLY else "unit"
    quality = {
        Operation.DELAY: " with a period",
        Operation.CHARGE: " with a threshold",
        Operation.EAT: " that it could eat",
    }
    return f"{_titled(effect.title)}{noun}{quality.get(effect.operation, '')}"


def _suits(effect: Effect, unit: Card) -> bool:
    if effect.title not in (None, *unit.titles):
        return False
    if effect.operation is Operation.EAT and _on_the_newcomer(effect):  # It is still as printed.
        most = effect.amount * (1 if effect.multiplier is Multiplier.ONE else MAX_MULTIPLIER)
        return unit.kind is Kind.ROLE and not unit.armor and unit.points <= most
    needs = {
        Operation.DELAY: unit.period > 0,
        Operation.CHARGE: unit.threshold > 0,
        Operation.EAT: unit.kind is Kind.ROLE,
    }
    return needs.get(effect.operation, True)


def _brought_by(card: Card) -> Iterator[str]:
    """What a card can bring into a game, in the words of the card file."""
    yield from ["spell"] * (not card.is_unit) + ["armor"] * (card.armor > 0)
    for effect in card.effects:
        if not _by_the_rules(card, effect):
            done = effect.weather if effect.operation is Operation.WEATHER else effect.operation
            yield "less " * (effect.amount < 0) + done.name.lower()


def _on_the_newcomer(effect: Effect) -> bool:
    return effect.trigger is Trigger.ARRIVAL and effect.area is Area.PLAYED


def _titled(title: Title | None) -> str:
    return "" if title is None else f"{title.name.lower()} "


def _first(reasons: Mapping[str, bool]) -> str:
    return next((reason for reason, holds in reasons.items() if holds), "")
