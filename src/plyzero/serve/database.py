"""The games that people play, in one SQLite file."""

import contextlib
import dataclasses
import hashlib
import json
import sqlite3
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from envs_jax.inputs import InputError, PathLike
from plyzero.store.tensors import check_format

FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"plyz")
_SCHEMA = f"""
BEGIN;
CREATE TABLE games (
    player TEXT NOT NULL, id TEXT NOT NULL, began TEXT NOT NULL, name TEXT NOT NULL,
    game TEXT NOT NULL, board TEXT NOT NULL, opponent TEXT NOT NULL, edition TEXT NOT NULL,
    seat INTEGER NOT NULL, rules TEXT NOT NULL, start TEXT NOT NULL, luck INTEGER NOT NULL,
    moves TEXT NOT NULL, revision INTEGER NOT NULL, assisted INTEGER NOT NULL,
    resigned INTEGER NOT NULL, score REAL,
    PRIMARY KEY (player, id)
);
CREATE TABLE files (digest TEXT PRIMARY KEY, content BLOB NOT NULL);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = 1;
COMMIT;
"""
#: What brings a file of each version to the next. A new file starts from the first.
_MIGRATIONS = {1: "ALTER TABLE games ADD COLUMN reward REAL"}


@dataclasses.dataclass(frozen=True)
class StoredGame:
    """One row. `start` and `seed`, and some `moves`, are secret until the game ends."""

    player: str  # a digest of the browser's cookie
    id: str
    began: str  # in UTC, as ISO 8601
    name: str
    game: str  # the family, after `own:` if the class is a user's
    board: str
    opponent: str
    edition: str  # which weights the opponent had
    seat: int  # the person's
    rules: str  # JSON, from which the game's page makes the environment
    start: str  # as `Env.dump` writes it
    seed: int  # for the game's chance; its column is `luck`
    moves: tuple[str, ...] = ()
    revision: int = 0  # how many moves, undos and resignations the person has made
    assisted: bool = False  # by undo or analysis
    resigned: bool = False
    score: float | None = None  # the person's, once the game is over
    reward: float | None = None  # the person's return, if the rules ended the game

    @property
    def over(self) -> bool:
        return self.score is not None


class Tally(NamedTuple):
    """The games against one agent under one set of rules. Scores and rewards are people's."""

    game: str
    board: str
    rules: str
    opponent: str
    edition: str
    assisted: int
    unfinished: int
    length: float | None  # the mean of the finished games, in moves
    scores: list[float]
    rewards: list[float]


_FIELDS = [field.name for field in dataclasses.fields(StoredGame)]
_PLACES = ", ".join(f":{name}" for name in _FIELDS)
_COLUMNS = ", ".join("luck" if name == "seed" else name for name in _FIELDS)


class Database:
    """Any thread may call it. A change is on the disk when its call returns."""

    def __init__(self, path: PathLike) -> None:
        self.path, self._lock = Path(path).expanduser(), threading.Lock()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self.path, check_same_thread=False)
            if not self._connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                self._connection.executescript(_SCHEMA)
            kind, version = (
                self._connection.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            )
            header = {"format": "plyzero-game database", "format_version": version}
            check_format(kind == _APPLICATION_ID and header, "game database", FORMAT_VERSION, path)
            # With a write-ahead log, someone who reads the file holds up no move. The log is copied
            # back after every change, so that a copy of the one file is whole.
            for pragma in "journal_mode = WAL", "synchronous = FULL", "wal_autocheckpoint = 1":
                self._connection.execute(f"PRAGMA {pragma}")
            for old in range(version, FORMAT_VERSION):
                with self._writing():
                    self._connection.execute(_MIGRATIONS[old])
                    self._connection.execute(f"PRAGMA user_version = {old + 1}")
        except sqlite3.Error as error:
            raise InputError(f"{path}: cannot be opened as a game database: {error}") from None
        self._connection.row_factory = sqlite3.Row

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def add(self, game: StoredGame) -> bool:
        """Says whether the game was new."""
        with self._writing():
            added = f"INSERT OR IGNORE INTO games VALUES ({_PLACES})"
            return self._connection.execute(added, _row(game)).rowcount == 1

    def get(self, player: str, id: str) -> StoredGame | None:
        with self._lock:
            return self._get(player, id)

    def change(self, game: StoredGame, edit: Callable[[StoredGame], StoredGame]) -> StoredGame:
        """Edits the game as it is now, which may be later than `game`, and returns the result."""
        with self._writing():
            edited = edit(self._get(game.player, game.id) or game)
            replaced = f"UPDATE games SET ({_COLUMNS}) = ({_PLACES})"
            self._connection.execute(
                f"{replaced} WHERE player = :player AND id = :id", _row(edited)
            )
            return edited

    def games_of(self, player: str, most: int) -> list[StoredGame]:
        """The latest first. Where there are too many, finished games are left out first."""
        query = """
            SELECT * FROM games WHERE rowid IN (
                SELECT rowid FROM games WHERE player = ?
                ORDER BY score IS NULL DESC, rowid DESC LIMIT ?
            ) ORDER BY rowid DESC
        """
        return [_game(row) for row in self._select(query, player, most)]

    def tallies(self) -> list[Tally]:
        rows = self._select("""
            SELECT game, board, rules, opponent, edition, assisted, count(*) - count(score),
                avg(iif(score IS NULL, NULL, json_array_length(moves))),
                json_group_array(score) FILTER (WHERE score IS NOT NULL),
                json_group_array(reward) FILTER (WHERE reward IS NOT NULL)
            FROM games GROUP BY 1, 2, 3, 4, 5, 6
        """)
        return [Tally._make([*row[:-2], *map(json.loads, row[-2:])]) for row in rows]

    def keep_file(self, content: bytes) -> str:
        """Stores a file that games depend on, once, and returns the name to read it by."""
        digest = hashlib.sha256(content).hexdigest()
        if not self._select("SELECT 1 FROM files WHERE digest = ?", digest):
            with self._writing():
                added = "INSERT OR IGNORE INTO files VALUES (?, ?)"
                self._connection.execute(added, (digest, content))
        return digest

    def read_file(self, digest: str) -> bytes:
        return bytes(self._select("SELECT content FROM files WHERE digest = ?", digest)[0][0])

    def _get(self, player: str, id: str) -> StoredGame | None:
        query = "SELECT * FROM games WHERE player = ? AND id = ?"
        row = self._connection.execute(query, (player, id)).fetchone()
        return None if row is None else _game(row)

    def _select(self, query: str, *values: str | int) -> list[sqlite3.Row]:
        with self._lock:
            return self._connection.execute(query, values).fetchall()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock, self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield


def _row(game: StoredGame) -> dict[str, object]:
    return vars(game) | {"moves": json.dumps(game.moves)}


def _game(row: sqlite3.Row) -> StoredGame:
    fields = dict(zip(_FIELDS, row, strict=True))
    fields |= {name: bool(row[name]) for name in ("assisted", "resigned")}
    fields["moves"] = tuple(json.loads(row["moves"]))
    return StoredGame(**fields)
