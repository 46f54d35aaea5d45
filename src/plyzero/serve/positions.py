"""A position of a game in progress, on the host."""

import dataclasses
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, Self, TypeVar

import jax
import numpy as np
from jax import Array

from envs_jax import Env, State
from envs_jax.traits import needs_key

E = TypeVar("E", bound=Env)
S = TypeVar("S", bound=State)
T = TypeVar("T")


@dataclasses.dataclass(frozen=True, eq=False)
class Position(Generic[E, S]):
    """A state of NumPy arrays, with the move that led to it and the position before."""

    env: E
    state: S
    move: str = ""
    before: Self | None = dataclasses.field(default=None, repr=False)
    #: That move's decisions, each with the data of the key that it was given.
    steps: tuple[tuple[int, np.ndarray], ...] = ()
    #: The decisions taken since the start, and what they have paid each player.
    decisions: int = 0
    returns: np.ndarray | None = None
    _known: dict[Hashable, Any] = dataclasses.field(default_factory=dict, init=False, repr=False)

    @property
    def mover(self) -> int:
        return int(self.state.current_player)

    @property
    def legal(self) -> dict[str, tuple[int, ...]]:
        """The decisions of each whole move."""
        return self.remembered("legal", lambda: self.env.whole_moves(self.state))

    def remembered(self, name: Hashable, find: Callable[[], T]) -> T:
        """Works something out about this position only once."""
        if name not in self._known:
            self._known[name] = find()
        found: T = self._known[name]
        return found

    @property
    def line(self) -> list[Self]:
        """The positions from the start up to this one."""
        line = [self]
        while earlier := line[-1].before:
            line.append(earlier)
        return line[::-1]

    @property
    def last_turn(self) -> list[tuple[Self, Self]]:
        """The positions before and after each of the last moves that one player made in a row."""
        steps: list[tuple[Self, Self]] = []
        after = self
        while after.before and (not steps or after.before.mover == after.mover):
            steps.append((after.before, after))
            after = after.before
        return steps[::-1]

    def after(self, move: str, seed: int = 0) -> Self:
        """Makes a legal move. Without the game's own seed, it foretells no roll."""
        return self.advanced(self.legal[move], seed, move)

    def advanced(self, actions: Sequence[int], seed: int = 0, move: str = "") -> Self:
        """Takes the decisions of a move, or the first of them."""
        state, steps = self.state, list[tuple[int, np.ndarray]]()
        returns = np.zeros(self.env.num_players) if self.returns is None else self.returns
        for number, action in enumerate(actions, self.decisions):
            # Stored games that roll only at their end did so with the seed's own key.
            fold = number if needs_key(self.env) else None
            state, key, goes_on = jax.device_get(_step(self.env, state, action, seed, fold))
            steps.append((action, key))
            returns = returns + state.rewards
            if not goes_on:  # A roll too rare for `whole_moves` to have met may cut a move short.
                break
        taken = self.decisions + len(steps)
        return type(self)(self.env, state, move, self, tuple(steps), taken, returns)


def first_state(env: Env[S], seed: int = 0) -> S:
    """Draws a start, as NumPy arrays."""
    state: S = jax.device_get(_init(env, seed))
    return state


@jax.jit
def _init(env: Env[S], seed: int) -> S:
    return env.init(jax.random.key(seed))


@jax.jit
def _step(
    env: Env[S], state: S, action: int, seed: int, fold: int | None
) -> tuple[S, Array, Array]:
    key = jax.random.key(seed)
    key = key if fold is None else jax.random.fold_in(key, fold)
    after = env.step(state, action, key)
    return after, jax.random.key_data(key), env.mid_move(after) & ~after.terminated
