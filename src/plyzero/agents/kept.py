"""The graphs that an agent keeps between decisions.

Nobody tells an agent which game is which, so a graph is found again by position. Only a search that
may see the whole state grows one, so none holds anything that its agent may not know.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import jax
import numpy as np

from envs_jax import State
from plyzero.agents.batching import take
from plyzero.search.graph import Graph
from plyzero.search.slots import ILLEGAL

# A graph lasts at least until this many bytes of others have been kept after it, or three times as
# many as the largest batch has left, up to the second figure. It goes before twice as many have.
_LEAST_BYTES, _MOST_BYTES = 2**26, 2**30


class Kept(NamedTuple):
    """A node at which a game may come back."""

    #: Where several games' graphs hold a position, the highest wins, in any order of games: one
    #: that has solved it, or else the one that knows it best.
    rank: tuple[bool, int, bytes]
    graph: Graph
    node: int


class KeptGraphs:
    """The graphs that one search, with one set of weights, has left in one game."""

    def __init__(self, setting: Hashable, arrays: Sequence[object], shapes: Graph) -> None:
        self._setting, self._arrays, self._shapes = setting, arrays, shapes
        self._newer: dict[bytes, Kept] = {}
        self._older: dict[bytes, Kept] = {}
        self._bytes, self._limit = 0, _LEAST_BYTES

    def suits(self, setting: Hashable, arrays: Sequence[object]) -> bool:
        """Whether its values and proofs hold for this search, these weights and these tables."""
        return setting == self._setting and list(map(id, arrays)) == list(map(id, self._arrays))

    def find(self, states: State, allowed: np.ndarray) -> list[Kept | None]:
        """What is kept for each game, unless some of its actions are not allowed."""

        def kept_for(position: bytes, mask: np.ndarray) -> Kept | None:
            kept = self._newer.get(position) or self._older.get(position)
            return kept if kept and mask[kept.graph.actions[kept.node]].all() else None

        return list(map(kept_for, _positions(states), allowed))

    def batch(self, found: Sequence[Kept | None]) -> Graph:
        """The graphs from which to search: those below the nodes that were found."""
        count = len(found)
        graphs: Graph = jax.tree.map(lambda x: np.zeros((count, *x.shape), x.dtype), self._shapes)
        for game, kept in enumerate(found):
            if kept is not None:
                below = _below(kept.graph, kept.node) if kept.node else kept.graph
                for whole, part in zip(*map(jax.tree.leaves, (graphs, below)), strict=True):
                    whole[game, : len(part)] = part
        return graphs

    def keep(self, remains: Iterable[dict[bytes, Kept]]) -> None:
        """Keeps what `remains_of` returned for each game."""
        if self._bytes > self._limit:
            self._older, self._newer, self._bytes = self._newer, {}, 0
        before = self._bytes
        for by_position in filter(None, remains):
            for position, kept in by_position.items():
                if position not in self._newer or self._newer[position].rank < kept.rank:
                    self._newer[position] = kept
            self._bytes += sum(x.nbytes for x in jax.tree.leaves(kept.graph))
        self._limit = min(max(self._limit, 3 * (self._bytes - before)), _MOST_BYTES)


def remains_of(graph: Graph, action: int) -> dict[bytes, Kept]:
    """What lies below the action that was played, by the positions at which it may be wanted.

    Those are all up to the mover's next choice, since an agent may play both sides.
    """
    played = (graph.actions[0] == action) & (graph.children[0] >= 0)
    if not played.any():
        return {}
    root = take(graph.states, slice(1))
    below = _below(graph, int(graph.children[0, played.argmax()]))
    forced = (below.prior_logits > ILLEGAL / 2).sum(axis=1) == 1
    theirs = below.states.current_player != root.current_player
    nodes = _reached(below, 0, np.asarray(theirs | forced))
    (origin,), visits = _positions(root), below.visit_counts.sum(axis=1).tolist()
    solved = below.verdicts.solved.tolist()
    pairs = zip(_positions(take(below.states, nodes)), nodes.tolist(), strict=True)
    return {position: Kept((solved[n], visits[n], origin), below, n) for position, n in pairs}


def _positions(states: State) -> list[bytes]:
    """Each whole state, as bytes."""
    leaves = [np.ascontiguousarray(x) for x in jax.tree.leaves(states)]
    rows = np.concatenate([x.reshape(len(x), -1).view(np.uint8) for x in leaves], axis=1)
    return [row.tobytes() for row in rows]


def _reached(graph: Graph, root: int, passable: np.ndarray) -> np.ndarray:
    """The nodes to which paths from `root` lead through `passable` ones, level by level."""
    levels = [np.array([root])]
    while levels[-1].size:
        children = graph.children[levels[-1][passable[levels[-1]]]]
        levels.append(np.unique(children[children >= 0]))
    return np.concatenate(levels)


def _below(graph: Graph, root: int) -> Graph:
    """A node and all that follows it, as a graph of its own."""
    nodes = _reached(graph, root, np.ones(len(graph.depths), bool))
    numbers = np.zeros(len(graph.depths), np.int32)
    numbers[nodes] = np.arange(len(nodes))
    below = take(graph, nodes)
    children = np.asarray(below.children)  # `take` made a copy, so it may be changed.
    children[children >= 0] = numbers[children[children >= 0]]
    return below
