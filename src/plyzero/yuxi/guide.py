"""Yuxi's rules for someone who has read nothing, and the words on its cards."""

from envs_jax.yuxi import Yuxi
from envs_jax.yuxi.cards import MAX_COUNTER, Card, Kind, Title
from envs_jax.yuxi.chain import WAVES
from envs_jax.yuxi.state import DIE_FACES, EXCHANGE_DEPTH, HAND_LIMIT, QUICK_PLAYS
from envs_jax.yuxi.text import Voice, describe
from plyzero.serve.scenes import Guide, Topic
from plyzero.yuxi.scene import kind_and_titles

DIE = f"A die is rolled when the game ends, and its holder adds 1 to {DIE_FACES} to their score."
EXCHANGE = (
    f"You see the top {EXCHANGE_DEPTH} cards of your deck. As your turn begins, you may swap a "
    "card in your hand for one of them. The other player is not told."
)
_WEATHERS = {
    "fog": "The other side cannot aim at the unit here, nor pick it as the strongest or weakest. "
    "Effects on a whole area still reach it.",
    "thunder": "The unit here takes 1 more whenever it is damaged, and gains 1 charge as its "
    "owner's turn ends.",
    "ice": "The unit here is frozen: it scores, but its effects and its timer stop.",
    "erosion": "The unit here loses 1 armor and 1 point as its owner's turn ends.",
}
_AREAS = {
    "cross": "The 4 cells above, below, left and right.",
    "plus": "The cell itself, and the 4 above, below, left and right.",
    "ring": "The 8 cells all round.",
    "in line": "In the same row or column, at any distance.",
    "played cell": "The cell on which a card has just been played.",
}
_COUNTERS = {
    "points": "A unit's life, and its score. At 0 it dies.",
    "armor": "Is lost to damage before points are. It does not score.",
    "money": f"Scores as points do, up to {MAX_COUNTER} a unit. Damage leaves it alone, but it can "
    "be stolen, and it goes with its unit.",
    "timer": "Counts down as its owner's turn ends. At 0 the unit's timed effect fires, and the "
    "timer starts again.",
    "charge": "Builds up until it is full. Then the unit's effect fires, and it returns to 0.",
    "rest": "Turns of sleep. A sleeping unit scores, but its effects and its timer stop.",
}
_TRAITS = {
    "quick": f"Does not use up the turn's main play. A turn has {QUICK_PLAYS} quick plays.",
    "misty": "Its points score twice while it stands in fog.",
    "tasty": "Whoever eats it gains twice its points.",
    "brittle": "It dies when its armor is gone.",
}
_MEAL = "The meal leaves the board without dying, and the eater gains its points."
_OTHER_TERMS = {
    "main": "Any card that is not quick. You may play one in a turn.",
    "pass": "A turn in which no card is played. Two in a row end the game.",
    "frozen": "It stands on ice: it scores, but its effects and its timer stop.",
    "weather": "Fog, thunder, ice or erosion. It stays on its cell until another replaces it.",
    "the die": DIE,
    "+ die": DIE,
    "exchange": EXCHANGE,
    "swap": EXCHANGE,
    "grave": "A player's spent spells and lost units. Both players may look through it.",
    "ally": "A unit on the card's own side. A unit is its own ally.",
    "allies": "Units on the card's own side.",
    "hurt": "It took damage, even if only to its armor, and survived.",
    "eat": _MEAL,
    "ate": _MEAL,
    "strongest": "With the most points. All that tie are picked, but no enemy in fog.",
    "weakest": "With the fewest points. All that tie are picked, but no enemy in fog.",
    "behind": "With the lower score, not counting the die.",
    "role": "A unit: it is played on an empty cell, and stays. It can be eaten.",
    "landscape": "A unit: it is played on an empty cell, and stays. It cannot be eaten.",
    **{
        kind.name.lower(): "A spell: it takes effect once, and goes to the grave."
        for kind in Kind
        if kind not in (Kind.ROLE, Kind.LANDSCAPE)
    },
    **{
        title.name.lower(): "A title. It matters only to the effects that name it."
        for title in Title
    },
}


def guide(env: Yuxi) -> Guide:
    """The rules with this game's options, and the text of every card."""
    rounds, die = env.board.round_limit, env.rules.die
    goal = (
        "Have the higher score, the sum of your units, when the board fills or "
        f"round {rounds} ends."
        + f" The {die} player then adds the die, 1 to {DIE_FACES}."
        * (die != "none")
    )
    end = (
        "The game ends when a turn ends on a full board, when both players pass in a row, or "
        f"after round {rounds}."
        + f" Then the {die} player adds the die, 1 to {DIE_FACES}." * (die != "none")
        + " The higher score wins, and equal scores are a draw."
    )
    turn = [
        f"You draw a card, unless you hold {HAND_LIMIT}. Then you may play one main card and up to "
        f"{QUICK_PLAYS} quick ones, in any order, and you end the turn. Cards cost nothing.",
        "A unit goes on an empty cell, and stays. A spell is aimed at a cell or a unit, takes "
        "effect, and goes to your grave. You never see the other hand or deck.",
        f"An effect may set off others, as when a unit dies, in up to {WAVES} waves.",
    ]
    if env.rules.exchange:
        turn.append(f"The exchange is on. {EXCHANGE}")
    scoring = (
        "A unit's large number is what it scores: its points, doubled if it is misty and in fog, "
        "and its money."
    )
    topics = [
        Topic("A turn", turn),
        Topic("The score and the end", [scoring, end]),
        _table("Units", "Word", _COUNTERS | _TRAITS),
        _table("Where an effect reaches", "Word", _AREAS),
        _table("Weather", "On a cell", _WEATHERS),
    ]
    cards = {card.name: _about(card) for card in env.cards}
    terms = _OTHER_TERMS | _WEATHERS | _AREAS | _COUNTERS | _TRAITS | cards
    return Guide(goal, topics, terms)


def _about(card: Card) -> str:
    """A name in a story may be of either player's card."""
    points = f", {card.points} point{'s' * (card.points != 1)}" * card.is_unit
    text = describe(card, Voice("its owner"))
    return f"{kind_and_titles(card).capitalize()}{points}. {text}".strip()


def _table(heading: str, head: str, meanings: dict[str, str]) -> Topic:
    return Topic(heading, table=[(head, "Meaning"), *meanings.items()])
