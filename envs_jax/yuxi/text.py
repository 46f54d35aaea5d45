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
    Title,
    Trigger,
    Weather,
)

_PLACES = {
    Area.HERE: "here",
    Area.CROSS: "in the cross",
    Area.PLUS: "in the plus",
    Area.RING: "in the ring",
    Area.LINE: "in line",
    Area.BOARD: "on the board",
    Area.PLAYED: "on the played cell",
}


def describe(card: Card, foe: str = "", in_play: bool = False) -> str:
    """Returns the rules text: traits, armor, aim and effects. A plain unit has none.

    The text speaks to the card's owner, unless `foe` names the owner to the other player, as in
    "the agent". A unit `in_play` does not state the armor that it came with.
    """
    sentences = [trait.name.capitalize() for trait in card.traits]
    if card.armor and not in_play:
        sentences.append(f"Armor {card.armor}")
    if card.aim is not Aim.EMPTY:  # A unit has none, and nor has a spell whose aim was a mistake.
        sentences.append(_aim(card.aim, foe))
    sentences += [_sentence(card, effect, foe) for effect in card.effects]
    return " ".join(f"{sentence}." for sentence in sentences)


def headline(card: Card) -> str:
    """Returns what is printed above the rules text, such as `blue role, foodie, 2 points`."""
    parts = [f"{card.rarity.name} {card.kind.name}", *(title.name for title in card.titles)]
    if card.is_unit:
        parts.append(_count(card.points, "point", "points"))
    return ", ".join(parts).lower()


def _aim(aim: Aim, foe: str) -> str:
    aims = {Aim.CELL: "any cell", Aim.UNIT: "any unit", Aim.ALLY: "an ally", Aim.ENEMY: "an enemy"}
    if foe:
        aims |= {Aim.ALLY: f"one of {foe}'s units", Aim.ENEMY: "one of your units"}
    return f"{'Aimed' if foe else 'Aim'} at {aims[aim]}"


def _sentence(card: Card, effect: Effect, foe: str) -> str:
    opening = ", ".join(filter(None, [_when(card, effect.trigger, foe), _condition(effect, foe)]))
    action = _action(card, effect, foe)
    text = f"{opening}: {action}" if opening else action
    return text[0].upper() + text[1:]


def _when(card: Card, trigger: Trigger, foe: str) -> str:
    return {
        Trigger.PLAY: "when played" if card.is_unit else "",
        Trigger.ARRIVAL: "when a unit is played in its ring",
        Trigger.CAST: f"when {foe} plays a spell" if foe else "when you play a spell",
        Trigger.TIMER: "every turn" if card.period == 1 else f"every {card.period} turns",
        Trigger.HURT: "when hurt",
        Trigger.DEATH: "when it dies",
        Trigger.CHARGED: f"at {card.threshold} charge",
    }[trigger]


def _condition(effect: Effect, foe: str) -> str:
    count = effect.condition_count
    match effect.condition:
        case Condition.WEATHER if effect.condition_weather is Weather.CLEAR:
            return "in clear weather"
        case Condition.WEATHER:
            return f"in {effect.condition_weather.name.lower()}"
        case Condition.ALLIES | Condition.ENEMIES:
            side = Side.ALLY if effect.condition is Condition.ALLIES else Side.ENEMY
            counted = _units(side, effect.condition_title, foe, many=True)
            return f"with {count} or more {'of ' * bool(foe)}{counted} in the ring"
        case Condition.MONEY:
            return f"with {count} or more money"
        case Condition.BEHIND:
            return f"if {foe} is behind" if foe else "if you are behind"
    return ""


def _units(side: Side, title: Title | None, foe: str, many: bool) -> str:
    """Such as `wild allies`. To the other player these are `the agent's wild units`."""
    owner, nouns = "", ("unit", "units")
    if side is Side.ALLY:
        owner, nouns = (f"{foe}'s", nouns) if foe else ("", ("ally", "allies"))
    elif side is Side.ENEMY:
        owner, nouns = ("your", nouns) if foe else ("", ("enemy", "enemies"))
    return " ".join(filter(None, [owner, title is not None and title.name.lower(), nouns[many]]))


def _target(card: Card, effect: Effect, foe: str) -> str:
    narrowed = effect.side is not Side.ANY or effect.title is not None
    if effect.area is Area.HERE and not narrowed and effect.pick is Pick.ALL:
        return "this unit" if card.is_unit else "the chosen unit"
    owned = bool(foe) and effect.side is not Side.ANY
    if effect.pick is Pick.ALL and effect.area in (Area.HERE, Area.PLAYED):
        which = "the " * (not owned) + _units(effect.side, effect.title, foe, many=False)
    else:
        pick = "each" if effect.pick is Pick.ALL else f"the {effect.pick.name.lower()}"
        which = f"{pick} {'of ' * owned}{_units(effect.side, effect.title, foe, many=owned)}"
    return f"{which} {_PLACES[effect.area]}"


def _action(card: Card, effect: Effect, foe: str) -> str:
    target, n, per = _target(card, effect, foe), abs(effect.amount), _multiplier(effect, foe)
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
            verb = f"{foe} draws" if foe else "draw"
            return f"{verb} {_count(n, 'card', 'cards')}{per}"
        case Operation.WEATHER if effect.weather is Weather.CLEAR:
            return f"clear the weather {_PLACES[effect.area]}"
        case Operation.WEATHER:
            return f"set {effect.weather.name.lower()} {_PLACES[effect.area]}"
    verb = "gains" if effect.amount > 0 else "loses"
    return f"{target} {verb} {n} {effect.operation.name.lower()}{per}"


def _multiplier(effect: Effect, foe: str) -> str:
    if effect.multiplier is Multiplier.ONE:
        return ""
    title = effect.multiplier_title
    allies = "the " * (not foe) + _units(Side.ALLY, title, foe, many=True)
    what = "this unit's money" if title is None else f"{allies} in the ring"
    return f", times {what} (at most {MAX_MULTIPLIER})"


def _count(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"
