"""Making a match record from a game's moves, and playing one back with every check that it allows.

A record holds the keys of its rolls, and not their outcomes. Another release of JAX could draw
otherwise from the same key, and rules may change, so a replay compares what it reaches with what
the record says.
"""

import functools
import importlib.metadata
import itertools
import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import envs_jax
from envs_jax import Env, State, traits
from envs_jax.core import Origin, is_shipped
from envs_jax.inputs import InputError
from envs_jax.moves import decisions_of
from envs_jax.registry import is_built_in
from plyzero.runtime import traces
from plyzero.store.records import Record, Roll, digest

_NO_KEY = np.zeros(2, np.uint32)
_CHECK_DIGITS = 6
# Decisions in one call of compiled code.
_RUN = 32


class Replay(NamedTuple):
    """A record's game, played again. Move n leads from `states[n]` to `states[n + 1]`."""

    env: Env
    states: list[State]
    moves: list[str]
    actions: list[tuple[int, ...]]  # the decisions of each move
    rewards: list[np.ndarray]  # what each move paid each player, over all its decisions

    def _add(self, move: str, steps: Sequence["_Step"]) -> None:
        self.states.append(steps[-1].state)
        self.moves.append(move)
        self.actions.append(tuple(step.action for step in steps))
        self.rewards.append(np.sum([step.state.rewards for step in steps], axis=0, dtype=float))

    def _returns(self, opening: int) -> list[float]:
        return list(map(float, sum(self.rewards[opening:], np.zeros(self.env.num_players))))


class _Step(NamedTuple):
    """One decision, and where it led."""

    action: int
    key: np.ndarray
    state: State
    mid_move: bool


def origin_of(env: Env, named: Origin | None = None) -> Origin:
    """How a file names a game: as the game does, or else as it was `named`, or by its class."""
    kind = type(env)
    # A subclass inherits an origin that makes its parent.
    own = env.origin() if is_shipped(kind) or "origin" in vars(kind) else None
    return own or named or Origin(f"{kind.__module__}:{kind.__qualname__}")


class Recorder:
    """Makes the records of one game. `named` is the name and the options that made a user's own."""

    def __init__(self, env: Env, named: Origin | None = None) -> None:
        name, options, files = origin_of(env, named)
        self.env, self._chance = env, traits.chance(env)
        self._common: dict[str, Any] = {
            "game": name,
            "family": env.family,
            "options": json.loads(json.dumps(dict(options), default=_plain)),
            "files": {file: digest(text) for file, text in files.items()},
            "texts": {digest(text): text for text in files.values()},
            "versions": {"plyzero": importlib.metadata.version("plyzero"), "jax": jax.__version__},
        }

    def record(
        self,
        start: State,
        moves: Iterable[str | int],
        players: Sequence[str],
        keys: Array | np.ndarray | None = None,
        *,
        opening: int = 0,
        result: Sequence[float] | None = None,
        reason: str | None = None,
        about: Mapping[str, Any] | None = None,
    ) -> Record:
        """Plays a game through, and writes it down.

        Args:
          start: The first position. `env.dump` must hold all of it that matters.
          moves: Whole moves as text, or single decisions as action numbers.
          players: A name for each seat.
          keys: In a game with chance, the key of each decision, or one key for them all.
          opening: How many of the first whole moves nobody chose. Their rewards do not count.
          result: Each player's return, where the rules did not end the game, as on resigning.
          reason: Why it ended, in that case.
          about: Anything else, as JSON's values.
        """
        env, rolls = self.env, []
        played = Replay(env, [jax.device_get(start)], [], [], [])
        for number, steps in enumerate(self._whole_moves(played.states[0], moves, keys)):
            played._add(env.move_text(played.states[-1], [step.action for step in steps]), steps)
            if _needs_roll(self._chance, after := steps[-1].state):
                used = tuple(_to_hex(step.key) for step in steps)
                check = _check(env, after) if self._chance == "any" else ""
                rolls.append(Roll(number, played.actions[-1], used, check))
        if (end := played.states[-1]).terminated:
            result, reason = played._returns(opening), env.ending(end)
        return Record(
            **self._common,
            players=tuple(players),
            result=None if result is None else tuple(map(float, result)),
            reason=reason or env.ending(end),
            about=dict(about or {}),
            start=env.dump(start),
            opening=opening,
            moves=tuple(played.moves),
            rolls=tuple(rolls),
            end=env.dump(end),
        )

    def _whole_moves(
        self, state: State, moves: Iterable[str | int], keys: Array | np.ndarray | None
    ) -> Iterator[list[_Step]]:
        """Yields the decisions of each whole move. An unfinished one is left out."""
        if keys is None and self._chance != "none":
            raise ValueError(f"{self.env.family} has chance in it, so its record needs the keys")
        if keys is not None and jax.dtypes.issubdtype(keys.dtype, jax.dtypes.prng_key):
            keys = jax.random.key_data(keys)
        table = np.asarray(_NO_KEY if keys is None else keys)
        made, pending = 0, []
        for is_text, group in itertools.groupby(moves, lambda move: isinstance(move, str)):
            # Decisions are taken many at a time, which is several times quicker.
            alike: list[Any] = list(group)
            parts: list[Any] = alike if is_text else [alike]
            for part in parts:
                actions = decisions_of(self.env, state, part) if is_text else part
                own = [table] * len(actions) if table.ndim == 1 else table[made:][: len(actions)]
                for step in _take(self.env, state, actions, own):
                    pending.append(step)
                    state, made = step.state, made + 1
                    if not step.mid_move:
                        yield pending
                        pending = []


