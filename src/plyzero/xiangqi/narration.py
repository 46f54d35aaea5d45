"""Tells the moves and the ending of a game of Xiangqi in words, and warns of an ending to come."""

from collections import Counter

import jax

from envs_jax.xiangqi import Xiangqi, observation, positions
from envs_jax.xiangqi.board import PIECE_NAMES, POINTS, SIDE_NAMES, Board
from envs_jax.xiangqi.notation import file_number, iccs, points_of
from envs_jax.xiangqi.rules import MOVE_LIMIT
from envs_jax.xiangqi.state import XiangqiState
from plyzero.serve.positions import Position
from plyzero.serve.scenes import Ending

XiangqiPosition = Position[Xiangqi, XiangqiState]
# By the last words of `Env.ending`.
_EXPLANATIONS = {
    "checkmate": "{loser}'s king is attacked, and no move saves it.",
    "stalemate": "{loser} has no legal move, which loses even without check.",
    "perpetual check": "{loser} gave check with every move, until the same position stood for the "
    "third time. That loses, whatever the material.",
    "perpetual chase": "{loser} threatened one piece anew with every move, until the same position "
    "stood for the third time. That loses, whatever the material.",
    "repetition": "The same position stood for the third time, and neither side alone was to "
    "blame.",
}
_ROOK_POINTS = 9
_piece_values = jax.jit(observation.piece_values)


def tell(before: XiangqiState, move: str, after: XiangqiState, viewer: int) -> str:
    """Says what a move did. Files are numbered as the mover's notation numbers them."""
    board, (origin, target) = positions.to_board(before), points_of(move)

    def name(piece: int) -> str:
        owner = "your" if (piece < 0) == viewer else f"{SIDE_NAMES[piece < 0]}'s"
        return f"{owner} {PIECE_NAMES[abs(piece)]}"

    start, end = (file_number(point, board.player) for point in (origin, target))
    advance = (target // 9 - origin // 9) * (1 - 2 * board.player)
    way = "forward" if advance > 0 else "back" if advance else "sideways"
    way += f" {abs(advance)}" if start == end else f" to file {end}"
    story = f"{name(board.points[origin])} on file {start} moved {way}"
    if victim := board.points[target]:
        story += f" and took {name(victim)}"
    check = "" if not after.in_check else " Check." if after.legal.any() else " Checkmate."
    return f"{story[0].upper()}{story[1:]}.{check}"


def material(state: XiangqiState) -> list[float]:
    """By player, where a soldier at home is 1."""
    values = jax.device_get(_piece_values(state.pieces.astype("int32"))).sum(axis=1)
    mover_first = (values * _ROOK_POINTS / observation.ROOK_VALUE).tolist()
    return mover_first[::-1] if state.current_player else mover_first


def ending(position: XiangqiPosition) -> Ending:
    reason, loser = position.env.ending(position.state), SIDE_NAMES[position.state.rewards.argmin()]
    more = [text.format(loser=loser) for key, text in _EXPLANATIONS.items() if reason.endswith(key)]
    sums = [f"{count:g} in material" for count in material(position.state)]
    return Ending(" ".join([f"{reason}.", *more]), sums)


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
