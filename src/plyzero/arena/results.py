"""The result of a match."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from plyzero.arena import statistics
from plyzero.arena.games import PlayedGame
from plyzero.arena.returns import bounds_of, format_return, has_stakes, is_zero_sum
from plyzero.arena.statistics import Estimate


@dataclasses.dataclass(frozen=True)
class MatchResult:
    """The result for the first agent, with 95% intervals.

    A game's score is the share of opponents that the agent finishes ahead of, where a tie counts a
    half. It is a win if that is over a half, and a loss if it is under.
    """

    wins: int
    draws: int
    losses: int
    #: Games that the limit on decisions stopped. The intervals allow for their going either way.
    unfinished: int
    score: float
    score_low: float
    score_high: float
    #: The mean return, in the game's own units.
    reward: float
    reward_low: float
    reward_high: float
    elo: float
    elo_low: float
    elo_high: float
    games: tuple[PlayedGame, ...] = dataclasses.field(repr=False)
    opening_moves: int = 0
    #: What the match took from its runs, in words.
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, games: Iterable[PlayedGame], opening_moves: int = 0, notes: tuple[str, ...] = ()
    ) -> Self:
        """Sums up games. With none, nothing is known."""
        games = tuple(sorted(games, key=lambda game: (game.deal, game.seat)))
        score, reward = _estimates(games) if games else (Estimate(0.5, 0, 1), Estimate(0, -1, 1))
        elo, elo_low, elo_high = (statistics.elo(value, len(games)) for value in score)
        counts = *_counts(games), sum(not game.finished for game in games)
        return cls(*counts, *score, *reward, elo, elo_low, elo_high, games, opening_moves, notes)

    @property
    def opponent_reward(self) -> float:
        """The second agent's mean return, for each seat that it took."""
        return float(_returns(self.games)[:, 1:].mean()) if self.games else 0.0

    def to_dict(self) -> dict[str, Any]:
        """The result for JSON. `by_seat` holds the counts as player 0, as player 1, and so on."""
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        counts = (_counts([g for g in self.games if g.seat == s]) for s in range(self._seats))
        return fields | {
            "games": len(self.games),
            "notes": list(self.notes),
            "opponent_reward": self.opponent_reward,
            "by_seat": [dict(zip(("wins", "draws", "losses"), c, strict=True)) for c in counts],
        }

    def to_log(self) -> dict[str, float]:
        """The score and the mean return with their intervals, as runs and sweeps record them."""
        score = {"score": self.score, "low": self.score_low, "high": self.score_high}
        return score | {
            name: getattr(self, name) for name in ("reward", "reward_low", "reward_high")
        }

    def __str__(self) -> str:
        text = f"{self.wins} wins, {self.draws} draws, {self.losses} losses"
        if self._seats > 2:
            text = f"{self.wins} in the top half, {self.draws} in the middle, {self.losses} below"
        text += f", {self.unfinished} unfinished: " if self.unfinished else ": "
        score = f"score {self.score:.1%} (95%: {self.score_low:.1%} to {self.score_high:.1%})"
        if has_stakes(returns := _returns(self.games)):
            mean, low, high = map(format_return, (self.reward, self.reward_low, self.reward_high))
            text += f"mean return {mean} (95%: {low} to {high})"
            if not is_zero_sum(returns):
                text += f" to the opponent's {format_return(self.opponent_reward)}"
            text += f", {score}"
        else:
            text += f"{score}, Elo {self.elo:+.0f} ({self.elo_low:+.0f} to {self.elo_high:+.0f})"
        text += f", after {self.opening_moves} random opening moves" if self.opening_moves else ""
        return "; ".join([text, *self.notes])

    @property
    def _seats(self) -> int:
        return len(self.games[0].returns) if self.games else 2


def _counts(games: Sequence[PlayedGame]) -> tuple[int, int, int]:
    """Wins, draws and losses."""
    scores = [game.score for game in games if game.finished]
    return sum(s > 0.5 for s in scores), scores.count(0.5), sum(s < 0.5 for s in scores)


def _returns(games: Sequence[PlayedGame]) -> np.ndarray:
    return np.array([(game.reward, *game.opponent_returns) for game in games])


def _estimates(games: Sequence[PlayedGame]) -> tuple[Estimate, Estimate]:
    """The score and the mean return. The games of one deal, or of one opening, count as a unit."""
    deals = np.array([game.deal if game.opening is None else game.opening for game in games])
    finished, returns = np.array([game.finished for game in games]), _returns(games)

    def estimate(values: np.ndarray, bounds: tuple[float, float]) -> Estimate:
        worst, best = (
            statistics.mean_return(
                np.where(finished, values, bound), bounds, deals, len(games[0].returns)
            )
            for bound in bounds
        )
        return Estimate(float(values.mean()), worst.low, best.high)

    scores = np.array([game.score for game in games])
    return estimate(scores, (0, 1)), estimate(returns[:, 0], bounds_of(returns))
