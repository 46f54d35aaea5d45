"""Xiangqi as an `Env`."""

import re
import unicodedata
from collections.abc import Hashable, Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from envs_jax import svg
from envs_jax.core import Actions, Env, Observation, Origin, random_action
from envs_jax.inputs import InputError
from envs_jax.xiangqi import fen, observation, positions, render, rules, tables
from envs_jax.xiangqi.board import SIDE_NAMES
from envs_jax.xiangqi.notation import iccs, points_of, write_move
from envs_jax.xiangqi.observation import ROOK_VALUE
from envs_jax.xiangqi.state import XiangqiState

_conclude = jax.jit(rules.conclude, static_argnames="adjudicate")


class Xiangqi(Env[XiangqiState]):
    """Chinese chess. Player 0 is Red.

    With `repetition=False` only having no move ends a game, so any record replays: there is no
    repetition rule, no move limit and no draw for lack of material.
    """

    family = "xiangqi"
    num_actions = tables.NUM_ACTIONS
    num_action_kinds = 7
    num_symmetries = 2
    opening_moves = 4
    playout_steps = 2
    uct_exploration = 0.3

    def __init__(self, repetition: bool = True) -> None:
        if repetition not in (True, False):
            raise InputError(f"repetition must be true or false, not {repetition!r}")
        self.repetition = bool(repetition)

    def compile_key(self) -> Hashable:
        return self.repetition

    def origin(self) -> Origin:
        return Origin("xiangqi", {"repetition": self.repetition})

    def init(self, key: Array) -> XiangqiState:
        return positions.to_state(fen.parse(fen.START))

    def step(
        self, state: XiangqiState, action: ArrayLike, key: Array | None = None
    ) -> XiangqiState:
        return _step(state, jnp.asarray(action, jnp.int32), self.repetition)

    def legal_action_mask(self, state: XiangqiState) -> Array:
        return state.legal | state.terminated & (np.arange(self.num_actions) == 0)

    def observe(self, state: XiangqiState, player: ArrayLike | None = None) -> Observation:
        return _observe(state, None if player is None else jnp.asarray(player))

    def describe_actions(self, state: XiangqiState, actions: Array) -> Actions:
        return _describe_actions(state, actions)

    def heuristic(self, state: XiangqiState) -> Array:
        """Returns Red's lead in material, in rooks."""
        mover, other = observation.piece_values(state.points).sum(axis=1)
        return (mover - other) * (1 - 2 * state.current_player) / np.float32(ROOK_VALUE)

    def playout_action(self, state: XiangqiState, key: Array) -> Array:
        """Draws a legal move, and most often the capture of the most valuable piece."""
        gain = observation.captured_values(state.points, observation.targets(state))
        return random_action(self.legal_action_mask(state) * (1 + 4 * gain * gain), key)

    def auxiliary_targets(self, state: XiangqiState) -> Array:
        """Returns each player's lead in material, squashed."""
        return jnp.tanh(self.heuristic(state) / 2) * np.array([[1], [-1]], np.float32)

    def transform(self, state: XiangqiState, symmetry: Array) -> XiangqiState:
        """Symmetry 1 swaps left and right."""
        return jax.tree.map(lambda a, b: jnp.where(symmetry == 1, a, b), rules.mirror(state), state)

    def transform_actions(self, state: XiangqiState, actions: Array, symmetry: Array) -> Array:
        return jnp.where(symmetry == 1, jnp.asarray(tables.MIRRORED)[actions], actions)

    def load(self, text: str) -> XiangqiState:
        """Reads a FEN or `startpos`. A decided position comes finished, with its rewards."""
        return _conclude(positions.to_state(fen.parse(text)), adjudicate=self.repetition)

    def dump(self, state: XiangqiState) -> str:
        """Writes a FEN, which forgets earlier positions; `history` keeps them."""
        return fen.write(positions.to_position(state))

    def history(self, state: XiangqiState) -> tuple[str, list[str]]:
        """Returns a FEN and the moves since, as engines want them in order to see repetitions.

        They go back to the last capture or to `load`, and 128 plies at most.
        """
        start, moves = positions.rewind(state)
        return fen.write(start), [iccs(*move) for move in moves]

    def move_text(self, state: XiangqiState, actions: Sequence[int]) -> str:
        (action,) = actions
        moves = positions.moves_of(np.asarray(state.pieces), int(state.current_player))
        return iccs(*moves[action])

    def whole_moves(self, state: XiangqiState) -> dict[str, tuple[int, ...]]:
        if state.terminated:
            return {}
        moves = positions.moves_of(np.asarray(state.pieces), int(state.current_player))
        legal = np.flatnonzero(np.asarray(state.legal)).tolist()
        return {iccs(*moves[action]): (action,) for action in legal}

    def read_moves(self, state: XiangqiState, moves: Sequence[str]) -> list[tuple[int, ...]]:
        start = np.asarray(state.pieces, np.int32), int(state.current_player)
        return positions.actions_of(*start, moves, self.normalize_move)

    def normalize_move(self, move: str) -> str:
        """Accepts `H2-E2` and the like for `h2e2`."""
        return re.sub(r"[\s-]", "", unicodedata.normalize("NFKC", move).lower())

    def ending(self, state: XiangqiState) -> str:
        return rules.ending(jax.device_get(state)) if state.terminated else super().ending(state)

    def render(self, state: XiangqiState, player: int | None = None) -> svg.Svg:
        viewer = int(state.current_player if player is None else player)
        return render.draw(positions.to_position(state), viewer, positions.last_move(state))

    def render_moves(
        self, state: XiangqiState, colours: Mapping[str, str], player: int | None = None
    ) -> svg.Svg:
        """The files are numbered, as `move_name` numbers them."""
        viewer = int(state.current_player if player is None else player)
        position, last = positions.to_position(state), positions.last_move(state)
        arrows = [(points_of(move), colour) for move, colour in colours.items()]
        return render.draw(position, viewer, last, arrows=arrows, notation="wxf")

    def move_name(self, state: XiangqiState, move: str) -> str:
        """Writes WXF notation, such as `C2=5`."""
        return write_move(positions.to_board(state), points_of(move), "wxf")

    def side_name(self, player: int) -> str:
        return SIDE_NAMES[player]


# Each is traced once however often it is used, and is quick when called outside jit.
_step = jax.jit(rules.step, static_argnames="adjudicate")
_observe = jax.jit(observation.observe)
_describe_actions = jax.jit(observation.describe_actions)
