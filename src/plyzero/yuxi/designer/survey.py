"""The games behind a balance report, for one card file on one board."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from envs_jax.yuxi import Yuxi
from envs_jax.yuxi.rules import DIE_RULES
from plyzero.agents.batching import join
from plyzero.yuxi.designer import deals
from plyzero.yuxi.designer.deals import Deals
from plyzero.yuxi.designer.games import Outcomes, Simulator
from plyzero.yuxi.designer.seats import Verdict, judge

# The streams of random numbers under a report's seed. Those from SECOND_LOOK on are for flags.
SEATS, FIELD, ANYWHERE, HOME, SECOND_LOOK = range(5)
_FEWEST = 4


class Plan(NamedTuple):
    """How many games to play."""

    seats: int  # for each die rule
    deck: int  # for each deck, at least
    anywhere: int  # for each card, in random decks
    home: int  # for each card, in its own decks
    second_look: int  # for each suspect at first, and more while it is in doubt
    looks: int = 3  # at most
    suspects: int = 12  # at most, for each test. The most suspicious come first.

    @classmethod
    def of(cls, env: Yuxi, scale: float) -> "Plan":
        *games, looks, suspects = _PLANS[env.board.name]
        return cls._make([*(max(round(scale * n), _FEWEST) for n in games), looks, suspects])

    def rounds(self, env: Yuxi) -> int:
        """How often every two decks meet."""
        return math.ceil(self.deck / (2 * (len(env.decks) - 1)))

    def games(self, env: Yuxi) -> int:
        """All but those for suspects, whose number is not known beforehand."""
        field = self.rounds(env) * len(env.decks) * (len(env.decks) - 1)
        return len(DIE_RULES) * self.seats + field + len(env.cards) * (self.anywhere + self.home)


# A game takes about 2.5 times as long on 4x4 as on 3x3, and 5 times on 6x4. 2,500 games put a seat
# within 2 points, and 600 a deck within 5.
_PLANS = {
    "3x3": Plan(seats=3000, deck=840, anywhere=300, home=48, second_look=300, looks=5, suspects=20),
    "4x4": Plan(seats=2600, deck=630, anywhere=120, home=24, second_look=200),
    "6x4": Plan(seats=2500, deck=630, anywhere=50, home=14, second_look=150),
}


class Played(NamedTuple):
    """Deals and how they went."""

    deals: Deals
    outcomes: Outcomes


@dataclasses.dataclass(frozen=True)
class Survey:
    """The games for a card are a block of `anywhere`, and of `home`. Blocks share their deals."""

    env: Yuxi
    seats: dict[str, Played]  # by die rule, on the same deals
    field: Played
    anywhere: Played
    home: Played

    def by_card(self, values: np.ndarray) -> np.ndarray:
        """Lays a statistic of `anywhere` or `home` out as [cards, deals]."""
        return values.reshape(len(self.env.cards), -1)

    def against_average(self, values: np.ndarray) -> np.ndarray:
        """[cards, deals]: a statistic of `anywhere`, less its mean over all cards on that deal."""
        by_card = self.by_card(values.astype(float))
        return by_card - by_card.mean(axis=0)

    def first_player(self, die: str) -> tuple[np.ndarray, np.ndarray]:
        """The starter's score, and lead in points before the die, in each game under a rule."""
        dealt, outcomes = self.seats[die]
        sign = 1 - 2 * dealt.starter
        return 0.5 + sign * (outcomes.score - 0.5), sign * lead(outcomes)

    def verdict(self) -> Verdict:
        """What these games say about the game's own die rule."""
        return judge({d: self.first_player(d)[0] for d in self.seats}, self.env.rules.die)

    def usual_winning_points(self) -> float:
        """The median of a game's higher score."""
        return float(np.median(self.field.outcomes.points.max(axis=1)))

    def meetings(self) -> np.ndarray:
        """[decks, decks, rounds, 2]: the first deck's scores against the second; NaN on itself."""
        count, (dealt, outcomes) = len(self.env.decks), self.field
        scores = outcomes.score.reshape(-1, count * (count - 1) // 2, 2).swapaxes(0, 1)
        first, second = dealt.decks[: 2 * len(scores) : 2].T
        table = np.full((count, count, *scores.shape[1:]), np.nan)
        table[first, second], table[second, first] = scores, 1 - scores
        return table

    def against_field(self) -> np.ndarray:
        """[decks, deals, 2]: each deck's scores against all the others."""
        count = len(self.env.decks)
        return self.meetings()[~np.eye(count, dtype=bool)].reshape(count, -1, 2)


def lead(outcomes: Outcomes) -> np.ndarray:
    """Player 0's final lead in points, before the die."""
    return outcomes.points[:, 0] - outcomes.points[:, 1]


def survey(simulator: Simulator, plan: Plan, seed: int) -> Survey:
    """Plays all the games that are known beforehand."""
    env, cards = simulator.env, range(len(simulator.env.cards))

    def play(dealt: Deals, die: str | None = None) -> Played:
        return Played(dealt, simulator.play(dealt, die))

    seats = deals.at_random(env, plan.seats, (seed, SEATS))
    anywhere = deals.at_random(env, plan.anywhere, (seed, ANYWHERE))
    return Survey(
        env,
        seats={die: play(seats, die) for die in DIE_RULES},
        field=play(deals.round_robin(env, plan.rounds(env), (seed, FIELD))),
        anywhere=play(join([anywhere.with_top(card) for card in cards])),
        home=play(join([deals.at_home(env, c, plan.home, (seed, HOME)) for c in cards])),
    )
