"""The tactics game, on a map file or on generated maps."""

import copy
import unicodedata
from collections.abc import Hashable, Mapping, Sequence
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from envs_jax import svg
from envs_jax.core import Actions, Env, Observation, Origin, absorb, random_action
from envs_jax.inputs import InputError, PathLike, suggest
from envs_jax.tactics import generator, maps, notation, observation, render, rules, units
from envs_jax.tactics.state import NO_UNIT, SIDE_NAMES, TacticsState

# The cells within the nine move points of a fighter.
_LARGEST_REACH = 181
# A random opening may use up half as many turns.
_FEWEST_TURNS_TO_VARY = 8


class Tactics(Env[TacticsState]):
    """The rules for one size of playing area and of army. A subclass says how games start."""

    family = "tactics"
    version = 3
    has_hidden_state = False
    num_action_kinds = 3
    always_ends = True
    playout_steps = 10
    uct_exploration = 0.3

    def __init__(self, height: int, width: int, slots: int) -> None:
        self._shape = height, width, slots
        self.num_actions = height * width + 5 * slots
        self.max_legal_actions = min(height * width, _LARGEST_REACH) + 4 * slots
        self.num_symmetries = 8 if height == width else 4

    def step(
        self, state: TacticsState, action: ArrayLike, key: Array | None = None
    ) -> TacticsState:
        return absorb(state, rules.step(state, jnp.asarray(action, jnp.int32)))

    def legal_action_mask(self, state: TacticsState) -> Array:
        return rules.legal_actions(state)

    def observe(self, state: TacticsState, player: ArrayLike | None = None) -> Observation:
        viewer = state.current_player if player is None else player
        return observation.observe(state, jnp.asarray(viewer))

    def describe_actions(self, state: TacticsState, actions: Array) -> Actions:
        return observation.describe_actions(state, actions)

    def mid_move(self, state: TacticsState) -> Array:
        choice_was_free = state.army(state.current_player).ready.sum() > 1
        return (state.selected != NO_UNIT) & choice_was_free

    def heuristic(self, state: TacticsState) -> Array:
        # A lead of an eighth of all the HP on the board is about a 70% score.
        return 3.5 * rules.hp_lead(state) / jnp.maximum(state.armies.hp.sum(), 1)

    def playout_action(self, state: TacticsState, key: Array) -> Array:
        """Nearly always makes a winning trade if there is one, and the larger the likelier."""
        army, foes = state.army(state.current_player), state.army(1 - state.current_player)
        damage, counter = rules.attack_outcomes(state, army, foes)
        trade = jnp.maximum(damage - counter, 0) * rules.possible_attacks(state.grid, army, foes)
        appeal = 1 + 40 * jnp.minimum(trade, units.FULL_HP) ** 2
        moves = jnp.ones(state.grid.cells, jnp.int32)
        weights = jnp.concatenate([appeal.max(axis=(1, 2)), moves, appeal[state.selected].ravel()])
        return random_action(weights * self.legal_action_mask(state), key)

    def auxiliary_targets(self, state: TacticsState) -> Array:
        lead = rules.hp_lead(state) / units.FULL_HP / np.sqrt(state.slots)
        return jnp.stack([lead, -lead])[:, None]

    def transform(self, state: TacticsState, symmetry: Array) -> TacticsState:
        return rules.transform(state, symmetry)

    def transform_actions(self, state: TacticsState, actions: Array, symmetry: Array) -> Array:
        return rules.transform_actions(state, actions, symmetry)

    def compile_key(self) -> Hashable:
        return self._shape, self.opening_moves

    def load(self, text: str) -> TacticsState:
        return notation.to_state(maps.parse_map(text), *self._shape)

    def dump(self, state: TacticsState) -> str:
        return maps.format_map(notation.to_map(state))

    def whole_moves(self, state: TacticsState) -> dict[str, tuple[int, ...]]:
        return dict(notation.whole_moves(state))

    def move_text(self, state: TacticsState, actions: Sequence[int]) -> str:
        return notation.move_text(state, actions)

    def normalize_move(self, move: str) -> str:
        return "".join(unicodedata.normalize("NFKC", move).lower().split())

    def ending(self, state: TacticsState) -> str:
        return rules.ending(jax.device_get(state)) if state.terminated else super().ending(state)

    def render(self, state: TacticsState, player: int | None = None) -> svg.Svg:
        return render.draw(state)

    def render_moves(
        self, state: TacticsState, colours: Mapping[str, str], player: int | None = None
    ) -> svg.Svg:
        return render.draw(state, colours.items())

    def move_name(self, state: TacticsState, move: str) -> str:
        return notation.move_name(notation.to_map(state), move)

    def side_name(self, player: int) -> str:
        return SIDE_NAMES[player]


class FixedTactics(Tactics):
    """Every game starts from one map. Spare slots let several maps share their compiled code."""

    def __init__(self, board: maps.Map, slots: int, source: PathLike) -> None:
        shape = len(board.terrain) - 2, len(board.terrain[0]) - 2, slots
        super().__init__(*shape)
        if len({unit.team for unit in board.units}) < 2:
            raise InputError(f"{source}: each side needs at least one unit")
        self.tables = jax.device_get(notation.to_state(board, *shape))
        if self.tables.terminated:
            raise InputError(f"{source}: the turn limit passes before any unit can act")
        red, blue = (sorted((u.kind, u.hp) for u in board.units if u.team == t) for t in (0, 1))
        if red != blue or board.turn_limit - board.turn < _FEWEST_TURNS_TO_VARY:
            self.opening_moves = 0  # Random moves would spoil a puzzle.

    def init(self, key: Array) -> TacticsState:
        return jax.tree.map(jnp.asarray, self.tables)

    def origin(self) -> Origin:
        return Origin("tactics", files={"map.tbsmap": self.dump(self.tables)})


class MapTactics(FixedTactics):
    """Every game starts from the map in one `.tbsmap` file."""

    def __init__(self, map: PathLike) -> None:
        board = maps.read_map(map)
        super().__init__(board, notation.army_size(board), map)


class RandomTactics(Tactics):
    """Every game starts from a new fair map, of the `train`, `validation` or `test` family."""

    opening_moves = 0

    def __init__(self, size: int, split: str = "train") -> None:
        if size not in generator.RECIPES:
            raise InputError(f"maps are generated in sizes 6 and 8, not {size!r}")
        super().__init__(size, size, generator.RECIPES[size].most_units)
        self.tables = _families(split)

    def init(self, key: Array) -> TacticsState:
        return generator.generate(self._shape[0], jnp.asarray(self.tables), key)

    def origin(self) -> Origin:
        same = (s for s in generator.FAMILIES if np.array_equal(_families(s), self.tables))
        return Origin("tactics-{}x{}".format(*self._shape), {"split": next(same, "train")})

    def with_split(self, split: str) -> Self:
        other = copy.copy(self)
        other.tables = _families(split)
        return other


def _families(split: str) -> np.ndarray:
    if split not in generator.FAMILIES:
        raise InputError(f"unknown split {split!r}; {suggest(str(split), generator.FAMILIES)}")
    return np.isin(np.arange(8), generator.FAMILIES[split])
