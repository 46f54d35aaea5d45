"""Finding a game in a file: in a match record, or in a format that a kit's reader knows."""

import abc
import dataclasses
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

import envs_jax
from envs_jax import Env
from envs_jax.inputs import InputError, PathLike, read_text
from envs_jax.moves import decisions_of
from envs_jax.registry import import_named, is_built_in
from envs_jax.traits import chance
from plyzero import kits
from plyzero.analysis.review.lines import made
from plyzero.store import records
from plyzero.store.records import Record
from plyzero.store.replays import Replay, replay

# A reader recognises its files by so many bytes.
_HEAD = 2**16
# So many games of a file are looked through for one to analyse by default.
_LOOKED_THROUGH = 1000
_LARGEST_POSITION = 2**24


@dataclasses.dataclass(frozen=True, kw_only=True)
class Transcript:
    """A game as a kit's reader finds it. With no moves, it is a position."""

    #: The name and the options for `envs_jax.make`. The name is empty if the file does not tell.
    game: str
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    #: Text for `env.load`, and whole moves for `env.play`.
    start: str
    moves: Sequence[str] = ()
    players: Sequence[str] = ()
    #: How it ended, by the file's own account, in a sentence without a full stop.
    reason: str = ""
    #: Options under which to try again, if the moves go on after the rules have ended the game.
    lenient: Mapping[str, Any] = dataclasses.field(default_factory=dict)


class Reader(abc.ABC):
    """Reads the formats of one family of games. A kit brings it."""

    #: Their names, for messages.
    formats: str

    @abc.abstractmethod
    def recognises(self, name: str, head: bytes) -> bool:
        """Whether a file is this game's, by its name in lower case and its first bytes.

        Zero bytes are left out, so that Latin letters look alike in every encoding.
        """

    @abc.abstractmethod
    def read(self, path: PathLike) -> Iterator[Transcript | InputError]:
        """Yields each game, or what is wrong with it. A message begins with the path."""


class Game(NamedTuple):
    """A game that is ready to be judged."""

    replay: Replay
    players: tuple[str, ...]
    source: str
    ending: str
    opening: int = 0  # the first moves, which nobody chose


Entry = Record | Transcript | InputError


def open_game(
    file: PathLike, game: str | Env | None, options: Mapping[str, Any], number: int | None
) -> Game:
    """Replays one game of a file. `game` and `options` are the user's, and overrule the file's."""
    if options and isinstance(game, Env):
        raise InputError("env= goes with a game's name, not with a game already made")
    entry, which = _choose(file, _entries(file, game), number)
    source = f"{os.path.basename(file) if os.path.exists(_path(file)) else file}{which}"
    if isinstance(entry, InputError):
        raise entry
    if isinstance(entry, Record):
        if options:
            raise InputError(f"{file}: a match record holds its game's options; leave out --env")
        return Game(replay(entry, game), entry.players, source, entry.reason, entry.opening)
    try:
        played = _replay(entry, game, options)
    except ValueError as error:  # A user's own `load` need not raise InputError.
        raise InputError(f"{file}{which}: {str(error).removeprefix(f'{file}: ')}") from None
    env, end = played.env, played.states[-1]
    if end.terminated and not played.moves:
        raise InputError(f"{file}{which}: there is no move to analyse: {env.ending(end)}")
    players = tuple(entry.players) or ("",) * env.num_players
    ending = env.ending(end) if end.terminated or not entry.reason else entry.reason
    if end.terminated and entry.reason and chance(env) == "ending":  # The file holds no last roll.
        ending += f". {entry.reason}"
    return Game(played, players, source, ending)


def list_games(file: PathLike, game: str | Env | None = None) -> Iterator[str]:
    """Describes each game of a file in a line."""
    for number, entry in enumerate(_entries(file, game), 1):
        if isinstance(entry, InputError):
            yield f"{number:5}  unreadable: {entry}"
        else:
            players = " v ".join(name or "?" for name in entry.players)
            parts = players, f"{len(entry.moves)} moves", entry.reason
            yield f"{number:5}  {' '.join('; '.join(filter(None, parts)).split())}"


