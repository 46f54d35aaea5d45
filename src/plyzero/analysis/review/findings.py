"""What an analysis finds. A value is the mover's rewards to come, in the game's own units."""

import dataclasses
from typing import NamedTuple

import numpy as np

from envs_jax import Env, State
from plyzero.search.dynamics import reward_scale

#: The least sure loss of each verdict, as a share of the reward for a win.
VERDICTS = {"blunder": 0.4, "mistake": 0.2, "inaccuracy": 0.1}
NO_LOSSES = "This agent does not look ahead, so it cannot tell what a move lost."


class Ply(NamedTuple):
    """A whole move in a line of play."""

    player: int
    move: str  # as `env.play` takes it
    name: str  # as players write it


class Reply(NamedTuple):
    """A move that was tried after a candidate. Its value is for the candidate's mover."""

    ply: Ply
    visits: int
    value: float


@dataclasses.dataclass(frozen=True)
class Candidate:
    """A whole move that the mover could make."""

    move: str
    name: str
    #: From searches of this move, as long as each other's. None if the agent does not look ahead.
    value: float | None
    #: Its probability under the search of the whole position, and its last decision's visits.
    share: float
    visits: int
    #: The play that the agent expects, from this move on for as long as the mover can foresee it.
    line: tuple[Ply, ...]
    #: The top of its own tree, the expected reply first.
    replies: tuple[Reply, ...] = ()
    proved: bool = False


@dataclasses.dataclass(frozen=True)
class PositionAnalysis:
    """An agent's opinion of one position, from what its mover knows. Notebooks show it inline."""

    env: Env = dataclasses.field(repr=False, compare=False)
    state: State = dataclasses.field(repr=False, compare=False)
    agent: str
    mover: int
    value: float
    #: The best comes first.
    moves: tuple[Candidate, ...]
    #: The network's value before any search, if the searches drew cards or dice and so are noisy.
    steady_value: float | None = None
    #: The one of them that was played, if one was.
    played: Candidate | None = None
    #: What it gave away beside the best, and half the width of that figure's 95% interval. That is
    #: infinite where one noisy search showed too small a loss to be worth measuring again.
    loss: float = 0.0
    margin: float = 0.0
    #: Whether it is among the moves that the agent itself mixes, so as not to be predictable.
    mixed: bool = False

    @property
    def best(self) -> Candidate:
        return self.moves[0]

    @property
    def sure_loss(self) -> float:
        """The loss that neither noise nor mixing explains, as a share of the reward for a win."""
        return 0.0 if self.mixed else max(self.loss - self.margin, 0) / reward_scale(self.env)

    @property
    def verdict(self) -> str | None:
        """`blunder`, `mistake`, `inaccuracy` or None."""
        return next((name for name, least in VERDICTS.items() if self.sure_loss >= least), None)

    def __str__(self) -> str:
        lines = [f"{self.env.side_name(self.mover)} to move: {self.amount(self.value)}"]
        for move in self.moves:
            value = "" if move.value is None else self.amount(move.value)
            played = " (played)" * (move is self.played)
            line = "; ".join(ply.name for ply in move.line)
            lines.append(f"{value:>8} {move.share:4.0%}  {line}{played}")
        return "\n".join(lines)

    def amount(self, value: float, sign: str = "+") -> str:
        """Writes a value to a hundredth of a win."""
        digits = max(2 - int(np.floor(np.log10(reward_scale(self.env)))), 0)
        return f"{value:{sign}z,.{digits}f}"

    def _repr_html_(self) -> str:
        from plyzero.analysis.review import report

        return report.of_position(self)


@dataclasses.dataclass(frozen=True, repr=False)
class GameAnalysis:
    """An agent's opinion of each move of a game. Notebooks show it inline."""

    env: Env
    agent: str
    #: A name for each seat, which is empty if the file has none.
    players: tuple[str, ...]
    #: Where the game came from, and how it ended.
    source: str
    ending: str
    #: The position before each move, by the move's number. All players' moves count, from 1.
    positions: dict[int, PositionAnalysis]
    #: The numbers of the moves that lost most, worst first.
    worst: tuple[int, ...]
    #: [len(positions) + 1, players]: the rewards paid before each of those moves, and in all.
    paid: np.ndarray
    #: The last position, with its analysis if there is still a move to make.
    end: State
    unfinished: PositionAnalysis | None

    @property
    def has_losses(self) -> bool:
        """Whether the agent looked ahead, without which no move gets a verdict."""
        return all(at.best.value is not None for at in self.positions.values())

    def html(self) -> str:
        """The report, as a page that fetches nothing."""
        from plyzero.analysis.review import report

        return report.page(self)

    def __repr__(self) -> str:
        lines = [f"{self.source}, analysed by {self.agent}"]
        if not self.positions and self.unfinished:
            return f"{lines[0]}\n{self.unfinished}"
        lines.append(f"{len(self.positions)} moves. {self.ending}.")
        for number in self.worst:
            at = self.positions[number]
            assert at.played is not None
            lines.append(
                f"  Move {number}, {self.env.side_name(at.mover)}: {at.played.name} loses "
                f"{at.amount(at.loss, '')} ({at.verdict}); better is {at.best.name}"
            )
        if not self.has_losses:
            lines.append(f"  {NO_LOSSES}")
        elif not any(at.verdict for at in self.positions.values()):
            lines.append("  No mistake was found.")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from plyzero.analysis.review import report

        return report.of_game(self)
