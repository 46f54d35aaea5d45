"""The contract between a game and everything that plays or learns it."""

from __future__ import annotations

import abc
import json
import math
import types
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from envs_jax import pytrees, svg
from envs_jax.dependence import drawn_fields, steps_without_key, traced_chance
from envs_jax.inputs import InputError, PathLike
from envs_jax.moves import decision_paths, decisions_of, legal_actions, take


class State(pytrees.Record):
    """One position of one game. A game subclasses it and adds its own arrays.

    It holds neither the observation nor a random key: search stores a state in every node, and a
    stored key would let it see the future.
    """

    current_player: Array  # int32[], below `Env.num_players`
    terminated: Array  # bool[]
    rewards: Array  # float32[num_players], in the game's own units; paid by the step that led here


S = TypeVar("S", bound=State)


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


class _DefaultOpeningMoves:
    """Reads as 4, or as 0 where chance already makes one game differ from the next.

    It is 0 too in a game with secrets, where a random move that nobody saw makes another game.
    """

    def __get__(self, env: Env | None, owner: type) -> int:
        if env is None or is_shipped(env.init):
            return 4
        if "_opening_moves" not in vars(env):
            dealt = set(drawn_fields(env.init)) - {"state.current_player"}
            needless = dealt or env.has_hidden_state or _rolls_in_mid_game(env)
            vars(env)["_opening_moves"] = 0 if needless else 4
        return int(vars(env)["_opening_moves"])


