"""What the engine teaches: scores for master games, and games of its own.

Masters seldom leave a piece hanging, and resign long before mate. A search meets both all the time,
so the engine's games have random blunders in them and are played out.
"""

import contextlib
import math
import random
from collections.abc import Sequence

from envs_jax import InputError
from envs_jax.xiangqi.board import (
    ADVISOR,
    CANNON,
    ELEPHANT,
    HORSE,
    KING,
    POINTS,
    ROOK,
    SOLDIER,
    Board,
)
from envs_jax.xiangqi.fen import can_stand
from envs_jax.xiangqi.notation import iccs
from experiments.cuhk.teacher import MATE, Analysis, Teacher, board_of, boards, fen_of
from plyzero.store.datasets import Game

# A value is _MATE_VALUE * score / (|score| + _HALF_WAY). Unlike a tanh it still rises when far
# ahead, and it leaves the values above _MATE_VALUE to mates.
_MATE_VALUE, _HALF_WAY, _MATE_DISCOUNT = 0.85, 600, 0.015
_BLUNDERS = 0.1
# Where the game is level, masters are the better guide to which move to play.
_DECISIVE, _LEVEL_WEIGHT = 300, 0.15
_MOST_PLIES, _MOST_ENDING_PLIES = 40, 24
_ATTACKERS = [ROOK] * 2 + [HORSE] * 2 + [CANNON] * 2 + [SOLDIER] * 3
_DEFENDERS = [ADVISOR] * 2 + [ELEPHANT] * 2


def value_of(analysis: Analysis, player: int) -> float:
    """Red's value, from -1 to 1."""
    score = analysis.score
    if analysis.mate_in is None:
        value = _MATE_VALUE * abs(score) / (abs(score) + _HALF_WAY)
    else:
        value = max(1 - _MATE_DISCOUNT * abs(analysis.mate_in), _MATE_VALUE)
    return round(math.copysign(value, score) * (1 - 2 * player), 4)


def score_of(value: float) -> float:
    """Undoes `value_of`, to within a centipawn up to a lead of two rooks."""
    size = (
        MATE if abs(value) >= _MATE_VALUE else _HALF_WAY * abs(value) / (_MATE_VALUE - abs(value))
    )
    return math.copysign(size, value)


def labelled(teacher: Teacher, game: Game, limit: str) -> Game:
    """The game, with the engine's value before each move."""
    before = zip(game.moves, boards(game), strict=False)
    return game._replace(
        values=tuple(value_of(teacher.analyse(b, limit), b.player) for _, b in before)
    )


def played_on(teacher: Teacher, rng: random.Random, games: Sequence[Game], limit: str) -> Game:
    """The engine plays on from a position of a game, which half of the time is its last."""
    game = rng.choice(games)
    plies = rng.choice([rng.randrange(len(game.moves)), len(game.moves)])
    *_, board = boards(game._replace(moves=game.moves[:plies]))
    return play(teacher, rng, board, limit, _MOST_PLIES)


def ending(teacher: Teacher, rng: random.Random, limit: str) -> Game:
    """The engine plays a random ending, in which one side has more attackers."""
    attackers = rng.choice([1, 1, 2, 2, 3])
    stronger = rng.sample(_ATTACKERS, attackers) + rng.sample(_DEFENDERS, rng.randrange(4))
    if rng.random() < 0.5 and ROOK not in stronger:
        stronger[0] = ROOK
    weaker = rng.sample(_ATTACKERS[2:], rng.randrange(attackers))
    weaker += rng.sample(_DEFENDERS, rng.choice([0, 1, 1, 2, 2, 3, 4]))
    return play(teacher, rng, place(rng, stronger, weaker), limit, _MOST_ENDING_PLIES)


def place(rng: random.Random, mover: Sequence[int], other: Sequence[int]) -> Board:
    """A legal position with the two kings and these kinds of piece. Either side may move."""
    player = rng.randrange(2)
    sign = 1 - 2 * player
    pieces = [sign * kind for kind in (KING, *mover)] + [-sign * kind for kind in (KING, *other)]
    while True:
        points = [0] * len(POINTS)
        for piece in sorted(pieces, key=abs):  # Those with the fewest places go first.
            free = [point for point in POINTS if not points[point] and can_stand(piece, point)]
            points[rng.choice(free)] = piece
        with contextlib.suppress(InputError):
            board = board_of(fen_of(Board(points, player)))
            if any(board.legal_moves()):
                return board


def play(teacher: Teacher, rng: random.Random, board: Board, limit: str, plies: int) -> Game:
    """The engine plays both sides, with blunders, until mate, a repetition or that many plies."""
    start, seen, result = fen_of(board), set(), None
    moves: list[str] = []
    values, weights = [], []
    while len(moves) < plies and (position := (*board.points, board.player)) not in seen:
        seen.add(position)
        analysis = teacher.analyse(board, limit)
        if (move := analysis.move) is None:
            result = 2 * board.player - 1
            break
        weight = 1 if abs(analysis.score) >= _DECISIVE else _LEVEL_WEIGHT
        if analysis.mate_in is None and rng.random() < _BLUNDERS:
            move, weight = rng.choice(list(board.legal_moves())), 0
        moves.append(iccs(*move))
        values.append(value_of(analysis, board.player))
        weights.append(weight)
        board.push(*move)
    return Game(start, tuple(moves), result, tuple(values), tuple(weights))
