"""What the games say about the die rule in force, and whether they support another."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from plyzero.arena import statistics

HOLDERS = {"first": "the first player", "second": "the second player", "none": "neither player"}
#: A rule is called even only if its whole interval lies this near to a half.
EVEN = 0.05
# A rule is compared with two others, and either comparison may be wrong.
_RISK = 0.025 / 2


class Verdict(NamedTuple):
    """Whole sentences, and the rule that the games support, if there is one."""

    headline: str  # about the rule in force
    finding: str  # the same, with its evidence
    recommended: str | None
    advice: str
    remark: str = ""


def judge(scores: Mapping[str, np.ndarray], in_force: str) -> Verdict:
    """`scores` holds the first player's, by die rule, on the same deals."""

    def fairer(rule: str, than: str) -> bool:
        """Whether the one is shown to be nearer to a half, on whichever side of it that lies."""
        ours, theirs = scores[rule] - 0.5, scores[than] - 0.5
        theirs = theirs * np.sign(theirs.mean())
        return all(
            statistics.bounded_mean(x, _RISK).low > 0 for x in (theirs - ours, theirs + ours)
        )

    headline, standing = _standing(scores[in_force])
    finding = f"The die goes to {HOLDERS[in_force]}. The first player {standing}"
    others = [rule for rule in scores if rule != in_force]
    if better := [rule for rule in others if fairer(rule, in_force)]:
        best = min(better, key=lambda rule: abs(scores[rule].mean() - 0.5))
        remark = f"That is shown to be fairer: the first player then {_standing(scores[best])[1]}"
        for rule in others:
            if rule != best and not fairer(best, rule):
                remark += f" Giving it to {HOLDERS[rule]} may be as fair."
        return Verdict(headline, finding, best, f"Give the die to {HOLDERS[best]}.", remark)
    if all(fairer(in_force, rule) for rule in others):
        return Verdict(
            headline, finding, in_force, "Keep this rule.", "The others are shown to be less fair."
        )
    return Verdict(headline, finding, None, "These games do not show that another rule is fairer.")


def _standing(scores: np.ndarray) -> tuple[str, str]:
    """A short sentence, and the end of a longer one that begins "The first player"."""
    score = statistics.bounded_mean(scores)
    if score.excludes(0.5):
        seat, share = ("first", score.mean) if score.mean > 0.5 else ("second", 1 - score.mean)
        headline = f"The {seat} player has the advantage, and scores {share:.0%}."
        meaning = f"so the {seat} seat has the advantage"
    elif score.low >= 0.5 - EVEN and score.high <= 0.5 + EVEN:
        headline = f"The seats are about even: the first player scores {score.mean:.0%}."
        meaning = f"so the seats are even to within {100 * EVEN:g} points"
    else:
        headline = "The games are too few to tell whether a seat has an advantage."
        meaning = "which are too few to tell whether a seat has an advantage"
    figure = "{:.1%} ({:.1%} to {:.1%})".format(*np.clip(score, 0, 1))
    return headline, f"scores {figure} in {len(scores):,} games, {meaning}."
