"""The rules of Xiangqi for someone who has read nothing."""

from envs_jax.xiangqi.board import PIECE_NAMES
from envs_jax.xiangqi.notation import CHINESE_PIECES
from envs_jax.xiangqi.rules import MOVE_LIMIT
from plyzero.serve.scenes import Guide, Topic

#: How each piece moves, by its name.
MOVES = {
    "king": "One step along a line, within the palace. The kings may not face each other on an "
    "open file.",
    "advisor": "One diagonal step, within the palace.",
    "elephant": "Two diagonal steps, over an empty point. It never crosses the river.",
    "horse": "One step along a line, which must be to an empty point, and then one diagonally "
    "outward.",
    "rook": "Any distance along a clear line.",
    "cannon": "As a rook, but to capture it must jump over exactly one piece, of either side.",
    "soldier": "One step forward. Once across the river, also one step sideways.",
}
_TERMS = {
    "check": "The king is attacked, and the next move must save it.",
    "checkmate": "The king is attacked, and no move saves it. That loses.",
    "stalemate": "The side to move has no legal move. Unlike in chess, that loses.",
    "perpetual check": "Giving check with every move, until a position stands for the third time. "
    "That loses.",
    "perpetual chase": "Threatening one piece anew with every move, until a position stands for "
    "the third time. That loses.",
    "repetition": "A position stands for the third time, with the same side to move. It is a "
    "draw, unless one side forced it by checking or chasing.",
    "palace": "The nine points round each diagonal cross.",
    "river": "The gap across the middle of the board.",
    "file": "A line up the board. Each side numbers them 1 to 9 from its own right. "
    "A move's notation has the mover's numbers, and its story has yours.",
    "material": "A rough count of strength: a rook is 9, a cannon 4.5, a horse 4, an advisor or "
    "elephant 2, and a soldier 1, or 2 across the river. It never decides a game.",
}
_PIECES = [
    (name, " ".join(dict.fromkeys(side[kind] for side in CHINESE_PIECES)), MOVES[name])
    for kind, name in enumerate(PIECE_NAMES)
    if name
]
_PLAY = [
    "Red starts, and the sides take turns to move one piece along the points. A piece captures by "
    "moving onto an enemy. No move may leave your own king in check."
]
_ENDINGS = [
    "A side with no legal move loses, by checkmate or by stalemate.",
    "A repetition ends the game. A side that forced it, by perpetual check or perpetual chase, "
    "loses however far ahead it is. Otherwise it is a draw.",
    f"It is also a draw after {MOVE_LIMIT // 2} moves each without a capture, or when neither "
    "side has a piece that can cross the river.",
]
_NOTATION = [
    "Each side numbers the files 1 to 9 from its own right. A move names the piece, its file, a "
    "direction and a number: C2=5 is the cannon on file 2, sideways to file 5.",
    "The letters are K, A, E, H, R, C and P, for a soldier. The directions are + (进) forward, "
    "- (退) back and = (平) sideways. The number is the new file, or the steps taken along one. Of "
    "two like pieces on a file, + (前) is the front one and - (后) the rear.",
]

GUIDE = Guide(
    "Checkmate the other king, or leave its side with no legal move. Do not repeat checks: "
    "perpetual check loses.",
    [
        Topic("Moving", _PLAY, [("Piece", "", "Moves"), *_PIECES]),
        Topic("The end", _ENDINGS),
        Topic("Reading the moves", _NOTATION),
    ],
    MOVES | _TERMS,
)
