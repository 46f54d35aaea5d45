"""`plyzero mahjong rates` as a Python function."""

import dataclasses
from typing import Any, NamedTuple, Self

import numpy as np

from plyzero.agents.specs import AgentLike
from plyzero.arena import MatchResult, match, statistics
from plyzero.arena.openings import Split
from plyzero.arena.statistics import Estimate

_LABELS = "Wins", "Deals in", "Riichi", "Calls"


class Rates(NamedTuple):
    """The shares of hands in which a player did each thing, with their 95% intervals."""

    win: Estimate
    #: Another player won by ron on this one's tile.
    deal_in: Estimate
    riichi: Estimate
    #: The player opened their hand, by chi, pon or kan.
    call: Estimate


@dataclasses.dataclass(frozen=True)
class RatesResult:
    """A match, and the rates of both sides in it. The opponent's are for each seat that it took."""

    match: MatchResult
    agent: Rates
    opponent: Rates

    @classmethod
    def of(cls, played: MatchResult) -> Self:
        """Counts them in a match of `mahjong`. The hands of one deal count as a unit."""
        events = np.array([_events(game.end) for game in played.games])  # [games, events, players]
        deals, seats = np.array([(game.deal, game.seat) for game in played.games]).T
        own = events[np.arange(len(seats)), :, seats]
        sides = own.astype(float), (events.sum(axis=2) - own) / (events.shape[2] - 1)
        agent, opponent = (
            Rates(*(statistics.score(shares, deals, events.shape[2]) for shares in side.T))
            for side in sides
        )
        return cls(played, agent, opponent)

    def to_dict(self) -> dict[str, Any]:
        """The result for JSON."""
        return self.match.to_dict() | {
            side: {event: rate.to_dict() for event, rate in rates._asdict().items()}
            for side, rates in (("agent", self.agent), ("opponent", self.opponent))
        }

    def __str__(self) -> str:
        columns = [
            [side, *("{:.1%} ({:.1%} to {:.1%})".format(*rate) for rate in rates)]
            for side, rates in (("Agent", self.agent), ("Opponent", self.opponent))
        ]
        rows = ("{:10}{:26}{}".format(*row) for row in zip(("", *_LABELS), *columns, strict=True))
        return "\n".join([str(self.match), *rows])


def rates(
    agent: AgentLike,
    opponent: AgentLike = "greedy",
    *,
    games: int = 1000,
    seed: int = 0,
    split: Split | None = None,
    progress: bool = False,
) -> RatesResult:
    """Plays a match, and says how often each side wins, deals in, declares riichi and calls.

    Args:
      agent: An `Agent`, a run, or text such as `pretrained`. It plays each deal in all four seats.
      opponent: The same, for the other three seats.
      games: How many hands.
      seed: Fixes the deals and every random choice.
      split: Whose deals to use: `train`, `validation` or, by default, `test`.
      progress: Whether to show a progress bar on standard error, if that is a terminal.
    """
    played = match(
        "mahjong", agent, opponent, games=games, seed=seed, split=split, progress=progress
    )
    return RatesResult.of(played)


def _events(end: Any) -> list[np.ndarray]:
    """Who did each thing in a finished hand."""
    from envs_jax.mahjong.notation import dealt_in  # Without the extra, the match says so first.

    loser = np.arange(len(end.has_won)) == dealt_in(end)
    return [end.has_won, loser, end.riichi | end.riichi_declared, ~end.is_hand_concealed]