class Env(pytrees.CompiledIn, abc.ABC, Generic[S]):
    """A turn-based game, for any number of players.

    A game sets `num_actions` and writes `init`, `step`, `legal_action_mask` and `observe`, and may
    write `resample_hidden` if it hides anything. These are pure, of fixed shape and for one game:
    callers jit and vmap them. Everything after those five has a default.

    A *decision* is one `step`. A *whole move* is what a person would call a move, and may take
    several decisions. An `Env` is itself a pytree, so it can be an argument of compiled code.
    """

    # The rules.

    num_actions: int
    num_players: int = 2
    #: Whether every step's rewards sum to zero. By default random games decide, so set it to False
    #: if only good play is paid, as when partners win together.
    zero_sum: bool | None = None
    #: Whether the state holds something that the mover may not know. Defining `resample_hidden`
    #: sets it. Any other game with a random start must set it, before anything looks ahead in it.
    has_hidden_state: bool = False

    @abc.abstractmethod
    def init(self, key: Array) -> S:
        """Starts a game."""

    @abc.abstractmethod
    def step(self, state: S, action: ArrayLike, key: Array | None = None) -> S:
        """Takes one legal decision. A finished game stays as it is and pays nothing: see `absorb`.

        Any step may draw from `key`, and a game that does may require it. If only the last step's
        rewards are drawn, paying their mean when `key` is None makes search more exact.
        """

    @abc.abstractmethod
    def legal_action_mask(self, state: S) -> Array:
        """Returns bool[num_actions]. It is never empty, even when the game is over."""

    @abc.abstractmethod
    def observe(self, state: S, player: ArrayLike | None = None) -> Observation:
        """Returns only what `player` may know. The default is the mover."""

    def resample_hidden(self, state: S, key: Array) -> S:
        """Draws a world that the mover cannot tell from this one, for search to look ahead in.

        The result must depend only on the key and on what the mover knows.
        """
        return state

    # For learning faster. These are pure too.

    #: The number of values that `Actions.kind` takes.
    num_action_kinds: int = 1
    #: The number of symmetries, the identity (0) included.
    num_symmetries: int = 1

    def describe_actions(self, state: S, actions: Array) -> Actions:
        """Describes int32[K] actions from what the mover knows. Illegal ones may get any values.

        With the default, the network gives each action number an output of its own.
        """
        return Actions(number=actions)

    def transform(self, state: S, symmetry: Array) -> S:
        """Returns the position under a symmetry, with the same player to move."""
        return state

    def transform_actions(self, state: S, actions: Array, symmetry: Array) -> Array:
        """Maps int32[K] actions of `state` to their twins in `transform(state, symmetry)`."""
        return actions

    def auxiliary_targets(self, state: S) -> Array:
        """Returns float32[num_players, N]: numbers near [-1, 1] whose future is worth learning."""
        return jnp.zeros((self.num_players, 0), jnp.float32)

    # For searching, and for the simple players. These are pure too.

    #: The most actions legal at once, if fewer than `num_actions`: the width of search trees.
    max_legal_actions: int | None = None
    #: Whether trained agents play by a tree although the game hides something. A tree is stronger
    #: where tactics matter more than bluffs. Otherwise they sample their moves.
    plays_by_tree: bool = False
    #: How many forced decisions in a row search and self-play take without asking the network.
    forced_steps: int = 0
    #: Decisions after which `uct` cuts a playout short and trusts `heuristic`.
    playout_steps: int = 200
    #: The constant of UCB1 in `uct` (Kocsis and Szepesvári, 2006), for values from -1 to 1.
    uct_exploration: float = 1.0

    def mid_move(self, state: S) -> Array:
        """Whether the mover has begun a whole move and must go on with it."""
        return jnp.zeros((), bool)

    def heuristic(self, state: S) -> Array:
        """Returns each player's lead, as float32[num_players]. With one or two, player 0's will do.

        Its tanh is a fair guess at the rewards to come, as a share of a large return.
        """
        return jnp.zeros(() if self.num_players <= 2 else self.num_players, jnp.float32)

    def playout_action(self, state: S, key: Array) -> Array:
        """Returns a cheap, plausible, legal action. The default is a uniform one."""
        return random_action(self.legal_action_mask(state), key)

    # For matches and self-play.

    #: Random whole moves that vary the start of a match: 4, or 0 where chance varies it already.
    opening_moves: int = cast(int, _DefaultOpeningMoves())
    #: Whether the rules end every game. If not, a match stops one that seems to go on for ever.
    always_ends: bool = False

    def with_split(self, split: str) -> Self:
        """Returns this game with `train`, `validation` or `test` starts, if it tells them apart."""
        return self

    def invariants(self, before: S, after: S) -> Mapping[str, Array]:
        """Returns the rules that hold from a position to any later one, as bool[] by name.

        Self-play that breaks one stops, and saves the position.
        """
        return {}

    # For people: moves and positions as text and pictures. These run on the host.

    #: Whether all players see every move of a game that hides something. If not, the browser names
    #: the other players' moves only once the game is over.
    public_moves: bool = False

    def moves(self, state: S) -> list[str]:
        """Lists the legal whole moves as text. A finished game has none."""
        return list(self.whole_moves(state))

    def play(self, state: S, move: str, key: Array | None = None) -> S:
        """Makes one whole move. Raises ValueError if it is not legal, or needs a key."""
        return take(self, state, decisions_of(self, state, move), key)

    def ending(self, state: S) -> str:
        """Says why a finished game ended, in a short sentence without a full stop."""
        if not state.terminated:
            return "The game is not over"
        rewards = np.asarray(state.rewards).tolist()
        paid = [f"{reward:g} to player {seat}" for seat, reward in enumerate(rewards) if reward]
        return f"The last move pays {' and '.join(paid) or 'nothing'}"

    def render(self, state: S, player: int | None = None) -> svg.Svg:
        """Draws one player's view, the mover's by default. Notebooks show the result inline."""
        seen = self.observe(state, player)
        if seen.planes is not None:
            return svg.draw_planes(np.asarray(seen.planes))
        return svg.draw_numbers(np.concatenate([np.ravel(x) for x in seen if x is not None]))

    def render_moves(
        self, state: S, colours: Mapping[str, str], player: int | None = None
    ) -> svg.Svg:
        """Draws as `render` does, with legal moves marked in colours. The default marks none."""
        return self.render(state, player)

    def move_name(self, state: S, move: str) -> str:
        """Names a legal move as players do, where that differs from the text that `play` takes."""
        return move

    def side_name(self, player: int) -> str:
        """Names a seat as players do, such as "Red"."""
        return f"Player {player}"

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
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"not a position of {self.family}: {error}") from None

    def whole_moves(self, state: S) -> dict[str, tuple[int, ...]]:
        """Maps the text of each legal whole move to its decisions. A move stops at a roll."""
        if state.terminated:
            return {}
        if type(self).mid_move is Env.mid_move:
            paths: list[tuple[int, ...]] = [(a,) for a in legal_actions(self, state)]
        else:
            paths = list(decision_paths(self, state, _rolls_in_mid_game(self)))
        return {self.move_text(state, path): path for path in paths}

    def move_text(self, state: S, actions: Sequence[int]) -> str:
        """Writes the whole move that these decisions, taken from `state`, complete."""
        return " ".join(str(action) for action in actions)

    def normalize_move(self, move: str) -> str:
        """Respells a move that a person typed as `moves` would spell it."""
        return " ".join(move.split())

    def read_moves(self, state: S, moves: Sequence[str]) -> list[tuple[int, ...]]:
        """Returns the decisions of each whole move of a record, up to the end of the game.

        A game with large datasets may do this more quickly, and leave it to the caller to find
        illegal decisions and the end.
        """
        if _rolls_in_mid_game(self) and not steps_without_key(self):
            raise InputError(f"moves alone cannot replay {self.family}, which rolls in mid-game")
        decisions = []
        for move in moves:
            if state.terminated:
                break
            decisions.append(decisions_of(self, state, move))
            state = take(self, state, decisions[-1], None)
        return decisions

    # For storing runs and agents.

    #: A stored agent plays any game of its family and version. Raise the version when the meaning
    #: of the observation or of `describe_actions` changes. The default family is the class name.
    family: str
    version: int = 1
    #: The files behind options that were left out. A run keeps copies, since they may change.
    default_files: Mapping[str, PathLike] = types.MappingProxyType({})

    def origin(self) -> Origin | None:
        """Says how to make this game again by name. A run that starts from an object stores it."""
        return None

    # For sharing compiled code between games.

    #: A pytree of NumPy arrays that compiled code receives as arguments.
    tables: Any = None

    def compile_key(self) -> Hashable:
        """Games of one class with equal keys share compiled code, and may differ only in `tables`.

        The default shares nothing between instances. A subclass does not inherit its parent's key.
        """
        return self.__dict__.setdefault("_identity", object())

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not hasattr(cls, "family"):
            cls.family = cls.__name__
        if cls.resample_hidden is not Env.resample_hidden and cls.has_hidden_state is False:
            cls.has_hidden_state = True
        # A parent's key knows nothing of what a subclass adds.
        if "compile_key" not in vars(cls) and not is_shipped(cls):
            cls.compile_key = Env.compile_key  # type: ignore[method-assign]
        pytrees.register(cls, {*vars(Env), *Env.__annotations__} - {"tables", "default_files"})


def absorb(before: S, after: S) -> S:
    """Returns `after`, or `before` with no reward if that game was already over."""
    finished = before.replace(rewards=jnp.zeros_like(before.rewards))
    return jax.tree.map(lambda old, new: jnp.where(before.terminated, old, new), finished, after)


def leads(env: Env, state: State) -> Array:
    """Returns the game's `heuristic` as float32[num_players], whichever form the game gives it."""
    lead = jnp.asarray(env.heuristic(state), jnp.float32)
    return lead if lead.ndim else jnp.stack([lead, -lead][: env.num_players])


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


def is_shipped(definition: object) -> bool:
    """Whether a class or a method is this package's, which the tests hold to the contract."""
    return str(getattr(definition, "__module__", "")).startswith("envs_jax.")


def _rolls_in_mid_game(env: Env) -> bool:
    if is_shipped(env.step):  # Our games state it, which spares tracing them.
        return hasattr(env, "_traits") and env._traits.chance == "any"
    return traced_chance(env) == "any"
