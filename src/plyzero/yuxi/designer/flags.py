"""From suspects to flags.

The survey tests hundreds of cards at once, so some look faulty by chance. Each suspect therefore
plays new deals, and only those decide. The intervals are widened for the number of suspects and of
looks (Bonferroni), so the chance of any false flag on a board is about `RISK` at most.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from plyzero.agents.batching import join, take
from plyzero.arena import statistics
from plyzero.arena.statistics import Estimate
from plyzero.yuxi.designer import deals
from plyzero.yuxi.designer.deals import Deals
from plyzero.yuxi.designer.faults import Fault, faults
from plyzero.yuxi.designer.games import Mark, Simulator
from plyzero.yuxi.designer.survey import SECOND_LOOK, Plan, Played, Survey

RISK = 0.05


@dataclasses.dataclass(frozen=True)
class Flag:
    """A fault, with a position and the moves from it that show it."""

    kind: str
    card: str  # empty if no card is to blame
    finding: str
    reason: str  # in plain words, with its figure
    estimate: Estimate
    games: int
    snapshot: str
    moves: tuple[str, ...]
    picture: str  # the SVG of the position after the moves


@dataclasses.dataclass
class Suspect:
    """A card that may have a fault, and its new games so far."""

    fault: Fault
    card: int
    played: list[Played] = dataclasses.field(default_factory=list)
    values: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(0))

    def estimate(self, risk: float) -> Estimate:
        counted = self.values[~np.isnan(self.values)]
        if self.fault.control:
            return statistics.bounded_mean(counted, risk)
        return statistics.exact_share(counted > 0, risk)

    def past_limit(self, risk: float) -> np.ndarray:
        """Whether the mean, and each end of its interval, lies on the faulty side."""
        return self.fault.side * (np.array(self.estimate(risk)) - self.fault.limit) > 0


def find_suspects(survey: Survey, most: int) -> tuple[list[Suspect], int]:
    """Returns the suspects, and how many more there were past the most for a test."""
    found, left_out = [], 0
    effects = np.array([len(card.effects) for card in survey.env.cards])
    for fault in faults(survey.usual_winning_points()):
        suspicion = fault.suspicion(survey) * (effects >= fault.effects)
        ranked = np.argsort(-suspicion, kind="stable")[: np.sum(suspicion > 0)].tolist()
        found += [Suspect(fault, card) for card in ranked[:most]]
        left_out += len(ranked[most:])
    return found, left_out


def judge(simulator: Simulator, suspects: Sequence[Suspect], plan: Plan, seed: int) -> list[Flag]:
    """Plays on with each suspect until its interval is past the limit, or its mean is not."""
    risk, in_doubt = RISK / max(len(suspects), 1) / plan.looks, list(suspects)
    for number in range(plan.looks):
        games = plan.second_look * 2 ** max(number - 1, 0)  # Each look doubles the games.
        look(simulator, in_doubt, games, (seed, SECOND_LOOK + number))
        verdicts = [(suspect, suspect.past_limit(risk)) for suspect in in_doubt]
        in_doubt = [suspect for suspect, past in verdicts if past[0] and not past.all()]
    flags: dict[tuple[str, int, int], Flag] = {}
    for suspect in suspects:
        same = suspect.fault.kind, suspect.card, suspect.fault.effects
        if suspect.past_limit(risk).all() and same not in flags:
            flags[same] = _flag(simulator, suspect)
    return list(flags.values())


def look(
    simulator: Simulator, suspects: Sequence[Suspect], games: int, seed: Sequence[int]
) -> None:
    """Adds that many new games to each suspect's."""
    if not suspects:
        return
    arms = [_deals(simulator, suspect, games, seed) for suspect in suspects]
    outcomes = simulator.play(join([dealt for pair in arms for dealt in pair]))
    blocks = (take(outcomes, slice(n, n + games)) for n in range(0, len(outcomes.score), games))
    for suspect, pair in zip(suspects, arms, strict=True):
        found, *control = (next(blocks) for _ in pair)
        values = suspect.fault.measure(found) - sum(map(suspect.fault.measure, control))
        suspect.values = np.append(suspect.values, values)
        suspect.played.append(Played(pair[0], found))


def broken_invariants(simulator: Simulator, survey: Survey) -> list[Flag]:
    """One flag if any game broke an invariant, which needs no second look."""
    played = join([*survey.seats.values(), survey.field, survey.anywhere, survey.home])
    if not (broken := played.outcomes.have(Mark.BROKEN)).any():
        return []
    shown = _example(simulator, played, int(broken.argmax()), Mark.BROKEN)
    finding = "the rules' code breaks an invariant in {} of the games"
    share = statistics.exact_share(broken)
    reason = f"It lost a card, or left a counter out of range, in {broken.sum():,} of the games."
    return [Flag("broken invariant", "", finding, reason, share, len(broken), *shown)]


def _deals(simulator: Simulator, suspect: Suspect, games: int, seed: Sequence[int]) -> list[Deals]:
    """The deals with the card and, where the fault has a control, the same without it."""
    env, control = simulator.env, suspect.fault.control
    if control == "average":
        dealt = deals.at_random(env, games, seed)
        others = np.random.default_rng([*seed, 1]).integers(len(env.cards), size=games)
        return [dealt.with_top(suspect.card), dealt.with_top(others)]
    dealt = deals.at_home(env, suspect.card, games, seed)
    return [dealt, dealt.without_watched()] if control else [dealt]


def _flag(simulator: Simulator, suspect: Suspect) -> Flag:
    fault, played = suspect.fault, join(suspect.played)
    severity = fault.example(played.outcomes) if fault.example else fault.side * suspect.values
    shown = _example(
        simulator, played, int(np.nan_to_num(severity, nan=-1e9).argmax()), fault.since
    )
    name, estimate = simulator.env.cards[suspect.card].name, suspect.estimate(0.025)
    reason = fault.reason.format(in_100(estimate))
    return Flag(fault.kind, name, fault.finding, reason, estimate, len(suspect.values), *shown)


def in_100(estimate: Estimate) -> str:
    """A share, or a difference of two, as a number of games in 100 with its interval."""
    games = 100 * np.clip(estimate, -1, 1)
    digits = 1 if np.abs(games).min() < 10 else 0
    return "{:g} ({:g} to {:g})".format(*games.round(digits) + 0)  # Adding 0 mends a -0.


def _example(
    simulator: Simulator, played: Played, game: int, since: Mark
) -> tuple[str, tuple[str, ...], str]:
    first, moves, last = simulator.replay(*played, game, since)
    picture = simulator.env.render(first if since is Mark.BROKEN else last, 0)
    return simulator.env.dump(first), tuple(moves), picture
