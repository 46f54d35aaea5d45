"""A finished search as plain Python, for people to read."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from plyzero.search.result import Edges, SearchResult

_LONGEST_LINE = 100


@dataclasses.dataclass(frozen=True)
class Branch:
    """An action that a search looked at. Its replies are those after `dynamics.advance`."""

    action: int
    player: int
    visits: int
    #: For `player`, in the game's units.
    value: float
    prior: float
    #: If `value` is proved, the decisions to the end along the proof, this one included.
    proof_length: int | None
    #: The decisions that were tried next, by either player, best first.
    replies: tuple["Branch", ...]


@dataclasses.dataclass(frozen=True)
class Outline:
    """The top of one position's search.

    It shows only what the mover could foresee. So it stops at a roll, and where a game hides
    something it stops with the mover's whole move. Rollouts and the policy alone give one level.
    """

    result: SearchResult
    #: Every legal action: the one chosen, and then the others, best first.
    branches: tuple[Branch, ...]

    @property
    def line(self) -> tuple[Branch, ...]:
        """The expected line: the action chosen, and then the best reply to each."""
        line = [self.branches[0]]
        while line[-1].replies:
            line.append(line[-1].replies[0])
        return tuple(line)


def outline(found: SearchResult, player: int, depth: int) -> Outline:
    """Reads one game's result. Below `depth` decisions, a branch keeps only its best reply."""
    edges = found.edges

    def replies(places: Sequence[tuple[int, int]], slot: int, level: int) -> tuple[Branch, ...]:
        """What follows a slot of the same node in several worlds, each a (world, node)."""
        if edges is None or level == _LONGEST_LINE:
            return ()
        children = ((world, int(edges.child[world, node, slot])) for world, node in places)
        places = [(world, child) for world, child in children if child >= 0]
        if not places:
            return ()
        places = [p for p in places if np.array_equal(edges.actions[p], edges.actions[places[0]])]
        here = _pooled(edges, places)
        tried = [n for n in _best_first(here) if here.visit_counts[n]]
        kept = tried if level < depth else tried[:1]
        return tuple(_branch(here, n, replies(places, n, level + 1)) for n in kept)

    none = 0 * found.actions
    lengths = none if found.proof_lengths is None else found.proof_lengths
    root = Edges(
        found.actions, none + player, none, found.visit_counts, found.q, found.prior, lengths
    )
    # A slot that holds no legal action has no prior, though rounding may take a legal one's too.
    chosen = int(np.argmax(found.actions == found.action))
    legal = (found.prior > 0) | (found.visit_counts > 0)
    slots = [chosen, *(n for n in _best_first(root) if legal[n] and n != chosen)]
    roots = [] if edges is None else [(world, 0) for world in range(len(edges.child))]
    branches = tuple(_branch(root, n, replies(roots, n, 1)) for n in slots)
    return Outline(found._replace(edges=None), branches)


def _pooled(edges: Edges, places: Sequence[tuple[int, int]]) -> Edges:
    """[K]: the edges of one node, over its worlds."""
    each = Edges(*(field[tuple(np.transpose(places))] for field in edges))
    visit_counts = each.visit_counts.sum(axis=0)
    q = (each.q * each.visit_counts).sum(axis=0) / np.maximum(visit_counts, 1)
    return Edges(*(field[0] for field in each))._replace(visit_counts=visit_counts, q=q)


def _best_first(edges: Edges) -> list[int]:
    """Proved wins, soonest first; draws that will do; the rest by visits; losses, last first."""
    verdict = np.sign(edges.q) / np.where(edges.proof_lengths > 0, edges.proof_lengths, np.inf)
    as_good = (edges.proof_lengths > 0) & (edges.q >= edges.q[edges.visit_counts.argmax()])
    order = np.lexsort((edges.prior, edges.q, edges.visit_counts, as_good, verdict))
    return list(order[::-1].tolist())


def _branch(edges: Edges, slot: int, replies: tuple[Branch, ...]) -> Branch:
    action, player, _, visits, q, prior, length = (field[slot].item() for field in edges)
    return Branch(action, player, visits, q, prior, length or None, replies)
