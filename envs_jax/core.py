"""The contract between a game and everything that plays or learns it."""

from __future__ import annotations

import abc
import dataclasses
import json
import math
import types
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from envs_jax import svg
from envs_jax.dependence import drawn_fields
from envs_jax.inputs import InputError, PathLike, suggest

# What an `Env` has worked out about itself, and forgets when it changes.
_DERIVED = ("_identity", "_opening_moves")


@dataclass_transform(frozen_default=True)
class _Record:
    """Makes each subclass a frozen dataclass whose fields are the leaves of a pytree."""

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True)(cls))

    def replace(self, **changes: Any) -> Self:
        """Returns a copy with the given fields changed."""
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]


class State(_Record):
    """One position of one game. A game subclasses it and adds its own arrays.

    It holds neither the observation nor a random key: search stores a state in every node, and a
    stored key would let it see the future.
    """

    current_player: Array  # int32[], below `Env.num_players`
    terminated: Array  # bool[]
    rewards: Array  # float32[num_players], in the game's units; paid by the step that led here


S = TypeVar("S", bound=State)
T = TypeVar("T")


class Observation(NamedTuple):
    """What one player knows, from that player's side. Every array is float32."""

    planes: Array | None = None  # [H, W, C]; None in a game with no board
    vector: Array | None = None  # [V]
    items: Array | None = None  # [N, F]: things off the board, such as cards, by their features
    counts: Array | None = None  # [Z, I]: how many of each item, by id, lie in each of Z zones


class Actions(NamedTuple):
    """What K actions do, so that one policy head fits any board.

    A cell is `row * W + column` in the mover's planes, and -1 means none. A field that a game
    never uses is None.
    """

    number: Array  # int32[K]: the actions themselves
    kind: Array | None = None  # int32[K], below `Env.num_action_kinds`
    origin: Array | None = None  # int32[K] cell
    destination: Array | None = None  # int32[K] cell
    target: Array | None = None  # int32[K] cell
    item: Array | None = None  # int32[K]: a row of `Observation.items`, or -1
    features: Array | None = None  # float32[K, G]


class Origin(NamedTuple):
    """What `envs_jax.make` needs in order to make a game again."""

    name: str
    options: Mapping[str, Any] = types.MappingProxyType({})
    #: The text of the options that are files, by names such as `map.tbsmap` for the option `map`.
    files: Mapping[str, str] = types.MappingProxyType({})


def absorb(before: S, after: S) -> S:
    """Returns `after`, or `before` with no reward if that game was already over."""
    finished = before.replace(rewards=jnp.zeros_like(before.rewards))
    return jax.tree.map(lambda old, new: jnp.where(before.terminated, old, new), finished, after)


def is_shipped(definition: Any) -> bool:
    """Whether a class or a method is this package's, which the tests hold to the contract."""
    return str(getattr(definition, "__module__", "")).startswith("envs_jax.")


class _DefaultOpeningMoves:
    """Reads as 4, or as 0 in a game whose `init` draws more than who begins."""

    def __get__(self, env: Env | None, owner: type) -> int:
        if env is None or is_shipped(env.init):
            return 4
        if "_opening_moves" not in vars(env):
            varies = set(drawn_fields(env.init)) - {"state.current_player"}
            vars(env)["_opening_moves"] = 0 if varies else 4
        return int(vars(env)["_opening_moves"])


