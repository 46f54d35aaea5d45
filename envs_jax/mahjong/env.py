"""Mahjong as an `Env`."""

import functools
from collections.abc import Hashable, Sequence

import jax
import jax.numpy as jnp
import mahjax
from jax import Array
from jax.typing import ArrayLike

from envs_jax.core import Actions, Env, Observation, Origin
from envs_jax.inputs import InputError
from envs_jax.mahjong import (
    belief,
    notation,
    observation,
    preview,
    render,
    rules,
    snapshot,
)
from envs_jax.mahjong import symmetry as suits
from envs_jax.mahjong.state import PLAYERS, MahjongState
from envs_jax.svg import Svg
from envs_jax.traits import Traits


class Mahjong(Env[MahjongState]):
    """One hand of the East round, with a random dealer. Rewards are in hundreds of points.

    The rules and the action numbers are those of mahjax's `red_mahjong`, which follows Tenhou's.
    """

    family = "mahjong"
    num_players = PLAYERS
    num_actions = len(rules.ACTIONS)
    num_action_kinds = preview.NUM_KINDS
    num_symmetries = 2
    #: Fourteen discards, riichi, tsumo and an abortive draw, from a hand of thirteen orphans.
    max_legal_actions = 17
    opening_moves = 0
    always_ends = True
    # Riichi sticks stay on the table after a draw. Random play hardly ever wins a large hand.
    _traits = Traits(zero_sum=False, reward_scale=100.0)

    def init(self, key: Array) -> MahjongState:
        return rules.deal(key)

    def step(
        self, state: MahjongState, action: ArrayLike, key: Array | None = None
    ) -> MahjongState:
        return rules.step(state, jnp.asarray(action, jnp.int32))

    def legal_action_mask(self, state: MahjongState) -> Array:
        return rules.legal_actions(state)

    def observe(self, state: MahjongState, player: ArrayLike | None = None) -> Observation:
        viewer = state.current_player if player is None else player
        return observation.observe(state, jnp.asarray(viewer, jnp.int32))

    def resample_hidden(self, state: MahjongState, key: Array) -> MahjongState:
        return belief.resample(state, key)

    def describe_actions(self, state: MahjongState, actions: Array) -> Actions:
        return preview.describe(state, jnp.asarray(actions, jnp.int32))

    def transform(self, state: MahjongState, symmetry: Array) -> MahjongState:
        return jax.tree.map(functools.partial(jnp.where, symmetry == 1), suits.swap(state), state)

    def transform_actions(self, state: MahjongState, actions: Array, symmetry: Array) -> Array:
        return jnp.where(symmetry == 1, suits.swap_actions(actions), actions)

    def move_text(self, state: MahjongState, actions: Sequence[int]) -> str:
        return notation.move_text(jax.device_get(state), int(actions[0]))

    def normalize_move(self, move: str) -> str:
        return notation.normalize_move(move)

    def ending(self, state: MahjongState) -> str:
        return notation.ending(jax.device_get(state)) if state.terminated else super().ending(state)

    def render(self, state: MahjongState, player: int | None = None) -> Svg:
        viewer = int(state.current_player) if player is None else player
        if viewer not in range(PLAYERS):
            raise InputError(f"player must be from 0 to {PLAYERS - 1}, not {player!r}")
        return render.draw(jax.device_get(state), int(viewer))

    def dump(self, state: MahjongState) -> str:
        return snapshot.dump(jax.device_get(state))

    def load(self, text: str) -> MahjongState:
        return snapshot.load(text)

    def origin(self) -> Origin:
        return Origin(self.family)

    def compile_key(self) -> Hashable:
        return mahjax.__version__