def replay(record: Record, game: str | Env | None = None) -> Replay:
    """Plays a recorded game again. Raises InputError if it does not go as the record says.

    Args:
      record: One game from `read_records`.
      game: Your own game, or its `file.py:Class`, since a record never chooses code to import. A
        name gets the record's options. Other games are made from the record alone.
    """
    try:
        return _replay(record, _game_of(record, game))
    except InputError as error:
        raise InputError(f"{record.place}: {error}") from None


def _game_of(record: Record, game: str | Env | None) -> Env:
    if game is None and not is_built_in(record.game):
        raise InputError(
            f"{record.game!r} is not an installed game, and a record never imports code; "
            "name it with --game file.py:Class, or pass it as game="
        )
    if not isinstance(game, Env):
        files = tuple((name, key, record.texts.get(key)) for name, key in record.files.items())
        try:
            game = _make(game or record.game, json.dumps(record.options), files)
        except (ValueError, TypeError) as error:  # The game has judged the record's options.
            raise InputError(f"cannot make its game, {record.game!r}: {error}") from None
    if game.family != record.family:
        raise InputError(f"holds a game of {record.family!r}, not of {game.family}")
    if game.num_players != len(record.players):
        raise InputError(
            f"names {len(record.players)} players, but the game has {game.num_players}"
        )
    return game


@functools.lru_cache(maxsize=16)  # So that the games of one match share their compiled code.
def _make(name: str, options: str, files: tuple[tuple[str, str, str | None], ...]) -> Env:
    """Each file comes as its name, its digest and, if the record has it, its text."""
    given, lacking = json.loads(options), {file: key for file, key, text in files if text is None}
    with tempfile.TemporaryDirectory() as folder:
        for file, _, text in files:
            if text is not None:
                given[Path(file).stem] = Path(folder, file)
                Path(folder, file).write_text(text, encoding="utf-8")
        try:
            env = envs_jax.make(name, **given)
        except InputError as error:
            if not lacking:
                raise InputError(str(error).replace(f"{folder}/", "")) from None
            env = None
    # What a line lacks may be just what ships.
    own = origin.files if env and lacking and (origin := env.origin()) else {}
    for file, key in lacking.items():
        if digest(own.get(file, "")) != key:
            raise InputError(f"its {file} is in the first line of the match, which is not here")
    assert env is not None
    return env


def _replay(record: Record, env: Env) -> Replay:
    try:
        played = Replay(env, [jax.device_get(env.load(record.start))], [], [], [])
    except ValueError as error:
        raise InputError(f"its start: {error}") from None
    rolls = {roll.move: roll for roll in record.rolls}
    for number, move in enumerate(record.moves):
        try:
            _replay_move(played, move, rolls.get(number))
        except InputError as error:
            raise InputError(f"move {number + 1}: {error}{_suspects(record)}") from None
    end = played.states[-1]
    if record.end is not None and not _is_position(env, end, record.end):
        raise InputError(f"its moves do not lead to its last position{_suspects(record)}")
    returns = played._returns(record.opening)
    if end.terminated and not (record.result and np.allclose(record.result, returns, atol=1e-5)):
        raise InputError(
            f"its result is {json.dumps(record.result)}, but its moves return "
            f"{returns}{_suspects(record)}"
        )
    return played