class Env(abc.ABC, Generic[S]):
    """A two-player zero-sum game.

    A game sets `num_actions` and writes `init`, `step`, `legal_action_mask` and `observe`, and
    `resample_hidden` if it hides anything. These are pure, of fixed shape and for one game: callers
    jit and vmap them. Everything else has a default.

    A *decision* is one `step`. A *whole move* is what a person would call a move, and may take
    several decisions. An `Env` is itself a pytree, so it can be an argument of compiled code.
    """

    num_actions: int
    num_players: int = 2

    #: A stored agent plays any game of its family and version. Raise the version when the meaning
    #: of the observation or of `describe_actions` changes. The default family is the class name.
    family: str
    version: int = 1
    #: A pytree of NumPy arrays that compiled code receives as arguments; see `compile_key`.
    tables: Any = None
    #: The files behind options that were left out. A run keeps copies, since they may change.
    default_files: Mapping[str, PathLike] = types.MappingProxyType({})
    #: The most actions legal at once, if fewer than `num_actions`: the width of search trees.
    max_legal_actions: int | None = None
    #: The number of values that `Actions.kind` takes.
    num_action_kinds: int = 1
    #: The number of symmetries, the identity (0) included.
    num_symmetries: int = 1
    #: Random whole moves that vary the start of a match: 4, or 0 where `init` already varies.
    opening_moves: int = cast(int, _DefaultOpeningMoves())
    #: True where the game defines `resample_hidden`. A game with a random start and no
    #: `resample_hidden` must set it, since nothing looks ahead in such a game until it is False.
    has_hidden_state: bool = False
    #: Whether the rules end every game. If not, a match stops one that seems to go on for ever.
    always_ends: bool = False
    #: How many forced decisions in a row search and self-play take without asking the network.
    forced_steps: int = 0
    #: Decisions after which `uct` cuts a playout short and trusts `heuristic`.
    playout_steps: int = 200
    #: The constant of `uct`'s UCB1 rule, for values from -1 to 1.
    uct_exploration: float = 1.0

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not hasattr(cls, "family"):
            cls.family = cls.__name__
        if cls.resample_hidden is not Env.resample_hidden and cls.has_hidden_state is False:
            cls.has_hidden_state = True
        # A parent's key knows nothing of what a subclass adds.
        if "compile_key" not in vars(cls) and not is_shipped(cls):
            cls.compile_key = Env.compile_key  # type: ignore[method-assign]
        jax.tree_util.register_pytree_node(cls, _flatten, _unflatten)

    def __setattr__(self, name: str, value: Any) -> None:
        """A game that changes must not go on using the code that was compiled for it."""
        super().__setattr__(name, value)
        if name != "tables":
            for derived in _DERIVED:
                vars(self).pop(derived, None)

    def __copy__(self) -> Self:
        """A copy is about to be changed, so it must not inherit the default `compile_key`."""
        other = object.__new__(type(self))
        vars(other).update({name: v for name, v in vars(self).items() if name not in _DERIVED})
        return other

    # The rules.

    @abc.abstractmethod
    def init(self, key: Array) -> S:
        """Starts a game."""

    @abc.abstractmethod
    def step(self, state: S, action: ArrayLike, key: Array | None = None) -> S:
        """Takes one legal decision. A finished game stays as it is and pays nothing: see `absorb`.

        Whatever looks ahead gives no key, and an ending by chance then pays its exact expected
        reward. Nothing looks ahead in a game that rolls before its end.
        """

    @abc.abstractmethod
    def legal_action_mask(self, state: S) -> Array:
        """Returns bool[num_actions]. It is never empty, even when the game is over."""

    @abc.abstractmethod
    def observe(self, state: S, player: ArrayLike | None = None) -> Observation:
        """Returns only what `player` may know. The default is the mover."""

    def resample_hidden(self, state: S, key: Array) -> S:
        """Draws a world that the mover cannot tell from this one.

        The result must depend only on the key and on what the mover knows.
        """
        return state

    # Optional declarations, all pure and for one game.

    def describe_actions(self, state: S, actions: Array) -> Actions:
        """Describes int32[K] actions from what the mover knows. Illegal ones may get any values.

        With the default, the network gives each action number an output of its own.
        """
        return Actions(number=actions)

    def mid_move(self, state: S) -> Array:
        """Whether the mover has begun a whole move and must go on with it."""
        return jnp.zeros((), bool)

    def heuristic(self, state: S) -> Array:
        """Returns player 0's lead, scaled so that its tanh is a fair guess at the reward."""
        return jnp.zeros((), jnp.float32)

    def playout_action(self, state: S, key: Array) -> Array:
        """Returns a cheap, plausible, legal action. The default is a uniform one."""
        return random_action(self.legal_action_mask(state), key)

    def auxiliary_targets(self, state: S) -> Array:
        """Returns float32[2, N], by player: figures near [-1, 1] whose future is worth learning."""
        return jnp.zeros((self.num_players, 0), jnp.float32)

    def invariants(self, before: S, after: S) -> Mapping[str, Array]:
        """Rules that hold from a position to any later one, as bool[] by name.

        Self-play that breaks one stops, and saves the position.
        """
        return {}

    def transform(self, state: S, symmetry: Array) -> S:
        """Returns the position under a symmetry, with the same player to move."""
        return state

    def transform_actions(self, state: S, actions: Array, symmetry: Array) -> Array:
        """Maps int32[K] actions of `state` to their twins in `transform(state, symmetry)`."""
        return actions

    # On the host.

    def compile_key(self) -> Hashable:
        """Games of one class with equal keys share compiled code, and may differ only in `tables`.

        The default shares nothing between instances. A subclass does not inherit its parent's key.
        """
        return self.__dict__.setdefault("_identity", object())

    def with_split(self, split: str) -> Self:
        """Returns this game with `train`, `validation` or `test` starts, if it tells them apart."""
        return self

    def origin(self) -> Origin | None:
        """How to make this game again by name. A run that starts from an object stores it."""
        return None

    def dump(self, state: S) -> str:
        """Writes the whole state, hidden parts included, as text that `load` reads."""
        return json.dumps([np.asarray(leaf).tolist() for leaf in jax.tree.leaves(state)])

    def load(self, text: str) -> S:
        """Reads a position. Raises ValueError if the text is not one."""
        leaves, structure = jax.tree.flatten(jax.eval_shape(self.init, jax.random.key(0)))
        try:
            pairs = zip(json.loads(text), leaves, strict=True)
            arrays = [jnp.asarray(v, x.dtype).reshape(x.shape) for v, x in pairs]
            return jax.tree.unflatten(structure, arrays)
        except (TypeError, ValueError) as error:
            raise InputError(f"not a position of {self.family}: {error}") from None

    def move_text(self, state: S, actions: Sequence[int]) -> str:
        """Writes the whole move that these decisions, taken from `state`, complete."""
        return " ".join(str(action) for action in actions)

    def whole_moves(self, state: S) -> dict[str, tuple[int, ...]]:
        """Maps the text of each legal whole move to its decisions."""
        if state.terminated:
            return {}
        return {self.move_text(state, path): path for path in self._decision_paths(state)}

    def moves(self, state: S) -> list[str]:
        """Lists the legal whole moves as text. A finished game has none."""
        return list(self.whole_moves(state))

    def normalize_move(self, move: str) -> str:
        """Respells a move that a person typed as `moves` would spell it."""
        return " ".join(move.split())

    def play(self, state: S, move: str, key: Array | None = None) -> S:
        """Makes one whole move. Raises ValueError if it is not legal."""
        for number, action in enumerate(self._decisions_of(state, move)):
            step_key = key if key is None or number == 0 else jax.random.fold_in(key, number)
            state = _step(self, state, action, step_key)
        return state

    def read_moves(self, state: S, moves: Sequence[str]) -> list[tuple[int, ...]]:
        """Returns the decisions of each whole move of a record, up to the end of the game.

        A game with large datasets may do this more quickly, and leave it to the caller to find
        illegal decisions and the end.
        """
        decisions = []
        for move in moves:
            if state.terminated:
                break
            decisions.append(self._decisions_of(state, move))
            for action in decisions[-1]:
                state = _step(self, state, action, None)
        return decisions

    def ending(self, state: S) -> str:
        """Says why a finished game ended, in a short sentence without a full stop."""
        if not state.terminated:
            return "The game is not over"
        rewards = np.asarray(state.rewards).tolist()
        paid = [f"{reward:g} to player {seat}" for seat, reward in enumerate(rewards) if reward]
        return f"The last move pays {' and '.join(paid) or 'nothing'}"

    def render(self, state: S, player: int | None = None) -> svg.Svg:
        """Draws one player's view, the mover's by default. Notebooks show the result inline."""
        return svg.draw_planes(np.asarray(self.observe(state, player).planes))

    def _decisions_of(self, state: S, move: str) -> tuple[int, ...]:
        legal, spelt = self.whole_moves(state), self.normalize_move(str(move))
        if (actions := legal.get(spelt)) is None:
            reason = f"not a legal move; {suggest(spelt, legal)}" if legal else "the game is over"
            raise InputError(f"cannot play {move!r}: {reason}")
        return actions

    def _decision_paths(self, state: S) -> list[tuple[int, ...]]:
        paths: list[tuple[int, ...]] = []
        for action in np.flatnonzero(_mask(self, state)).tolist():
            if type(self).mid_move is not Env.mid_move:
                after = _step(self, state, action, None)
                if not after.terminated and self.mid_move(after):
                    paths += [(action, *rest) for rest in self._decision_paths(after)]
                    continue
            paths.append((action,))
        return paths


