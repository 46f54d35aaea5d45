"""Xiangqi's moves in plain Python, for replaying records and checking what engines say.

A board is 90 ints indexed `9 * rank + file`, with rank 0 on Red's side and file 0 = a. Red's
pieces are positive and Black's negative. Repetition and move limits are not judged here.
"""

from collections.abc import Iterator, Sequence

KING, ADVISOR, ELEPHANT, HORSE, ROOK, CANNON, SOLDIER = range(1, 8)
PIECE_NAMES = ("", "king", "advisor", "elephant", "horse", "rook", "cannon", "soldier")
SIDE_NAMES = ("Red", "Black")
POINTS = range(90)
POINT_NAMES = tuple(f"{'abcdefghi'[point % 9]}{point // 9}" for point in POINTS)

Move = tuple[int, int]  # origin, target

_STRAIGHT = ((1, 0), (-1, 0), (0, 1), (0, -1))
_DIAGONAL = ((1, 1), (1, -1), (-1, 1), (-1, -1))


def _shifted(point: int, ranks: int, files: int) -> int | None:
    rank, file = point // 9 + ranks, point % 9 + files
    return 9 * rank + file if 0 <= rank < 10 and 0 <= file < 9 else None


def _own_rank(piece: int, point: int) -> int:
    return point // 9 if piece > 0 else 9 - point // 9


def _steps(piece: int, origin: int) -> dict[int, tuple[int, ...]]:
    """Maps each target of a piece on an empty board to the points that it passes over."""
    kind, forward = abs(piece), 1 if piece > 0 else -1
    paths: list[list[tuple[int, int]]]
    if kind in (KING, ADVISOR):
        paths = [[step] for step in (_STRAIGHT if kind == KING else _DIAGONAL)]
    elif kind == ELEPHANT:
        paths = [[(r, f), (2 * r, 2 * f)] for r, f in _DIAGONAL]
    elif kind == HORSE:
        paths = [[(r, f), (2 * r or s, 2 * f or s)] for r, f in _STRAIGHT for s in (1, -1)]
    elif kind == SOLDIER:
        paths = [[(forward, 0)]] + ([[(0, 1)], [(0, -1)]] if _own_rank(piece, origin) > 4 else [])
    else:
        lines = [[(r * n, f * n) for n in range(1, 10)] for r, f in _STRAIGHT]
        paths = [line[:length] for line in lines for length in range(1, 10)]
    steps = {}
    for *passed, last in paths:
        target = _shifted(origin, *last)
        if target is None:
            continue
        in_palace = _own_rank(piece, target) <= 2 and 3 <= target % 9 <= 5
        if kind in (KING, ADVISOR) and not in_palace:
            continue
        if kind == ELEPHANT and _own_rank(piece, target) > 4:
            continue
        steps[target] = tuple(origin + 9 * r + f for r, f in passed)
    return steps


STEPS = {
    piece: tuple(_steps(piece, origin) for origin in POINTS) for piece in range(-7, 8) if piece
}
_RAYS = tuple(
    tuple(
        tuple(p for n in range(1, 10) if (p := _shifted(point, r * n, f * n)) is not None)
        for r, f in _STRAIGHT
    )
    for point in POINTS
)
# For each point, where a horse attacks it from and where that horse's leg is.
_HORSE_ATTACKS = tuple(
    tuple((origin, STEPS[HORSE][origin][point][0]) for origin in STEPS[HORSE][point])
    for point in POINTS
)


def kings_face(board: Sequence[int]) -> bool:
    ahead = (board[point] for point in _RAYS[board.index(KING)][0])
    return next(filter(None, ahead), 0) == -KING


def in_check(board: Sequence[int], player: int) -> bool:
    """Tells whether the player's king is attacked or faces the other king."""
    enemy = 1 if player else -1
    king = board.index(-enemy * KING)
    for ray in _RAYS[king]:
        screened = False
        for point in ray:
            if piece := board[point]:
                kind = piece * enemy
                if screened:
                    if kind == CANNON:
                        return True
                    break
                if kind in (ROOK, KING) or (kind == SOLDIER and king in STEPS[piece][point]):
                    return True
                screened = True
    horse = enemy * HORSE
    for origin, leg in _HORSE_ATTACKS[king]:  # noqa: SIM110 (a generator costs a tenth of a replay)
        if board[origin] == horse and not board[leg]:
            return True
    return False


class Board:
    """A position that moves are played on, in place."""

    __slots__ = ("player", "points")

    def __init__(self, points: Sequence[int], player: int) -> None:
        self.points = list(points)
        self.player = player

    def is_legal(self, origin: int, target: int) -> bool:
        points = self.points
        piece, victim = points[origin], points[target]
        if not piece or (piece < 0) != self.player or piece * victim > 0:
            return False
        passed = STEPS[piece][origin].get(target)
        if passed is None:
            return False
        screens = 1 if victim and abs(piece) == CANNON else 0
        for point in passed:
            if points[point]:
                screens -= 1
        if screens:
            return False
        points[origin], points[target] = 0, piece
        exposed = in_check(points, self.player)
        points[origin], points[target] = piece, victim
        return not exposed

    def legal_moves(self) -> Iterator[Move]:
        for origin, piece in enumerate(self.points):
            if piece and (piece < 0) == self.player:
                yield from ((origin, t) for t in STEPS[piece][origin] if self.is_legal(origin, t))

    def push(self, origin: int, target: int) -> int:
        """Plays a move that is known to be legal, and returns the captured piece or 0."""
        points = self.points
        victim = points[target]
        points[origin], points[target] = 0, points[origin]
        self.player ^= 1
        return victim

    def after(self, move: Move) -> "Board":
        """A new board, on which a legal move has been played."""
        board = Board(self.points, self.player)
        board.push(*move)
        return board
