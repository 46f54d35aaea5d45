"""Tells the moves and the ending of a game of Xiangqi in words, and warns of an ending to come."""

from collections import Counter

import jax

from envs_jax.xiangqi import Xiangqi, history, observation, positions
from envs_jax.xiangqi.board import (
    CANNON,
    KING,
    PIECE_NAMES,
    POINT_NAMES,
    POINTS,
    SIDE_NAMES,
    STEPS,
    Board,
    Move,
)
from envs_jax.xiangqi.notation import Notation, file_number, iccs, points_of
from envs_jax.xiangqi.rules import MOVE_LIMIT
from envs_jax.xiangqi.state import XiangqiState
from plyzero.serve.positions import Position
from plyzero.serve.scenes import Ending

XiangqiPosition = Position[Xiangqi, XiangqiState]
_ROOK_POINTS = 9
_piece_values = jax.jit(observation.piece_values)


def tell(
    before: XiangqiState, move: str, after: XiangqiState, viewer: int, notation: Notation
) -> str:
    """Says what a move did. Files are named as the viewer's edge of the board labels them."""
    board, (origin, target) = positions.to_board(before), points_of(move)

    def name(piece: int) -> str:
        owner = "your" if (piece < 0) == viewer else f"{SIDE_NAMES[piece < 0]}'s"
        return f"{owner} {PIECE_NAMES[abs(piece)]}"

    start, end = (
        POINT_NAMES[point][0] if notation == "iccs" else file_number(point, viewer)
        for point in (origin, target)
    )
    advance = (target // 9 - origin // 9) * (1 - 2 * board.player)
    way = "forward" if advance > 0 else "back" if advance else "sideways"
    way += f" {abs(advance)}" if start == end else f" to file {end}"
    story = f"{name(board.points[origin])} on file {start} moved {way}"
    if victim := board.points[target]:
        story += f" and took {name(victim)}"
    check = "" if not after.in_check else " Check." if after.legal.any() else " Checkmate."
    return f"{story[0].upper()}{story[1:]}.{check}"


def checks(state: XiangqiState) -> list[Move]:
    """From each piece that gives check to the king that it attacks."""
    board = positions.to_board(state)
    king = board.points.index(-KING if board.player else KING)

    def attacks(origin: int, piece: int) -> bool:
        passed = STEPS[piece][origin].get(king)
        screens = int(abs(piece) == CANNON)
        return passed is not None and sum(bool(board.points[p]) for p in passed) == screens

    enemies = [(n, piece) for n, piece in enumerate(board.points) if piece * board.points[king] < 0]
    return [(origin, king) for origin, piece in enemies if attacks(origin, piece)]


def material(state: XiangqiState) -> list[float]:
    """By player, where a soldier at home is 1."""
    values = jax.device_get(_piece_values(state.pieces.astype("int32"))).sum(axis=1)
    mover_first = (values * _ROOK_POINTS / observation.ROOK_VALUE).tolist()
    return mover_first[::-1] if state.current_player else mover_first


def ending(position: XiangqiPosition) -> Ending:
    state = position.state
    sums = [f"{count:g} in material" for count in material(state)]
    return Ending(f"{position.env.ending(state)}. {_explanation(state)}".strip(), sums)


def _explanation(state: XiangqiState) -> str:
    """The rule that ended a game, where its name alone would not tell a newcomer."""
    loser, repeated = SIDE_NAMES[state.rewards.argmin()], "same position stood for the third time"
    if not state.legal.any():
        if state.in_check:
            return f"{loser}'s king is attacked, and no move saves it."
        return f"{loser} has no legal move, which loses even without check."
    if state.rewards.any():
        _, _, gave_check = history.unpack(state.history.moves[:2])
        deed = "gave check" if gave_check.any() else "threatened one piece anew"
        verdict = "That loses, whatever the material."
        return f"{loser} {deed} with every move, until the {repeated}. {verdict}"
    if history.recurrences(state.history).sum() >= 2:
        return f"The {repeated}, and neither side alone was to blame."
    return ""


def _times_stood(position: XiangqiPosition) -> Counter[tuple[tuple[int, ...], int]]:
    """How often each board has stood since the last capture, with each player to move."""
    stood = Counter[tuple[tuple[int, ...], int]]()
    earlier: XiangqiPosition | None = position
    while earlier is not None:
        stood[_key(positions.to_board(earlier.state))] += 1
        earlier = earlier.before if earlier.state.quiet_plies else None
    return stood


def warnings(position: XiangqiPosition) -> dict[str, str]:
    """The moves that end the game other than by mate, or that let the reply end it by repetition.

    The reply matters, since it is most often the king's escape that completes a perpetual check.
    """
    board, mover = positions.to_board(position.state), position.mover
    twice = [key for key, times in _times_stood(position).items() if times >= 2]
    at_limit = position.state.counted_plies + 1 >= MOVE_LIMIT
    found = {}
    for move in position.legal:
        origin, target = points_of(move)
        moved = board.after((origin, target))
        replies = [_move_between(moved, points) for points, player in twice if player == mover]
        if not (at_limit or board.points[target] or _key(moved) in twice or any(replies)):
            continue
        after = position.after(move)
        if after.state.terminated and after.state.legal.any():
            found[move] = f"This move ends the game. {position.env.ending(after.state)}."
        for reply in (reply for reply in replies if reply in after.legal):
            end = after.after(reply).state
            if end.terminated and end.rewards[mover] <= 0:
                chance = f"{SIDE_NAMES[1 - mover]} can then repeat a position for the third time"
                found[move] = f"{chance}, which ends the game. {position.env.ending(end)}."
    return found


def _key(board: Board) -> tuple[tuple[int, ...], int]:
    return tuple(board.points), board.player


def _move_between(board: Board, points: tuple[int, ...]) -> str:
    """The one move, legal or not, that would turn the board into `points`, if there is one."""
    changed = sorted(
        (p for p in POINTS if board.points[p] != points[p]), key=lambda p: abs(points[p])
    )
    return iccs(*changed) if len(changed) == 2 else ""