def random_action(weights: Array, key: Array) -> Array:
    """Draws an index in proportion to bool or integer weights, from a single random number."""
    # A running sum is slow, so one short sum finds the row and another the place in it.
    width = math.isqrt(len(weights) - 1) + 1
    rows = jnp.pad(weights, (0, -len(weights) % width)).reshape(-1, width)
    totals = rows.sum(axis=1, dtype=jnp.int32)
    total = totals.sum()
    pick = jnp.minimum((jax.random.uniform(key) * total).astype(jnp.int32), total - 1)
    passed = jnp.cumsum(totals) <= pick
    row = passed.sum(dtype=jnp.int32)
    running = jnp.sum(totals * passed) + jnp.cumsum(rows[row], dtype=jnp.int32)
    return row * width + jnp.sum(running <= pick, dtype=jnp.int32)


@jax.jit
def _step(env: Env[S], state: S, action: int, key: Array | None) -> S:
    return env.step(state, action, key)


@jax.jit
def _mask(env: Env[S], state: S) -> Array:
    return env.legal_action_mask(state)


@dataclasses.dataclass(frozen=True)
class _Static:
    """The part of a game that compiled code treats as constant."""

    key: Hashable
    kind: type[Env] = dataclasses.field(compare=False)
    attributes: dict[str, Any] = dataclasses.field(compare=False, repr=False)


# An instance may set any of these for itself, whatever its `compile_key` says.
_DECLARATIONS = {*vars(Env), *Env.__annotations__} - {"tables", "default_files"}


def static_key(env: Env) -> Hashable:
    """Equal for games that share compiled code, inside `jit` and out."""
    return type(env), _flatten(env)[1].key


def _flatten(env: Env) -> tuple[tuple[Any], _Static]:
    key, attributes = env.compile_key(), dict(vars(env))
    own = ((name, attributes[name]) for name in _DECLARATIONS & attributes.keys())
    declared = frozenset((name, value) for name, value in own if isinstance(value, Hashable))
    return (env.tables,), _Static((key, declared), type(env), attributes)


def _unflatten(static: _Static, children: tuple[Any]) -> Env:
    env = object.__new__(static.kind)
    vars(env).update(static.attributes, tables=children[0])
    return env