def _replay_move(played: Replay, move: str, roll: Roll | None) -> None:
    env, before = played.env, played.states[-1]
    actions = roll.actions if roll else decisions_of(env, before, move)
    keys = list(map(_from_hex, roll.keys)) if roll else [_NO_KEY] * len(actions)
    steps = list(_take(env, before, actions, keys))
    *earlier, (_, _, state, goes_on) = steps
    is_whole = not goes_on and all(step.mid_move for step in earlier)
    if roll is None and _needs_roll(traits.chance(env), state):
        raise InputError("`rolls` does not say how its chance fell")
    if roll and roll.check not in ("", _check(env, state)):
        raise InputError("it leads to another position than it did")
    spellings = move, env.normalize_move(move)
    if roll and not (is_whole and env.move_text(before, actions) in spellings):
        raise InputError(f"{move!r} is not the move that `rolls` holds")
    played._add(move, steps)


def _suspects(record: Record) -> str:
    """The end of a message about a replay that went astray."""
    if record.rolls and (other := record.versions.get("jax")) not in (None, jax.__version__):
        return f" (it was played with jax {other!r}, which may roll otherwise than this one)"
    return " (the record or the rules have changed)"


def _is_position(env: Env, state: State, text: str) -> bool:
    """Another release may spell a position otherwise, but still reads it."""
    try:
        return (found := env.dump(state)) == text or found == env.dump(env.load(text))
    except ValueError:
        return False


def _needs_roll(chance: str, after: State) -> bool:
    return chance == "any" or (chance == "ending" and bool(after.terminated))


def _check(env: Env, state: State) -> str:
    return digest(env.dump(state))[:_CHECK_DIGITS]


def _take(env: Env, state: State, actions: Sequence[Any], keys: Any) -> Iterator[_Step]:
    """Takes decisions, each with its key. Raises InputError at one that is not legal."""
    rows = np.column_stack([actions, keys]).astype(np.uint32)
    for first in range(0, len(rows), _RUN):
        run = rows[first : first + _RUN]
        padded = np.pad(run, [(0, _RUN - len(run)), (0, 0)])
        states, legal, mid_move = _steps(env, state, padded, np.int32(len(run)))
        leaves, structure = jax.tree.flatten(states)
        # Copies, or each state would keep the whole run's padding alive.
        leaves = [np.asarray(leaf)[: len(run)].copy() for leaf in leaves]
        legal, mid_move = np.asarray(legal), np.asarray(mid_move)
        for n, action in enumerate(run[:, 0].tolist()):
            if not legal[n]:
                raise InputError(f"action {action} is not legal")
            state = jax.tree.unflatten(structure, [leaf[n] for leaf in leaves])
            yield _Step(action, run[n, 1:], state, bool(mid_move[n]))


@jax.jit
@traces.kept
def _steps(env: Env, state: State, rows: Array, count: Array) -> tuple[State, Array, Array]:
    """For `count` rows of an action and its key: the state after it, whether it was legal, and
    whether its whole move goes on.
    """

    def step(n: Array, carry: tuple[State, Any]) -> tuple[State, Any]:
        (before, found), action = carry, rows[n, 0].astype(jnp.int32)
        legal = (action < env.num_actions) & env.legal_action_mask(before)[action]
        after = env.step(before, action, jax.random.wrap_key_data(rows[n, 1:], impl="threefry2x32"))
        row = after, legal & ~before.terminated, env.mid_move(after) & ~after.terminated
        return after, jax.tree.map(lambda column, x: column.at[n].set(x), found, row)

    row = state, jnp.bool_(False), jnp.bool_(False)
    empty = jax.tree.map(lambda x: jnp.zeros_like(x, shape=(len(rows), *x.shape)), row)
    found: tuple[State, Array, Array] = jax.lax.fori_loop(0, count, step, (state, empty))[1]
    return found


def _to_hex(key: np.ndarray) -> str:
    return key.astype(">u4").tobytes().hex()


def _from_hex(text: str) -> np.ndarray:
    return np.frombuffer(bytes.fromhex(text), ">u4").astype(np.uint32)


def _plain(option: Any) -> Any:
    return option.tolist() if hasattr(option, "tolist") else str(option)
