"""The faults of design: what makes a card a suspect, and what new games must then show."""

import dataclasses
from collections.abc import Callable
from typing import Literal

import numpy as np

from plyzero.yuxi.designer.games import Mark, Outcomes
from plyzero.yuxi.designer.survey import Survey, lead

#: A score runs away past this many times the usual winner's.
RUNAWAY = 2


@dataclasses.dataclass(frozen=True)
class Fault:
    """A statistic of a card's games that should not pass a limit."""

    kind: str
    #: The sentence for the statistic: a share or, where there is a control, a difference of two.
    finding: str
    #: What is wrong, for a designer. It takes the statistic as a number of games in 100.
    reason: str
    #: The statistic of each game, and NaN for one that does not count.
    measure: Callable[[Outcomes], np.ndarray]
    limit: float
    #: 1 if the fault lies above the limit, and -1 if below.
    side: int
    #: What the card is compared with, on the same deals. Only `average` is played in random decks.
    control: Literal["average", "nothing"] | None = None
    #: The effects that a card needs for this to apply.
    effects: int = 0
    #: The snapshot stands just before this.
    since: Mark = Mark.PLAYED
    #: Its highest value picks the game to show. The default is the statistic's worst.
    example: Callable[[Outcomes], np.ndarray] | None = None

    def suspicion(self, survey: Survey) -> np.ndarray:
        """[cards]: above 0 for a suspect. It is lenient, since it decides nothing by itself."""
        settings = [
            survey.by_card(self.measure(p.outcomes)) for p in (survey.anywhere, survey.home)
        ]
        if self.control is None:
            values = np.hstack(settings)
            counted = np.sum(~np.isnan(values), axis=1)
            rate = np.nansum(values, axis=1) / np.maximum(counted, 1)
            return (self.side * (rate - self.limit) + self.limit / 2) * np.sqrt(counted)
        # The survey has no games without the card, so it is set beside the others.
        excess = [self.side * (values - values.mean(axis=0)) for values in settings]
        likely = [x.mean(axis=1) - x.std(axis=1) / np.sqrt(x.shape[1]) for x in excess]
        # Decks differ in strength, so a card's score at home says little about the card.
        best = likely[0] if self.measure is _score else np.maximum(*likely)
        return best - max(self.limit / 2, 0.02)


def _score(outcomes: Outcomes) -> np.ndarray:
    return np.asarray(outcomes.score, float)


def _marked(mark: Mark) -> Callable[[Outcomes], np.ndarray]:
    return lambda outcomes: outcomes.have(mark).astype(float)


def _once_played(mark: Mark) -> Callable[[Outcomes], np.ndarray]:
    return lambda outcomes: np.where(outcomes.have(Mark.PLAYED), outcomes.have(mark), np.nan)


def faults(usual_winning_points: float) -> list[Fault]:
    """Every kind. On 3x3 a plain card adds about 0.05 of score, and cards spread by about 0.03."""
    ceiling = RUNAWAY * usual_winning_points
    return [
        Fault(
            "dominant",
            "in a random deck it scores {} more than the average card",
            "It is too strong. In a random deck it wins {} more games in 100 than the average "
            "card does.",
            _score,
            limit=0.075,
            side=1,
            control="average",
            example=lambda outcomes: np.where(outcomes.have(Mark.PLAYED), lead(outcomes), np.nan),
        ),
        Fault(
            "never worth playing",
            "it is played in {} of the games that it starts in hand",
            "The agent leaves it in hand. It is played in only {} of 100 games that start with it.",
            _marked(Mark.PLAYED),
            limit=0.1,
            side=-1,
        ),
        Fault(
            "never worth playing",
            "its own decks score {} more with it than with no card in its place",
            "It does next to nothing for its decks, or harms them. Beside having no card in its "
            "place, it changes their wins in 100 games by {}.",
            _score,
            limit=0.025,
            side=-1,
            control="nothing",
        ),
        *(
            Fault(
                "never fires",
                f"its {place} effect acts in {{}} of the games in which it is played",
                f"Its {place} effect is dead text. It acts in only {{}} of 100 games in which the "
                "card is played.",
                _once_played(mark),
                limit=0.02,
                side=-1,
                effects=number,
            )
            for number, place, mark in (
                (1, "first", Mark.FIRST_ACTED),
                (2, "second", Mark.SECOND_ACTED),
            )
        ),
        Fault(
            "runaway score",
            f"its side passes {ceiling:g} points in {{}} more of the games than without it",
            f"Its side's points snowball. They pass {ceiling:g}, where a usual winner has "
            f"{usual_winning_points:g}, in {{}} more games in 100 than without it.",
            lambda outcomes: (outcomes.points[:, 0] > ceiling).astype(float),
            limit=0.05,
            side=1,
            control="nothing",
            example=lambda outcomes: outcomes.points[:, 0].astype(float),
        ),
        Fault(
            "chain cut off",
            "a fourth wave would have triggered it in {} of the games",
            "It is part of a chain of effects that runs on until the rules stop it, in {} of 100 "
            "games.",
            _marked(Mark.CUT_OFF),
            limit=0.01,
            side=1,
            since=Mark.CUT_OFF,
        ),
        Fault(
            "stalling",
            "the round limit ends {} more of the games than without it",
            "It keeps the board from filling up. The round limit ends {} more games in 100 than "
            "without it.",
            lambda outcomes: outcomes.stalled.astype(float),
            limit=0.1,
            side=1,
            control="nothing",
        ),
    ]
