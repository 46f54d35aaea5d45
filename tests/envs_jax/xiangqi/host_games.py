"""Random games on the host board, for the tests of notation and records."""

import random

from envs_jax.xiangqi import fen
from envs_jax.xiangqi.board import Board
from envs_jax.xiangqi.notation import iccs
from envs_jax.xiangqi.records import Record

# Set-ups in which like pieces often share a file.
STARTS = (
    fen.START,
    "3k5/9/2P3P2/2P3P2/2P6/6p2/2p3p2/2p3p2/9/4K4 b - - 0 7",
    "3k5/1P7/1P7/1P7/1P7/7p1/7p1/7p1/7p1/4K4 w - - 0 1",
    "P2k5/P8/P8/P8/P8/8p/8p/8p/8p/4K3p w - - 0 1",
    "2bak4/r5n1c/r2a2n1c/9/2b6/6B2/9/C1N2A2R/C1N5R/3K1AB2 w - - 3 20",
)


def board_of(text):
    position = fen.parse(text)
    return Board(position.board, position.player)


def random_record(seed, start=fen.START, plies=80):
    rng, board, moves = random.Random(seed), board_of(start), []
    while len(moves) < plies and (legal := list(board.legal_moves())):
        move = rng.choice(legal)
        board.push(*move)
        moves.append(iccs(*move))
    return Record(start, tuple(moves), rng.choice(["1-0", "0-1", "1/2-1/2", "*"]))
