"""Random positions with few pieces."""

import contextlib
import random
from collections.abc import Sequence

from envs_jax import InputError
from envs_jax.xiangqi.board import KING, POINTS, Board
from envs_jax.xiangqi.fen import can_stand
from experiments.cuhk.teacher import board_of, fen_of


def place(luck: random.Random, mover: Sequence[int], other: Sequence[int]) -> Board:
    """A legal position with the two kings and these kinds of piece. Either side may move."""
    player = luck.randrange(2)
    sign = 1 - 2 * player
    pieces = [sign * kind for kind in (KING, *mover)] + [-sign * kind for kind in (KING, *other)]
    while True:
        points = [0] * len(POINTS)
        for piece in sorted(pieces, key=abs):  # Those with the fewest places go first.
            points[luck.choice([p for p in POINTS if not points[p] and can_stand(piece, p)])] = (
                piece
            )
        with contextlib.suppress(InputError):
            board = board_of(fen_of(Board(points, player)))
            if any(board.legal_moves()):
                return board
