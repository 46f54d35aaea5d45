"""A card's text, generated from its data."""

from typing import NamedTuple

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


class Voice(NamedTuple):
    """How a text speaks of the card's owner, and whether its reader is the other player."""

    owner: str = "you"
    to_enemy: bool = False

    def owner_does(self, with_you: str, otherwise: str) -> str:
        return f"{self.owner} {with_you if self.owner == 'you' else otherwise}"


_TO_OWNER = Voice()


def describe(card: Card, voice: Voice = _TO_OWNER, in_play: bool = False) -> str:
    """Returns the rules text: traits, armor, aim and effects. A plain unit has none.

    A unit `in_play` does not state the armor that it came with.
    """
    sentences = [trait.name.capitalize() for trait in card.traits]
    if card.armor and not in_play:
        sentences.append(f"Armor {card.armor}")
    if card.aim is not Aim.EMPTY:  # A unit has none, and nor has a spell whose aim was a mistake.
        sentences.append(_aim(card.aim, voice))
    sentences += [_sentence(card, effect, voice) for effect in card.effects]
    return " ".join(f"{sentence}." for sentence in sentences)


def headline(card: Card) -> str:
    """Returns what is printed above the rules text, such as `blue role, foodie, 2 points`."""
    parts = [f"{card.rarity.name} {card.kind.name}", *(title.name for title in card.titles)]
    if card.is_unit:
        parts.append(_count(card.points, "point", "points"))
    return ", ".join(parts).lower()


def _aim(aim: Aim, voice: Voice) -> str:
    aims = {Aim.CELL: "any cell", Aim.UNIT: "any unit", Aim.ALLY: "an ally", Aim.ENEMY: "an enemy"}
    if voice.to_enemy:
        aims |= {Aim.ALLY: f"one of {voice.owner}'s units", Aim.ENEMY: "one of your units"}
    return f"{'Aimed' if voice.to_enemy else 'Aim'} at {aims[aim]}"


def _sentence(card: Card, effect: Effect, voice: Voice) -> str:
    opening = ", ".join(
        filter(None, [_when(card, effect.trigger, voice), _condition(effect, voice)])
    )
    action = _action(card, effect, voice)
    text = f"{opening}: {action}" if opening else action
    return text[0].upper() + text[1:]


def _when(card: Card, trigger: Trigger, voice: Voice) -> str:
    return {
        Trigger.PLAY: "when played" if card.is_unit else "",
        Trigger.ARRIVAL: "when a unit is played in its ring",
        Trigger.CAST: f"when {voice.owner_does('play', 'plays')} a spell",
        Trigger.TIMER: "every turn" if card.period == 1 else f"every {card.period} turns",
        Trigger.HURT: "when hurt",
        Trigger.DEATH: "when it dies",
        Trigger.CHARGED: f"at {card.threshold} charge",
    }[trigger]


def _condition(effect: Effect, voice: Voice) -> str:
    count = effect.condition_count
    match effect.condition:
        case Condition.WEATHER if effect.condition_weather is Weather.CLEAR:
            return "in clear weather"
        case Condition.WEATHER:
            return f"in {effect.condition_weather.name.lower()}"
        case Condition.ALLIES | Condition.ENEMIES:
            side = Side.ALLY if effect.condition is Condition.ALLIES else Side.ENEMY
            counted = _units(side, effect.condition_title, voice, many=True)
            return f"with {count} or more {'of ' * voice.to_enemy}{counted} in the ring"
        case Condition.MONEY:
            return f"with {count} or more money"
        case Condition.BEHIND:
            return f"if {voice.owner_does('are', 'is')} behind"
    return ""


def _units(side: Side, title: Title | None, voice: Voice, many: bool) -> str:
    """Such as `wild allies`. To the other player these are `the agent's wild units`."""
    owner, nouns = "", ("unit", "units")
    if side is Side.ALLY:
        owner, nouns = (f"{voice.owner}'s", nouns) if voice.to_enemy else ("", ("ally", "allies"))
    elif side is Side.ENEMY:
        owner, nouns = ("your", nouns) if voice.to_enemy else ("", ("enemy", "enemies"))
    titled = "" if title is None else title.name.lower()
    return " ".join(filter(None, [owner, titled, nouns[many]]))


def _target(card: Card, effect: Effect, voice: Voice) -> str:
    narrowed = effect.side is not Side.ANY or effect.title is not None
    if effect.area is Area.HERE and not narrowed and effect.pick is Pick.ALL:
        return "this unit" if card.is_unit else "the chosen unit"
    owned = voice.to_enemy and effect.side is not Side.ANY
    if effect.pick is Pick.ALL and effect.area in (Area.HERE, Area.PLAYED):
        which = "the " * (not owned) + _units(effect.side, effect.title, voice, many=False)
    else:
        pick = "each" if effect.pick is Pick.ALL else f"the {effect.pick.name.lower()}"
        which = f"{pick} {'of ' * owned}{_units(effect.side, effect.title, voice, many=owned)}"
    return f"{which} {_PLACES[effect.area]}"


def _action(card: Card, effect: Effect, voice: Voice) -> str:
    target, n, per = _target(card, effect, voice), abs(effect.amount), _multiplier(effect, voice)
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
            verb = "draw" if voice.owner == "you" else f"{voice.owner} draws"
            return f"{verb} {_count(n, 'card', 'cards')}{per}"
        case Operation.WEATHER if effect.weather is Weather.CLEAR:
            return f"clear the weather {_PLACES[effect.area]}"
        case Operation.WEATHER:
            return f"set {effect.weather.name.lower()} {_PLACES[effect.area]}"
    verb = "gains" if effect.amount > 0 else "loses"
    return f"{target} {verb} {n} {effect.operation.name.lower()}{per}"


def _multiplier(effect: Effect, voice: Voice) -> str:
    if effect.multiplier is Multiplier.ONE:
        return ""
    title = effect.multiplier_title
    allies = "the " * (not voice.to_enemy) + _units(Side.ALLY, title, voice, many=True)
    what = "this unit's money" if title is None else f"{allies} in the ring"
    return f", times {what} (at most {MAX_MULTIPLIER})"


def _count(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"
