"""Proves short forced mates by trying every defence. A side with no move is mated."""

import contextlib
from collections.abc import Iterator

from envs_jax.xiangqi.board import Board, in_check
from envs_jax.xiangqi.notation import read_move

_MOST_PLIES = 20


class _SpentError(Exception):
    """The search has looked at all the positions that it may."""


def plies_to_mate(board: Board, move: str, positions: int) -> int | None:
    """Returns the plies to a mate that is forced after a move, that move included, or None.

    The number is odd if the mover gives the mate. Half of `positions` go to a search of every
    move, and half to a deeper one in which the winner only gives check.
    """
    after, plies = Board(board.points, board.player), 0
    after.push(*read_move(after, move))
    for checks_only in (False, True):
        prover = _Prover(positions // 2, checks_only)
        with contextlib.suppress(_SpentError):
            while plies < _MOST_PLIES:
                if prover.wins(after, plies) if plies % 2 else prover.loses(after, plies):
                    return plies + 1
                plies += 1
    return None


class _Prover:
    def __init__(self, positions: int, checks_only: bool) -> None:
        self._positions, self._checks_only = positions, checks_only

    def wins(self, board: Board, plies: int) -> bool:
        """Whether the side to move can force a mate within that many plies."""
        quiet = []
        for child in self._children(board):
            if not in_check(child.points, child.player):
                quiet.append(child)
            elif self.loses(child, plies - 1):
                return True
        return not self._checks_only and any(self.loses(child, plies - 1) for child in quiet)

    def loses(self, board: Board, plies: int) -> bool:
        """Whether the side to move is mated within that many plies, whatever it does."""
        if not plies:
            return next(board.legal_moves(), None) is None
        return all(self.wins(child, plies - 1) for child in self._children(board))

    def _children(self, board: Board) -> Iterator[Board]:
        for move in board.legal_moves():
            if self._positions <= 0:
                raise _SpentError
            self._positions -= 1
            yield board.after(move)
