"""What a search returns."""

from typing import NamedTuple

from jax import Array

from plyzero.search.graph import Graph


class Edges(NamedTuple):
    """[B, worlds, nodes, K]: all that B searches looked at. Node 0 is the root."""

    actions: Array
    player: Array  # who takes the action
    child: Array  # the node that it leads to, or -1 if there is none that its player could foresee
    visit_counts: Array
    q: Array  # for that player, in the game's units
    prior: Array
    proof_lengths: Array  # as in `SearchResult`


class SearchResult(NamedTuple):
    """What a search concludes about B positions with K slots each, in the game's units."""

    action: Array  # int32[B]: the action to play
    actions: Array  # int32[B, K]: the action in each slot
    weights: Array  # [B, K]: the improved policy; 0 in illegal slots
    value: Array  # [B]: the mover's value under that policy
    visit_counts: Array  # int32[B, K]
    q: Array  # [B, K]: each slot's value, estimated where it is unvisited
    prior: Array  # [B, K]: the policy before search
    raw_value: Array  # [B]: the value before search
    evaluations: Array  # int32[B]: those of unfinished positions in which there is a choice
    overflow: Array  # bool[B]: some node had more legal actions than slots
    #: int32[B, K], if the rule proves anything. Where it is above 0, `q` is proved, and this is
    #: the number of decisions to the end of the game along the proof, the slot's own included.
    proof_lengths: Array | None = None
    edges: Edges | None = None  # only if asked for, and if there is a tree
    graph: Graph | None = None  # only from a search that was given graphs to go on with


class Improvement(NamedTuple):
    """The part of a `SearchResult` that depends on the method of search."""

    slot: Array  # int32[B]: that of the action to play
    weights: Array  # [B, K]
    visit_counts: Array  # int32[B, K]
    q: Array  # [B, K]
    evaluations: Array  # int32[B]: those below the root
    overflow: Array  # bool[B]
    proof_lengths: Array | None = None  # int32[B, K]
    edges: Edges | None = None
    graph: Graph | None = None
