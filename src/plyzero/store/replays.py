"""Making a match record from a game's moves, and playing one back with every check that it allows.

A record holds the keys of its rolls, and not their outcomes. Another release of JAX could draw
otherwise from the same key, and rules may change, so a replay compares what it reaches with what
the record says.
"""

import functools
import importlib.metadata
import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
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


class Recorder:
    """Makes the records of one game.

    `named` is the name and the options that made `env`. Our own games know theirs.
    """

    def __init__(self, env: Env, named: Origin | None = None) -> None:
        kind = type(env)
        # A subclass inherits an origin that makes its parent.
        origin = env.origin() if is_shipped(kind) or "origin" in vars(kind) else None
        name, options, files = origin or named or Origin(f"{kind.__module__}:{kind.__qualname__}")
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
        env, made, steps = self.env, 0, []
        for move in moves:
            for action in decisions_of(env, state, move) if isinstance(move, str) else [int(move)]:
                steps.append(_take(env, state, action, table if table.ndim == 1 else table[made]))
                state, made = steps[-1].state, made + 1
                if not steps[-1].mid_move:
                    yield steps
                    steps = []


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
    keys = map(_from_hex, roll.keys) if roll else [_NO_KEY] * len(actions)
    state, steps = before, []
    for action, key in zip(actions, keys, strict=True):
        if steps and not steps[-1].mid_move:
            raise InputError(f"{move!r} is more than one move")
        steps.append(_take(env, state, action, key))
        state = steps[-1].state
    if roll is None and _needs_roll(traits.chance(env), state):
        raise InputError("`rolls` does not say how its chance fell")
    if roll and roll.check not in ("", _check(env, state)):
        raise InputError("it leads to another position than it did")
    spellings = move, env.normalize_move(move)
    if roll and (steps[-1].mid_move or env.move_text(before, actions) not in spellings):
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


def _take(env: Env, state: State, action: int, key: np.ndarray) -> _Step:
    after, legal, mid_move = jax.tree.map(np.asarray, _step(env, state, np.int32(action), key))
    if not legal:
        raise InputError(f"action {action} is not legal")
    return _Step(action, key, after, bool(mid_move))


@jax.jit
@traces.kept
def _step(env: Env, state: State, action: Array, key: Array) -> tuple[State, Array, Array]:
    legal = (action < env.num_actions) & env.legal_action_mask(state)[action] & ~state.terminated
    after = env.step(state, action, jax.random.wrap_key_data(key, impl="threefry2x32"))
    return after, legal, env.mid_move(after) & ~after.terminated


def _to_hex(key: np.ndarray) -> str:
    return key.astype(">u4").tobytes().hex()


def _from_hex(text: str) -> np.ndarray:
    return np.frombuffer(bytes.fromhex(text), ">u4").astype(np.uint32)


def _plain(option: Any) -> Any:
    return option.tolist() if hasattr(option, "tolist") else str(option)
