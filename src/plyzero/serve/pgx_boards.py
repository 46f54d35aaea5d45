"""For each of Pgx's games: its rules in short, and the spots and labels of Pgx's picture."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from envs_jax.pgx_names import cell, chess_square, go_point, shogi_square

Box = tuple[float, float, float, float]
#: A few characters, the x and y of their centre, and their size.
Label = tuple[str, float, float, float]


class Board(NamedTuple):
    title: str
    goal: str
    rules: str
    spots: Mapping[str, Box] = {}
    #: The names of the rows and columns, where Pgx draws none.
    labels: Sequence[Label] = ()


def _grid(
    name: Callable[[int], str],
    place: Callable[[int], tuple[float, float]],
    count: int,
    side: float,
    shift: float = 0,
) -> dict[str, Box]:
    """`place` gives a cell's column and row. Pgx leaves a margin of half a cell."""
    places = {name(number): place(number) for number in range(count)}
    return {
        n: ((x + 0.5) * side + shift, (y + 0.5) * side, side, side) for n, (x, y) in places.items()
    }


def _square(name: Callable[[int, int], str], size: int, side: float) -> dict[str, Box]:
    return _grid(partial(name, size), lambda n: (n % size, n // size), size * size, side)


def _edges(spots: Mapping[str, Box], size: int, gap: float, font: float) -> list[Label]:
    """Letters above the first row and numbers left of the first column, of spots such as `a1`."""
    named = list(spots.items())
    letters = [(name[0], x + side / 2, y - gap, font) for name, (x, y, side, _) in named[:size]]
    numbers = [(name[1:], x - gap, y + side / 2, font) for name, (x, y, side, _) in named[::size]]
    return letters + numbers


def _chess(size: int) -> dict[str, Box]:
    name = partial(chess_square, size)
    return _grid(name, lambda n: (n // size, size - 1 - n % size), size * size, 50, shift=10)


def _shogi(files: int, ranks: int, side: float, shift: float) -> dict[str, Box]:
    name = partial(shogi_square, ranks)
    return _grid(name, lambda n: (files - 1 - n // ranks, n % ranks), files * ranks, side, shift)


def _hex() -> dict[str, Box]:
    step = 15 * math.sqrt(3)
    centres = {cell(11, n): ((n % 11 + n // 11 / 2) * step, n // 11 * 22.5) for n in range(121)}
    return {name: (x + 60 - 11, y + 45 - 11, 22, 22) for name, (x, y) in centres.items()}


def _backgammon() -> dict[str, Box]:
    """The points have the numbers that Black gives them. The bar parts the two halves."""
    columns = [12, 11, 10, 9, 8, 7, 5, 4, 3, 2, 1, 0]
    places = [(x, 8) for x in columns] + [(x, 0) for x in reversed(columns)]
    points = {
        str(24 - n): (25 * x + 12.5, 25 * y + 12.5, 25, 150) for n, (x, y) in enumerate(places)
    }
    return points | {"bar": (162.5, 112.5, 25, 150)}


_GO_9, _GO_19, _HEX = _square(go_point, 9, 25), _square(go_point, 19, 25), _hex()
_OTHELLO, _TIC_TAC_TOE = _square(cell, 8, 30), _square(cell, 3, 60)
_CHECKMATE = "Checkmate the other king."
_DRAWS = "Stalemate, a third repetition, or fifty moves with no capture or pawn move is a draw."
_GO_GOAL = "Hold more of the board, counting stones and surrounded points. White adds 7.5."
_GO = (
    "Place a stone, or pass. A group with no empty point beside it is captured. Two passes in a "
    "row end the game, and every stone left counts as alive. Repeating a position loses."
)
BOARDS = {
    "2048": Board(
        "2048",
        "Score as much as you can before no tile can move.",
        "Slide all the tiles one way. Two equal tiles that meet merge, and score their sum. After "
        "each move a 2 or a 4 appears.",
    ),
    "animal_shogi": Board(
        "Animal shogi",
        "Checkmate the other king, or bring your own safely to the far row.",
        "Pieces move one square: K any way, R straight, B diagonally and P forward. A P that "
        "reaches the far row becomes a G, which moves any way but diagonally back. You may drop a "
        "piece that you captured on any empty square, as your own.",
        _shogi(3, 4, 60, shift=30),
    ),
    "backgammon": Board(
        "Backgammon",
        "Bring all fifteen checkers home, and bear them off first.",
        "Black travels clockwise to the top right, and White the other way to the bottom right. "
        "Play each die as one move, and a double four times. Two enemy checkers close a point. A "
        "lone one can be hit, and must come back from the bar. A gammon pays 2, a backgammon 3.",
        _backgammon(),
    ),
    "chess": Board(
        "Chess", _CHECKMATE, f"To castle, move the king two squares. {_DRAWS}", _chess(8)
    ),
    "connect_four": Board(
        "Connect Four",
        "Make a line of four of your discs: across, up or diagonally.",
        "A disc falls to the lowest empty place of its column. A full board is a draw.",
        {f"column {n + 1}": (17.5 + 35 * n, 17.5, 35, 210) for n in range(7)},
        [(str(n + 1), 35 + 35 * n, 248, 14) for n in range(7)],
    ),
    "gardner_chess": Board(
        "Gardner chess",
        _CHECKMATE,
        f"It is chess with no castling and no double step of a pawn. {_DRAWS}",
        _chess(5),
    ),
    "go_9x9": Board("Go 9×9", _GO_GOAL, _GO, _GO_9, _edges(_GO_9, 9, gap=6, font=8)),
    "go_19x19": Board("Go 19×19", _GO_GOAL, _GO, _GO_19, _edges(_GO_19, 19, gap=6, font=8)),
    "hex": Board(
        "Hex",
        "Join the two edges of your colour with a chain of your stones.",
        "Place a stone on any empty cell. In place of a first move, White may swap, and take over "
        "Black's stone.",
        _HEX,
        _edges(_HEX, 11, gap=17, font=11),
    ),
    "kuhn_poker": Board(
        "Kuhn poker",
        "Win chips, by holding the higher card or by making the other player fold.",
        "The deck is a jack, a queen and a king. Each player puts in a chip and gets a card. One "
        "may bet a second chip, which the other calls or folds to.",
    ),
    "leduc_holdem": Board(
        "Leduc hold'em",
        "Win chips, by holding the better hand or by making the other player fold.",
        "The deck is two jacks, two queens and two kings. Each player puts in a chip and gets a "
        "card. A round of bets of 2 follows, then a shared card, then a round of bets of 4. A pair "
        "with the shared card wins, and otherwise the higher card.",
    ),
    "othello": Board(
        "Othello",
        "Have more discs when neither side can move.",
        "Place a disc so that it traps a line of the other colour against one of yours. Those "
        "discs turn over. If you cannot, you pass.",
        _OTHELLO,
        _edges(_OTHELLO, 8, gap=10, font=8),
    ),
    "shogi": Board(
        "Shogi",
        _CHECKMATE,
        "A piece that moves into or within the far three rows may promote. You may drop a piece "
        "that you captured on an empty square, as your own.",
        _shogi(9, 9, 50, shift=15),
    ),
    "sparrow_mahjong": Board(
        "Sparrow mahjong",
        "Make your six tiles into two sets: three alike, or three numbers in a row.",
        "Each turn you draw a tile and discard one. A hand that is worth 5 points wins by itself, "
        "on your own draw or on another's discard. Red tiles and the dora add points.",
    ),
    "tic_tac_toe": Board(
        "Tic-tac-toe",
        "Make a line of three of your marks.",
        "Mark an empty cell in turn. A full board is a draw.",
        _TIC_TAC_TOE,
        _edges(_TIC_TAC_TOE, 3, gap=12, font=12),
    ),
}
