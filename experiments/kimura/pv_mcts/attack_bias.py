"""The thesis's change to PUCT. It gives no formula, so this one is ours."""

import dataclasses

import mctx
from jax import Array

import plyzero
from envs_jax import Env


@dataclasses.dataclass(frozen=True)
class AttackBias(plyzero.Puct):
    """Adds `bias / (1 + visits)` to each attack, which steers early and then fades."""

    bias: float = 0.1

    def scores(self, env: Env, tree: mctx.Tree, node: Array) -> Array:
        # The attacks are the last actions, four for each enemy.
        first_attack = env.num_actions - 4 * tree.embeddings.state.slots
        is_attack = tree.embeddings.actions[node] >= first_attack
        bonus = self.bias * is_attack / (1 + tree.children_visits[node])
        return super().scores(env, tree, node) + bonus
