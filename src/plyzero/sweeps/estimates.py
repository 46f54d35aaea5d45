"""What the matches of several seeds say together, with 95% intervals."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from plyzero.arena import statistics
from plyzero.arena.statistics import Estimate
from plyzero.sweeps.trials import Measure, Score

#: What follows an estimate's name, in the columns of its three numbers.
ENDS = ("", "_low", "_high")


def pooled(matches: Sequence[Score], measure: Measure) -> Estimate:
    """The mean of a match from each seed."""
    estimate = statistics.over_seeds([_of(match, measure) for match in matches])
    return _within(estimate, 0, 1) if measure == "score" else estimate


def paired(pairs: Sequence[tuple[Score, Score]], measure: Measure) -> Estimate:
    """The mean difference within a pair of matches from each seed, with the paired t interval.

    A few seeds may agree by luck, so it is never narrower than the matches' own intervals imply.
    Those of a pair are squared and added (Newcombe, 1998), as if they shared no starts.
    """
    differences = []
    for first, second in pairs:
        ours, theirs = _of(first, measure), _of(second, measure)
        mean = ours.mean - theirs.mean
        below = math.hypot(ours.mean - ours.low, theirs.high - theirs.mean)
        above = math.hypot(ours.high - ours.mean, theirs.mean - theirs.low)
        differences.append((mean, mean - below, mean + above))
    estimate = statistics.over_seeds(differences)
    return _within(estimate, -1, 1) if measure == "score" else estimate


def mean_of(matches: Sequence[Mapping[str, Any]], key: str) -> float | None:
    """The mean of what the runs had spent, if it is known."""
    values = [match[key] for match in matches]
    return None if None in values else sum(values) / len(values)


def whole_mean(matches: Sequence[Score], key: str) -> int | None:
    return None if (mean := mean_of(matches, key)) is None else round(mean)


def columns(name: str, estimate: Estimate) -> dict[str, Any]:
    """An estimate for a row. A game's units may be of any size, so a return keeps its digits."""
    precision = ".4f" if name.startswith("score") else ".5g"
    return {name + end: float(f"{x:{precision}}") for end, x in zip(ENDS, estimate, strict=True)}


def _of(match: Score, measure: Measure) -> Estimate:
    if measure == "score":
        return Estimate(match["score"], match["low"], match["high"])
    return Estimate(match["reward"], match["reward_low"], match["reward_high"])


def _within(estimate: Estimate, lowest: float, highest: float) -> Estimate:
    return Estimate(estimate.mean, max(estimate.low, lowest), min(estimate.high, highest))