def _entries(file: PathLike, game: str | Env | None) -> Iterator[Entry]:
    if records.is_record(file):
        return records.entries(file)
    readers: dict[str, Reader] = kits.collect(
        lambda kit: import_named(kit.reader)() if kit.reader else None
    )
    try:
        with open(_path(file), "rb") as opened:
            head = opened.read(_HEAD).replace(b"\0", b"")
    except OSError as error:
        for family, reader in readers.items():  # Perhaps a position was typed in its place.
            if isinstance(file, str) and reader.recognises("", os.fsencode(file)):
                return iter([Transcript(game=kits.find(family).game or family, start=file)])
        raise InputError(f"{file}: {error.strerror}") from None
    if not head.strip():
        raise InputError(f"{file}: the file is empty")
    if game is not None:
        if (family := _family(game)) in readers:
            return readers[family].read(file)
        return iter([Transcript(game="", start=read_text(file, _LARGEST_POSITION))])
    for reader in readers.values():
        if reader.recognises(os.path.basename(file).lower(), head):
            return reader.read(file)
    known = "; ".join(f"{family}: {reader.formats}" for family, reader in readers.items())
    raise InputError(
        f"{file}: neither a match record nor in a game's own format ({known}); "
        "if it is a game or a position, name the game with --game"
    )


def _family(game: str | Env) -> str:
    """A game is not made for this, since its options may be in the file."""
    if isinstance(game, str) and (is_built_in(game) or ":" not in game):
        name = game.lower()
        return name if name in kits.families() else name.partition("-")[0]
    return str(getattr(import_named(game) if isinstance(game, str) else game, "family", ""))


def _choose(file: PathLike, entries: Iterator[Entry], number: int | None) -> tuple[Entry, str]:
    """Returns a game, and words that say which it is if there was a choice."""
    if number is not None:
        count = 0
        for count, entry in enumerate(entries, 1):
            if count == number:
                return entry, f", game {number}"
        raise InputError(f"{file}: has no game {number}, since it holds {count:,}")
    first = list(itertools.islice(entries, _LOOKED_THROUGH + 1))
    if not first:
        raise InputError(f"{file}: holds no game")
    if len(first) == 1:
        return first[0], ""
    total = f"{len(first)}" if len(first) <= _LOOKED_THROUGH else f"over {_LOOKED_THROUGH:,}"
    for count, entry in enumerate(first, 1):
        if isinstance(entry, Record) and (loser := _first_agent_if_beaten(entry)):
            return entry, f", game {count} of {total} (the first that {loser} lost)"
    index = next((n for n, entry in enumerate(first) if not isinstance(entry, InputError)), 0)
    return first[index], f", game {index + 1} of {total}{' (the first readable one)' * bool(index)}"


def _first_agent_if_beaten(record: Record) -> str | None:
    seat = record.about.get("seat")
    if not (record.result and isinstance(seat, int) and 0 <= seat < len(record.result)):
        return None
    return record.players[seat] if record.result[seat] < np.median(record.result) else None


def _replay(entry: Transcript, game: str | Env | None, options: Mapping[str, Any]) -> Replay:
    if isinstance(game, Env):
        env = game
    elif not (game or entry.game):
        raise InputError("does not say which game or board it is of; name that with --game")
    else:
        own = entry.options if (game or entry.game).lower() == entry.game else {}
        env = envs_jax.make(game or entry.game, **{**own, **options})
    played = Replay(env, [jax.device_get(env.load(entry.start))], [], [], [])
    for number, move in enumerate(entry.moves, 1):
        state = played.states[-1]
        if state.terminated and entry.lenient.keys() - options.keys() and env is not game:
            return _replay(entry, game, {**entry.lenient, **options})
        try:
            played.actions.append(decisions_of(env, state, move))
        except InputError as error:
            raise InputError(f"move {number}: {error}") from None
        state, paid = made(env, state, played.actions[-1])
        played.states.append(state)
        played.moves.append(move)
        played.rewards.append(paid)
    return played


def _path(file: PathLike) -> str:
    return os.path.expanduser(file)
