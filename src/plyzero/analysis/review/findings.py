"""What an analysis finds. Values are the mover's rewards to come, in the game's own units."""

import dataclasses
from typing import NamedTuple

from envs_jax import Env, State


class Ply(NamedTuple):
    """A whole move in a line of play."""

    player: int
    move: str


@dataclasses.dataclass(frozen=True)
class Candidate:
    """A whole move that the mover could make."""

    move: str
    #: From a search of this move alone. It is None if the agent does not look ahead.
    value: float | None
    #: Its probability under the search of the whole position, and its visits there.
    share: float
    visits: int
    #: The play that the agent expects, beginning with this move.
    line: tuple[Ply, ...] = ()


@dataclasses.dataclass(frozen=True)
class PositionAnalysis:
    """An agent's opinion of one position, from what its mover knows."""

    env: Env = dataclasses.field(repr=False, compare=False)
    state: State = dataclasses.field(repr=False, compare=False)
    agent: str
    mover: int
    value: float
    #: The best comes first.
    moves: tuple[Candidate, ...]
