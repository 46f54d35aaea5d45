"""A card's text, generated from its data."""

from envs_jax.yuxi.cards import (
    MAX_MULTIPLIER,
    Aim,
    Area,
    Card,
    Condition,
    Effect,
    Multiplier,
    Operation,
    Pick,
    Side,
    Trigger,
    Weather,
)

_AIMS = {
    Aim.CELL: "any cell",
    Aim.UNIT: "any unit",
    Aim.ALLY: "an ally",
    Aim.ENEMY: "an enemy",
}
_PLACES = {
    Area.HERE: "here",
    Area.CROSS: "in the cross",
    Area.PLUS: "in the plus",
    Area.RING: "in the ring",
    Area.LINE: "in line",
    Area.BOARD: "on the board",
    Area.PLAYED: "on the played cell",
}
_NOUNS = {Side.ANY: "unit", Side.ALLY: "ally", Side.ENEMY: "enemy"}


def describe(card: Card) -> str:
    """Returns the rules text: traits, armor, aim and effects. A plain unit has none."""
    sentences = [trait.name.capitalize() for trait in card.traits]
    if card.armor:
        sentences.append(f"Armor {card.armor}")
    if card.aim in _AIMS:  # A unit has none, and nor has a spell whose aim was a mistake.
        sentences.append(f"Aim at {_AIMS[card.aim]}")
    sentences += [_sentence(card, effect) for effect in card.effects]
    return " ".join(f"{sentence}." for sentence in sentences)


def headline(card: Card) -> str:
    """Returns what is printed above the rules text, such as `blue role, foodie, 2 points`."""
    parts = [f"{card.rarity.name} {card.kind.name}", *(title.name for title in card.titles)]
    if card.is_unit:
        parts.append(_count(card.points, "point", "points"))
    return ", ".join(parts).lower()


def _sentence(card: Card, effect: Effect) -> str:
    opening = ", ".join(filter(None, [_when(card, effect.trigger), _condition(effect)]))
    text = f"{opening}: {_action(card, effect)}" if opening else _action(card, effect)
    return text[0].upper() + text[1:]


def _when(card: Card, trigger: Trigger) -> str:
    return {
        Trigger.PLAY: "when played" if card.is_unit else "",
        Trigger.ARRIVAL: "when a unit is played in its ring",
        Trigger.CAST: "when you play a spell",
        Trigger.TIMER: "every turn" if card.period == 1 else f"every {card.period} turns",
        Trigger.HURT: "when hurt",
        Trigger.DEATH: "when it dies",
        Trigger.CHARGED: f"at {card.threshold} charge",
    }[trigger]


def _condition(effect: Effect) -> str:
    count = effect.condition_count
    match effect.condition:
        case Condition.WEATHER if effect.condition_weather is Weather.CLEAR:
            return "in clear weather"
        case Condition.WEATHER:
            return f"in {effect.condition_weather.name.lower()}"
        case Condition.ALLIES:
            assert effect.condition_title is not None
            return f"with {count} or more {effect.condition_title.name.lower()} allies in the ring"
        case Condition.ENEMIES:
            return f"with {count} or more enemies in the ring"
        case Condition.MONEY:
            return f"with {count} or more money"
        case Condition.BEHIND:
            return "if you are behind"
    return ""


def _target(card: Card, effect: Effect) -> str:
    narrowed = effect.side is not Side.ANY or effect.title is not None
    if effect.area is Area.HERE and not narrowed and effect.pick is Pick.ALL:
        return "this unit" if card.is_unit else "the chosen unit"
    if effect.pick is not Pick.ALL:
        words = ["the", effect.pick.name]
    else:
        words = ["the" if effect.area in (Area.HERE, Area.PLAYED) else "each"]
    if effect.title is not None:
        words.append(effect.title.name)
    return " ".join([*words, _NOUNS[effect.side], _PLACES[effect.area]]).lower()


def _action(card: Card, effect: Effect) -> str:
    target, n, per = _target(card, effect), abs(effect.amount), _multiplier(effect)
    match effect.operation:
        case Operation.DAMAGE:
            return f"deal {n} damage to {target}{per}"
        case Operation.BOOST:
            return f"{target} gains {_count(n, 'point', 'points')}{per}"
        case Operation.DELAY:
            verb = "delay" if effect.amount > 0 else "hasten"
            return f"{verb} the timer of {target} by {n}{per}"
        case Operation.STEAL:
            return f"steal up to {n} money from {target}{per}"
        case Operation.EAT:
            limit = _count(n, "point", "points")
            return f"eat {target}, among other unarmored roles of at most {limit}{per}"
        case Operation.DRAW:
            return f"draw {_count(n, 'card', 'cards')}{per}"
        case Operation.WEATHER if effect.weather is Weather.CLEAR:
            return f"clear the weather {_PLACES[effect.area]}"
        case Operation.WEATHER:
            return f"set {effect.weather.name.lower()} {_PLACES[effect.area]}"
    verb = "gains" if effect.amount > 0 else "loses"
    return f"{target} {verb} {n} {effect.operation.name.lower()}{per}"


def _multiplier(effect: Effect) -> str:
    if effect.multiplier is Multiplier.ONE:
        return ""
    title = effect.multiplier_title
    what = "this unit's money" if title is None else f"the {title.name.lower()} allies in the ring"
    return f", times {what} (at most {MAX_MULTIPLIER})"


def _count(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"
