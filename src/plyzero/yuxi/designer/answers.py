"""What a report found on one board, in a few plain sentences, for the page and the terminal."""

from collections.abc import Sequence

from plyzero.arena import statistics
from plyzero.yuxi.designer.flags import RISK, Flag
from plyzero.yuxi.designer.survey import Survey
from plyzero.yuxi.designer.tables import Row

_MOST_NAMES = 5


def standings(survey: Survey) -> dict[str, int]:
    """By deck: 1 if it is shown to be better than even, -1 if worse, and otherwise 0.

    The best of many decks looks good by luck alone, so the intervals are widened for their number
    (Bonferroni).
    """
    decks = survey.env.decks
    risk = RISK / 2 / len(decks)
    scores = (statistics.bounded_mean(x, risk) for x in survey.against_field().mean(axis=2))
    return {d.name: (s.low > 0.5) - (s.high < 0.5) for d, s in zip(decks, scores, strict=True)}


def on_decks(survey: Survey, rows: Sequence[Row]) -> str:
    """`rows` has the decks, the best first."""
    standing, (best, *_, worst) = standings(survey), rows
    luck = {
        (True, True): "Both are further from even than luck explains.",
        (True, False): "The worst may only have been unlucky.",
        (False, True): "The best may only have been lucky.",
        (False, False): "Both may be luck.",
    }[standing[best["deck"]] > 0, standing[worst["deck"]] < 0]
    return (
        f"{best['deck']} did best ({best['score'].mean:.0%}), "
        f"and {worst['deck']} worst ({worst['score'].mean:.0%}). {luck}"
    )


def by_card(flags: Sequence[Flag]) -> list[str]:
    """The names of the flagged cards. Those whose faults touch most games come first."""
    ranked = sorted(flags, key=lambda flag: (flag.card != "", -abs(flag.estimate.mean)))
    return list(dict.fromkeys(flag.card for flag in ranked))


def on_cards(flags: Sequence[Flag]) -> str:
    """The flags may be of several boards."""
    names = by_card(flags)
    broken = "The rules' code breaks an invariant. " * ("" in names)
    if not (names := list(filter(None, names))):
        return f"{broken}No card is shown to have a fault."
    return f"{broken}{counted(len(names), 'card')} to fix: {listed(names)}."


def on_changes(rows: Sequence[Row], die: str) -> str:
    """What a new card file did, under the die rule in force."""

    def moved(*kinds: str) -> list[Row]:
        found = (r for r in rows if r["what"] in kinds and r["change"].excludes(0))
        return sorted(found, key=lambda row: -abs(row["change"].mean))

    sentences = [
        f"The first player's score went from {row['before'].mean:.0%} to {row['after'].mean:.0%}."
        for row in moved("die")
        if row["name"] == die
    ]
    for what, words in ("edited card", "Edited cards"), ("deck", "Decks"):
        if shifts := [f"{row['name']} ({100 * row['change'].mean:+.0f})" for row in moved(what)]:
            sentences.append(f"{words} that moved, in wins per 100 games: {listed(shifts)}.")
    if moved("edited card", "deck"):
        sentences.append("Luck alone moves one in twenty.")
    for what, words in ("flag raised", "Newly"), ("flag not raised again", "No longer"):
        if names := list(dict.fromkeys(r["name"] for r in rows if r["what"] == what)):
            sentences.append(f"{words} flagged: {listed(names, '; ')}.")
    if any(row["what"].startswith("flag") for row in rows):
        sentences.append("A flag near its limit can come and go by luck.")
    return " ".join(sentences) or "These games show no change in seats, decks, cards or flags."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[str], between: str = ", ") -> str:
    """The first few, and the number of the rest."""
    if len(names) > _MOST_NAMES + 1:
        names = [*names[:_MOST_NAMES], f"and {len(names) - _MOST_NAMES} more"]
    return between.join(names)
