"""What the engine teaches: scores for master games, and games of its own.

Masters seldom leave a piece hanging, and resign long before mate. A search meets both all the time,
so the engine's games have random blunders in them and are played out.
"""

import math
import random
from collections.abc import Sequence

from envs_jax.xiangqi.board import ADVISOR, CANNON, ELEPHANT, HORSE, ROOK, SOLDIER, Board
from envs_jax.xiangqi.positions import iccs
from experiments.cuhk import endings
from experiments.cuhk.teacher import MATE, Teacher, Verdict, boards, fen_of
from plyzero.store.datasets import Game

# A value is _SURE * score / (|score| + _HALF_WAY). Unlike a tanh it still rises when far ahead, and
# it leaves the values above _SURE to mates.
_SURE, _HALF_WAY, _A_MOVE_LATER = 0.85, 600, 0.015
_BLUNDERS = 0.1
# Where the game is level, masters are the better guide to which move to play.
_DECISIVE, _LEVEL_WEIGHT = 300, 0.15
_MOST_PLIES, _MOST_ENDING_PLIES = 40, 24
_ATTACKERS = [ROOK] * 2 + [HORSE] * 2 + [CANNON] * 2 + [SOLDIER] * 3
_DEFENDERS = [ADVISOR] * 2 + [ELEPHANT] * 2


def value_of(verdict: Verdict, player: int) -> float:
    """Red's value, from -1 to 1."""
    score = verdict.score
    if verdict.mate_in is None:
        value = _SURE * abs(score) / (abs(score) + _HALF_WAY)
    else:
        value = max(1 - _A_MOVE_LATER * abs(verdict.mate_in), _SURE)
    return round(math.copysign(value, score) * (1 - 2 * player), 4)


def score_of(value: float) -> float:
    """Undoes `value_of`, to within a centipawn up to a lead of two rooks."""
    size = MATE if abs(value) >= _SURE else _HALF_WAY * abs(value) / (_SURE - abs(value))
    return math.copysign(size, value)


def labelled(teacher: Teacher, game: Game, limit: str) -> Game:
    """The game, with the engine's value before each move."""
    before = zip(game.moves, boards(game), strict=False)
    return game._replace(
        values=tuple(value_of(teacher.judge(b, limit), b.player) for _, b in before)
    )


def played_on(teacher: Teacher, luck: random.Random, games: Sequence[Game], limit: str) -> Game:
    """The engine plays on from a position of a game, which half of the time is its last."""
    game = luck.choice(games)
    plies = luck.choice([luck.randrange(len(game.moves)), len(game.moves)])
    *_, board = boards(game._replace(moves=game.moves[:plies]))
    return play(teacher, luck, board, limit, _MOST_PLIES)


def ending(teacher: Teacher, luck: random.Random, limit: str) -> Game:
    """The engine plays a random ending, in which one side has more attackers."""
    attackers = luck.choice([1, 1, 2, 2, 3])
    stronger = luck.sample(_ATTACKERS, attackers) + luck.sample(_DEFENDERS, luck.randrange(4))
    if luck.random() < 0.5 and ROOK not in stronger:
        stronger[0] = ROOK
    weaker = luck.sample(_ATTACKERS[2:], luck.randrange(attackers))
    weaker += luck.sample(_DEFENDERS, luck.choice([0, 1, 1, 2, 2, 3, 4]))
    return play(teacher, luck, endings.place(luck, stronger, weaker), limit, _MOST_ENDING_PLIES)


def play(teacher: Teacher, luck: random.Random, board: Board, limit: str, plies: int) -> Game:
    """The engine plays both sides, with blunders, until mate, a repetition or that many plies."""
    start, seen, result = fen_of(board), set(), None
    moves: list[str] = []
    values, weights = [], []
    while len(moves) < plies and (position := (*board.points, board.player)) not in seen:
        seen.add(position)
        verdict = teacher.judge(board, limit)
        if (move := verdict.move) is None:
            result = 2 * board.player - 1
            break
        weight = 1 if abs(verdict.score) >= _DECISIVE else _LEVEL_WEIGHT
        if verdict.mate_in is None and luck.random() < _BLUNDERS:
            move, weight = luck.choice(list(board.legal_moves())), 0
        moves.append(iccs(move))
        values.append(value_of(verdict, board.player))
        weights.append(weight)
        board.push(*move)
    return Game(start, tuple(moves), result, tuple(values), tuple(weights))
