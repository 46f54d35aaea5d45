"""What a search returns."""

from typing import NamedTuple

from jax import Array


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


class Improvement(NamedTuple):
    """The part of a `SearchResult` that depends on the method of search."""

    slot: Array  # int32[B]: that of the action to play
    weights: Array  # [B, K]
    visit_counts: Array  # int32[B, K]
    q: Array  # [B, K]
    evaluations: Array  # int32[B]: those below the root
    overflow: Array  # bool[B]
