"""Pgx's board and card games, behind our contract."""

import dataclasses
from collections.abc import Hashable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from envs_jax import pgx_names, svg
from envs_jax.core import Actions, Env, Observation, Origin, State, absorb
from envs_jax.extras import needs_extra
from envs_jax.inputs import InputError, suggest
from envs_jax.pgx_games import GAMES, Inner

# The fields of Pgx's state that ours replaces.
_REPLACED = ("observation", "rewards", "terminated", "truncated")
# Masks at least this long are kept as bits: in chess two of them would be most of a node.
_PACKED_FROM = 256


class PgxState(State):
    """Pgx's state without its observation. Player 0 moves first, where Pgx draws lots."""

    inner: dict[str, Any]
    view: Array  # int32[]: the symmetry under which the board and the actions are shown


class PgxGame(Env[PgxState]):
    """The game that `pgx.make(name)` makes."""

    public_moves = True

    def __init__(self, name: str) -> None:
        if name.startswith("minatar"):
            raise InputError(f"pgx:{name} is a video game; only board and card games are adapted")
        if name == "bridge_bidding":
            raise InputError(
                f"pgx:{name} is not adapted, since it needs a download of solved deals"
            )
        if name not in GAMES:
            raise InputError(f"{name!r} is not one of Pgx's games; {suggest(name, GAMES)}")
        with needs_extra("pgx", f"pgx:{name}"):
            import pgx
        self._game, self._facts = pgx.make(name), GAMES[name]
        self._template = jax.eval_shape(self._game.init, jax.random.key(0))
        self.family, self.version = f"pgx:{name}", 1 + int(self._game.version.removeprefix("v"))
        self.num_actions = self._template.legal_action_mask.size
        self.max_legal_actions = self._facts.most_legal
        self.num_symmetries = len(self._facts.symmetries)
        self.num_action_kinds = 2 if self._facts.layout in ("cells", "columns") else 1
        self.num_players, self._traits = self._game.num_players, self._facts.traits
        self.has_hidden_state = self._facts.resample is not None
        if self._facts.seats is not None:
            self.opening_moves = 0
        if self._facts.vector is None:
            self._tabulate_symmetries()

    def _tabulate_symmetries(self) -> None:
        #: [symmetries, cells] and [symmetries, actions]: Pgx's own for each that a view shows.
        height, width = self._template.observation.shape[:2]
        self._cells = np.stack([_turned(height, width, s) for s in self._facts.symmetries])
        self._actions = np.tile(np.arange(self.num_actions), (self.num_symmetries, 1))
        if self._facts.layout == "cells":
            self._actions[:, : height * width] = self._cells
        elif self._facts.layout == "columns":
            self._actions = self._cells[:, :width]
        elif self._facts.layout == "directions":
            steps, inner_cell = np.array([-1, -width, 1, width]), width + 1
            true_steps = self._cells[:, inner_cell + steps] - self._cells[:, [inner_cell]]
            self._actions = (true_steps[..., None] == steps).argmax(axis=-1)
        views = self._cells.tolist()
        #: [view, symmetry]: the view that results.
        self._after = np.array([[views.index(v[s].tolist()) for s in views] for v in self._cells])

    def init(self, key: Array) -> PgxState:
        if self._facts.seats is not None:
            seats = {name: jnp.array(value) for name, value in self._facts.seats.items()}
            return self._wrap(self._game.init(key).replace(**seats), jnp.int32(0))
        # A constant, so that the compiled code holds nothing of Pgx's draw for the seats.
        with jax.ensure_compile_time_eval():
            starts = (self._game.init(jax.random.key(seed)) for seed in range(64))
            start = next(start for start in starts if start.current_player == 0)
        return self._wrap(start, jnp.int32(0))

    def step(self, state: PgxState, action: ArrayLike, key: Array | None = None) -> PgxState:
        # Told that the game is on and the action legal, XLA drops Pgx's handling of both cases.
        before = self._unwrap(state).replace(legal_action_mask=jnp.ones(self.num_actions, bool))
        if self.num_symmetries > 1:
            action = jnp.asarray(self._actions)[state.view, action]
        after = self._game.step(before, jnp.asarray(action, jnp.int32), key)
        return absorb(state, self._wrap(after, state.view))

    def legal_action_mask(self, state: PgxState) -> Array:
        mask = self._unwrap(state).legal_action_mask
        if self.num_symmetries > 1:
            mask = mask[jnp.asarray(self._actions)[state.view]]
        return jnp.where(state.terminated, np.arange(self.num_actions) == 0, mask)

    def observe(self, state: PgxState, player: ArrayLike | None = None) -> Observation:
        inner = self._unwrap(state)
        player = jnp.asarray(inner.current_player if player is None else player)
        # Pgx's public method warns when it is asked for the other player's view.
        seen = self._game._observe(inner, player)
        if self._facts.vector is not None:
            return Observation(vector=self._facts.vector(seen, inner, player).astype(jnp.float32))
        cells = seen.reshape(-1, seen.shape[-1])
        if self.num_symmetries > 1:
            cells = cells[jnp.asarray(self._cells)[state.view]]
        return Observation(cells.reshape(seen.shape).astype(jnp.float32), jnp.zeros(0))

    def resample_hidden(self, state: PgxState, key: Array) -> PgxState:
        if self._facts.resample is None:
            return state
        world = self._wrap(self._facts.resample(self._unwrap(state), key), state.view)
        return state.replace(inner=world.inner)

    def describe_actions(self, state: PgxState, actions: Array) -> Actions:
        if self.num_action_kinds == 1:
            return Actions(actions)
        height, width = self._template.observation.shape[:2]
        cell = actions
        if self._facts.layout == "columns":
            stones = jnp.asarray(self.observe(state).planes).sum(axis=(0, 2)).astype(jnp.int32)
            cell = jnp.maximum(height - 1 - stones[actions], 0) * width + actions
        passes = cell >= height * width
        return Actions(actions, passes.astype(jnp.int32), destination=jnp.where(passes, -1, cell))

    def transform(self, state: PgxState, symmetry: Array) -> PgxState:
        if self.num_symmetries == 1:
            return state
        return state.replace(view=jnp.asarray(self._after, jnp.int32)[state.view, symmetry])

    def transform_actions(self, state: PgxState, actions: Array, symmetry: Array) -> Array:
        if self.num_symmetries == 1:
            return actions
        return jnp.asarray(np.argsort(self._actions), jnp.int32)[symmetry, actions]

    def origin(self) -> Origin:
        return Origin(self.family)

    def compile_key(self) -> Hashable:
        return self.family

    def ending(self, state: PgxState) -> str:
        if not state.terminated:
            return super().ending(state)
        if self._facts.layout == "directions":
            return "No tile can move"
        winners = np.flatnonzero(np.asarray(state.rewards) > 0).tolist()
        inner = self._unwrap(state).replace(rewards=np.asarray(state.rewards))
        if not winners:
            return f"A draw{pgx_names.how_drawn(self._game.id, inner)}"
        who = " and ".join(map(self.side_name, winners))
        return f"{who} win{'s' * (len(winners) == 1)} {pgx_names.how_won(self._game.id, inner)}"

    def side_name(self, player: int) -> str:
        sides = pgx_names.SIDES.get(self._game.id)
        return sides[player] if sides else super().side_name(player)

    def move_name(self, state: PgxState, move: str) -> str:
        return ("/" if self._game.id == "backgammon" else " ").join(self.move_parts(state, move))

    def move_parts(self, state: PgxState, move: str) -> pgx_names.Parts:
        """The words of a legal move's name, such as `e7`, `e8` and `queen`."""
        action = int(move)
        if self.num_symmetries > 1:
            action = int(self._actions[int(state.view), action])
        return pgx_names.parts(self._game.id, state.inner, int(state.current_player), action)

    def render(self, state: PgxState, player: int | None = None) -> svg.Svg:
        if self.has_hidden_state:  # Pgx's picture shows every hand.
            return super().render(state, player)
        return svg.Svg(self._unwrap(state).to_svg())

    def _wrap(self, inner: Inner, view: Array) -> PgxState:
        def store(shape: jax.ShapeDtypeStruct, leaf: ArrayLike) -> Array:
            array = jnp.asarray(leaf).astype(shape.dtype)
            return jnp.packbits(array) if _is_packed(shape) else array

        if self._facts.mask is not None:  # Pgx's own is then never read, so XLA drops it.
            inner = inner.replace(legal_action_mask=self._facts.mask(inner))
        names = [field.name for field in dataclasses.fields(inner) if field.name not in _REPLACED]
        return PgxState(
            current_player=jnp.asarray(inner.current_player).astype(jnp.int32),
            terminated=jnp.asarray(inner.terminated | inner.truncated),
            rewards=jnp.asarray(inner.rewards).astype(jnp.float32),
            inner={
                name: jax.tree.map(store, getattr(self._template, name), getattr(inner, name))
                for name in names
            },
            view=view,
        )

    def _unwrap(self, state: PgxState) -> Inner:
        def restore(shape: jax.ShapeDtypeStruct, leaf: Array) -> Array:
            if not _is_packed(shape):
                return jnp.asarray(leaf)
            return jnp.unpackbits(leaf, count=shape.size).astype(bool).reshape(shape.shape)

        fields = {
            name: jax.tree.map(restore, getattr(self._template, name), value)
            for name, value in state.inner.items()
        }
        for name in _REPLACED:
            fields[name] = jnp.zeros_like(getattr(self._template, name))
        return self._template.replace(**fields)


def _is_packed(shape: jax.ShapeDtypeStruct) -> bool:
    return bool(shape.dtype == bool and shape.size >= _PACKED_FROM)


def _turned(height: int, width: int, symmetry: int) -> np.ndarray:
    """The cell that each cell shows under a symmetry."""
    cells = np.arange(height * width).reshape(height, width)
    cells = cells[:: -1 if symmetry & 2 else 1, :: -1 if symmetry & 1 else 1]
    return (cells.T if symmetry & 4 else cells).reshape(-1)
