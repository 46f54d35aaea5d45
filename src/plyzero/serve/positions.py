"""A position of a game in progress, on the host."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Generic, Self, TypeVar

import jax

from envs_jax import Env, State

E = TypeVar("E", bound=Env)
S = TypeVar("S", bound=State)


@dataclasses.dataclass(frozen=True, eq=False)
class Position(Generic[E, S]):
    """A state of NumPy arrays, with the move that led to it and the position before."""

    env: E
    state: S
    move: str = ""
    before: Self | None = dataclasses.field(default=None, repr=False)

    @property
    def mover(self) -> int:
        return int(self.state.current_player)

    @property
    def legal(self) -> dict[str, tuple[int, ...]]:
        """The decisions of each whole move."""
        # Not `cached_property`, which in Python 3.11 has one lock for all positions.
        if "_legal" not in vars(self):
            vars(self)["_legal"] = self.env.whole_moves(self.state)
        return vars(self)["_legal"]

    def after(self, move: str, seed: int = 0) -> Self:
        """Makes a legal move. Without the game's own seed, it foretells no roll."""
        return type(self)(self.env, self.advanced(self.legal[move], seed), move, self)

    def advanced(self, decisions: Sequence[int], seed: int = 0) -> S:
        """The state after some decisions."""
        state = functools.reduce(lambda s, d: _step(self.env, s, d, seed), decisions, self.state)
        return jax.device_get(state)


@jax.jit
def _step(env: Env[S], state: S, action: int, seed: int) -> S:
    return env.step(state, action, jax.random.key(seed))
