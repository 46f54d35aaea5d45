"""A graph of positions, in which orders of moves that come to the same share one node.

Its values are for player 0, and are divided by the game's `reward_scale`. A node's value includes
the reward of the step into it, so an edge needs no value of its own.
"""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from envs_jax import State
from plyzero.search.slots import ILLEGAL

#: In place of a node: an action that has not been tried, and one that ends the game.
UNTRIED, END = -1, -2
#: A graph holds at most this many nodes for each simulation of a decision, kept ones included.
NODES_A_SIMULATION = 3


class Verdict(NamedTuple):
    """What the search so far makes of a node, or of an edge."""

    value: Array
    #: Proved bounds on the value (Cazenave and Saffidine, 2010). Where they meet, it is solved.
    low: Array
    high: Array
    #: If it is solved, the decisions to the end of the game along the proof.
    length: Array

    @property
    def solved(self) -> Array:
        return self.low == self.high

    def seen_by(self, player: Array) -> Self:
        """Turns player 0's verdict into this player's, or back."""
        same = player == 0
        return self._replace(
            value=jnp.where(same, self.value, -self.value),
            low=jnp.where(same, self.low, -self.high),
            high=jnp.where(same, self.high, -self.low),
        )

    def plus(self, reward: Array) -> Self:
        """The verdict from before a step that pays this."""
        value, low, high = (x + reward for x in (self.value, self.low, self.high))
        return self._replace(value=value, low=low, high=high)


class Graph(NamedTuple):
    """One game's N nodes, with K slots each. Node 0 is the root."""

    states: State  # [N]
    fingerprints: Array  # uint32[N]
    #: int32[N]: 0 in an unused node, and otherwise one more than in its parents. Only nodes of one
    #: depth are merged, so there is no cycle even in a game whose positions recur.
    depths: Array
    rewards: Array  # [N]: of the step into the node
    raw_values: Array  # [N]: the evaluator's, for the node's mover
    overflow: Array  # bool[N]
    actions: Array  # int32[N, K]
    prior_logits: Array  # [N, K]: ILLEGAL where illegal
    children: Array  # int32[N, K]: a node, UNTRIED or END
    final_rewards: Array  # [N, K]: where the child is END
    visit_counts: Array  # int32[N, K]
    verdicts: Verdict  # [N]
    next_slots: Array  # int32[N]: where the next simulation goes, or -1 if it could learn nothing

    def legal(self, node: Array | int) -> Array:
        """bool[K]: the slots of a node that hold a legal action."""
        return self.prior_logits[node] > ILLEGAL / 2

    def edges(self, node: Array | int) -> Verdict:
        """[K]: the verdicts on a node's actions, for its mover. An untried one's value is 0."""
        children, final = self.children[node], self.final_rewards[node]
        below = Verdict(*(x.at[jnp.maximum(children, 0)].get(mode="clip") for x in self.verdicts))

        def either(of_child: Array, at_end: Array | int, untried: float) -> Array:
            return jnp.where(children >= 0, of_child, jnp.where(children == END, at_end, untried))

        return Verdict(
            value=either(below.value, final, 0),
            low=either(below.low, final, -jnp.inf),
            high=either(below.high, final, jnp.inf),
            length=either(below.length, 0, 0) + 1,
        ).seen_by(self.states.current_player[node])
