"""An exact solver for small tactics positions."""

import dataclasses
from typing import Annotated, cast

import jax
import numpy as np

from envs_jax import State
from envs_jax.inputs import InputError
from envs_jax.tactics.state import TacticsState
from plyzero.common.options import Range, checked
from plyzero.tactics.players import kernel, proof, table
from plyzero.tactics.players.position import set_up
from plyzero.tactics.players.proof import UNKNOWN, Question
from plyzero.tactics.scoring import Solution

Nodes = Annotated[int, Range(1, 10**12)]
_FIRST_SHARE = 4096


def prove_bounds(state: State, nodes: int) -> Solution:
    """Proves what it can about one position, looking at no more than `nodes` positions."""
    nodes = checked(nodes, Nodes, "nodes")
    if not isinstance(state, TacticsState) or state.terrain.ndim != 2:
        raise InputError("the solver takes one position of the tactics game")
    state = cast(TacticsState, jax.device_get(state))
    if state.terminated:
        # The rewards are paid once, so a later step may have cleared them.
        red, blue = state.armies.hp.sum(axis=1).tolist()
        decided = min(red, blue) == 0 or abs(red - blue) > state.hp_threshold
        value = int(np.sign(red - blue)) if decided else 0
        return Solution(value, value, 0)
    analysis = Analysis(state, table.new_table(nodes // 16))
    analysis.prove(nodes)
    red_wins, blue_wins = (goal.forced for goal in analysis.goals)
    low = 1 if red_wins else 0 if blue_wins is False else -1
    high = -1 if blue_wins else 0 if red_wins is False else 1
    return Solution(low, high, analysis.nodes)


@dataclasses.dataclass
class Goal:
    """What is proved about one side's win."""

    earliest: int  # it cannot force a wipe-out by an earlier deadline
    forced: bool | None = None  # whether it can force a win of either kind
    exact: bool = False  # whether it can force a wipe-out by `earliest`
    move: int = 0  # the mover's way to force the win or to stop it, if either is proved
    delaying_move: int | None = None  # the mover's way to hold out until `earliest`


class Analysis:
    """The searches of one unfinished position, and what they have proved."""

    def __init__(self, state: TacticsState, entries: np.ndarray) -> None:
        self.setup = set_up(state)
        self.moves = kernel.legal_moves(self.setup)
        self.mover, self.turn_limit = int(state.current_player), int(state.turn_limit)
        self.goals = Goal(int(state.turn) + 1), Goal(int(state.turn) + 1)
        self.nodes = 0
        self._space = proof.workspace(self.setup, np.asarray(state.terrain), entries)

    def ask(self, question: Question, moves: np.ndarray, nodes: int) -> tuple[int, int]:
        """Returns `when` and the deciding move, with the mover held to `moves`."""
        when, move, used = proof.prove(self.setup.board, self._space, moves, question, nodes)
        self.nodes += used
        return when, move

    def prove(self, nodes: int) -> None:
        """Tries to prove or refute each side's win.

        Nobody knows which search is the cheap one, so they take turns, with growing shares. The
        table keeps the work of one that is cut short.
        """
        end, share = self.nodes + nodes, _FIRST_SHARE
        while self.nodes < end and share < 2 * nodes + 2 * _FIRST_SHARE:
            for side in (self.mover, 1 - self.mover):
                for search in (self.deepen, self._search_to_the_end):
                    if self.goals[side].forced is None:
                        search(side, min(share, end - self.nodes))
            if all(goal.forced is not None for goal in self.goals):
                return
            share *= 2

    def deepen(self, side: int, nodes: int) -> None:
        """Looks for a side's quickest wipe-out, by putting off the deadline a turn at a time."""
        goal, end = self.goals[side], self.nodes + nodes
        while not goal.exact and goal.earliest <= self.turn_limit:
            question = Question(side, goal.earliest, False)
            when, move = self.ask(question, self.moves, end - self.nodes)
            if when == UNKNOWN:
                return
            if when <= goal.earliest:
                goal.exact = True
                self._conclude(side, True, move)
            else:
                goal.earliest, goal.delaying_move = when, move

    def _search_to_the_end(self, side: int, nodes: int) -> None:
        when, move = self.ask(Question(side, self.turn_limit, True), self.moves, nodes)
        if when != UNKNOWN:
            self._conclude(side, when <= self.turn_limit, move)

    def _conclude(self, side: int, forced: bool, move: int) -> None:
        self.goals[side].forced, self.goals[side].move = forced, move
        if forced:
            self.goals[1 - side].forced = False
