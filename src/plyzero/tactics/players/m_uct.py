"""M-UCT, Muto's winner of the GAT 2016 contest, in a sound form.

Unlike the original, the opponent plays for itself inside the tree, a game is scored as the referee
scores it, and the tree stops where the game does.
"""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from envs_jax.tactics.state import TacticsState
from plyzero.common.options import Range, checked
from plyzero.runtime.parallel import on_every_core
from plyzero.tactics.players import kernel, playouts
from plyzero.tactics.players.jit import compiled, copy_record, inlined
from plyzero.tactics.players.position import Record, Setup, set_up
from plyzero.tactics.players.whole_moves import WholeMoveAgent

CONTEST_SIMS = 2000
Sims = Annotated[int, Range(1, 1_000_000)]
_EXPLORATION = 0.15
# A node is expanded when it is selected with more visits than this.
_VISITS_AS_A_LEAF = 10
# A tree of this size (320 MiB) stops growing, and its leaves take the remaining playouts.
_MOST_NODES = 2**23
_NODE = np.dtype(
    [(name, "i4") for name in ("move", "parent", "mover", "first_child", "children", "visits")]
    # `half_points` are those of the side that made the move. `bonus` is 1 / sqrt(visits).
    + [("half_points", "i8"), ("mean", "f4"), ("bonus", "f4")],
    align=True,
)


class MUct(WholeMoveAgent):
    """Builds a new tree of unit actions for every action, with playouts to the end of the game."""

    name = "m-uct"

    def __init__(self, sims: int = CONTEST_SIMS) -> None:
        super().__init__()
        self._sims = checked(sims, Sims, "m-uct: sims")

    def choose(self, games: Sequence[TacticsState], seeds: Sequence[int]) -> list[int]:
        def search(game: TacticsState, seed: int) -> int:
            setup = set_up(game)
            return best_move(setup, kernel.legal_moves(setup, harmless=False), self._sims, seed)

        return on_every_core(search, games, seeds)


def best_move(setup: Setup, moves: np.ndarray, sims: int, seed: int) -> int:
    """The one of `moves` with the highest mean. The first wins ties."""
    if len(moves) == 1:
        return int(moves[0])
    children = grow_tree(setup, moves, sims, seed)[1 : 1 + min(len(moves), sims)]
    return int(moves[np.argmax(children["half_points"] / children["visits"])])


def grow_tree(setup: Setup, moves: np.ndarray, sims: int, seed: int) -> np.ndarray:
    """The nodes after `sims` simulations: the root, its children for `moves`, then the rest."""
    expansions = 1 + sims // (_VISITS_AS_A_LEAF + 1)
    tree = np.empty(min(1 + expansions * setup.most_moves, _MOST_NODES), _NODE)
    scratch = np.empty(1, setup.position.dtype)[0], np.empty(setup.most_moves, np.int64)
    random = np.array([seed], np.uint64)
    return tree[: _search(setup.board, setup.position, moves, sims, random, tree, *scratch)]


@compiled
def _search(
    board: Record,
    root: Record,
    root_moves: np.ndarray,
    sims: int,
    seed: np.ndarray,
    tree: np.ndarray,
    position: Record,
    moves: np.ndarray,
) -> int:
    _reset(tree[0], 0, -1, 0)
    size = _expand(tree, 0, 1, root_moves, len(root_moves), root.turn & 1)
    for done in range(sims):
        copy_record(position, root)
        # Exploration grows with the simulations of the whole search, not with the parent's visits.
        exploration = np.float32(_EXPLORATION * math.sqrt(math.log(max(done, 1))))
        node = 0
        while tree[node].children:
            node = _select(tree, tree[node], exploration)
            kernel.play(board, position, np.int64(tree[node].move))
            expands = tree[node].children == 0 and tree[node].visits > _VISITS_AS_A_LEAF
            if expands and size + len(moves) <= len(tree) and not kernel.is_over(board, position):
                side = position.turn & 1
                count = kernel.list_moves(board, position, position.ready[side], False, moves, 0)
                size = _expand(tree, node, size, moves, count, side)
        _back_up(tree, node, playouts.play_out(board, position, np.int64(playouts.M_UCT), seed))
    return size


@inlined
def _reset(node: Record, move: int, parent: int, mover: int) -> None:
    node.move, node.parent, node.mover = move, parent, mover
    node.first_child = node.children = node.visits = node.half_points = 0
    node.mean = node.bonus = 0


@inlined
def _expand(
    tree: np.ndarray, node: int, size: int, moves: np.ndarray, count: int, mover: int
) -> int:
    tree[node].first_child, tree[node].children = size, count
    for index in range(count):
        _reset(tree[size + index], moves[index], node, mover)
    return size + count


@inlined
def _select(tree: np.ndarray, parent: Record, exploration: np.float32) -> int:
    """The first unvisited child, or else the one with the highest UCB1 (Auer et al., 2002)."""
    best, highest = 0, np.float32(-1)
    for index in range(parent.first_child, parent.first_child + parent.children):
        child = tree[index]
        if child.visits == 0:
            return index
        bound = child.mean + exploration * child.bonus
        if bound > highest:
            best, highest = index, bound
    return best


@inlined
def _back_up(tree: np.ndarray, index: int, red_result: int) -> None:
    while index >= 0:
        node = tree[index]
        node.visits += 1
        node.half_points += 1 - red_result if node.mover else 1 + red_result
        node.mean, node.bonus = node.half_points / (2 * node.visits), 1 / math.sqrt(node.visits)
        index = node.parent
