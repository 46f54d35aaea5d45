"""Recorded games to learn from, for any game.

A dataset is one gzipped JSON Lines file: a header, then a line a game. Moves are text, because
action numbers may change between versions.
"""

import dataclasses
import gzip
import io
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args

import msgspec

from envs_jax.inputs import InputError, PathLike, read_bytes
from plyzero.common.options import Range
from plyzero.store.atomic import write_atomically

FORMAT = "plyzero-dataset"
# Version 2 allows a result for each player. A dataset with none is written as version 1.
VERSION = 2
Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)
MAX_BYTES = 2**31  # as stored, and again after gzip expansion
MAX_LINE_BYTES = 2**22


class Game(NamedTuple):
    """One recorded game."""

    start: str  # for `env.load`
    moves: tuple[str, ...]  # whole moves, for `env.play`
    #: Player 0's return, from -1 to 1; or each player's, in the game's units; or None if unknown.
    result: float | tuple[float, ...] | None
    #: For each move, player 0's value before it, to learn in place of the result.
    values: tuple[float, ...] | None = None
    #: For each move, how much to imitate it, from 0 to 1. The default is 1.
    weights: tuple[float, ...] | None = None


@dataclasses.dataclass(frozen=True)
class Dataset:
    """Games of one family, in three splits that share no game."""

    family: str  # as in `Env.family`
    train: Sequence[Game] = dataclasses.field(repr=False)
    validation: Sequence[Game] = dataclasses.field(default=(), repr=False)
    test: Sequence[Game] = dataclasses.field(default=(), repr=False)
    about: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # how it was made, as JSON


_Value = Annotated[float, Range(-1, 1)]


class _Line(msgspec.Struct, omit_defaults=True):
    """A game, as it is stored."""

    split: Split
    start: str
    moves: tuple[str, ...]
    result: _Value | tuple[Annotated[float, Range(-1e30, 1e30)], ...] | None
    values: tuple[_Value, ...] | None = None
    weights: tuple[Annotated[float, Range(0, 1)], ...] | None = None

    def __post_init__(self) -> None:
        for name, labels in ("values", self.values), ("weights", self.weights):
            if labels is not None and len(labels) != len(self.moves):
                raise ValueError(f"`{name}` needs a number for each move")


def check_unused(path: PathLike) -> None:
    """Lets a long job fail at its start if `save` would refuse the path."""
    if Path(path).expanduser().exists():
        raise InputError(f"{path} already exists, and a dataset is never overwritten")


def save(path: PathLike, dataset: Dataset) -> None:
    """Writes a new file. Equal datasets give equal bytes."""
    games = *dataset.train, *dataset.validation, *dataset.test
    by_player = any(isinstance(game.result, Sequence) for game in games)
    header = {
        "format": FORMAT,
        "version": VERSION if by_player else 1,
        "family": dataset.family,
        "games": {split: len(getattr(dataset, split)) for split in SPLITS},
        "about": dict(dataset.about),
    }
    buffer = io.BytesIO()
    with gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=6, mtime=0) as file:
        file.write(_encode(header))
        for split in SPLITS:
            for game in getattr(dataset, split):
                file.write(_encode(msgspec.to_builtins(_Line(split, *game), enc_hook=float)))
    check_unused(path)
    target = Path(path).expanduser()
    target.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(target, buffer.getvalue())


def load(path: PathLike, family: str | None = None) -> Dataset:
    """Reads a dataset. With `family`, refuses one of another game."""
    rows = _rows(path)
    _, header = next(rows, (1, {}))
    if header.get("format") != FORMAT:
        raise InputError(f"{path}: not a plyzero dataset")
    if header.get("version") not in range(1, VERSION + 1):
        raise InputError(
            f"{path}: dataset version {header.get('version')!r}, but this plyzero reads {VERSION}"
        )
    if not isinstance(header.get("family"), str) or not isinstance(header.get("about"), dict):
        raise InputError(f"{path}: line 1: the header needs `family` and `about`")
    if family not in (None, header["family"]):
        raise InputError(f"{path}: holds games of {header['family']}, not of {family}")
    splits: dict[str, list[Game]] = {split: [] for split in SPLITS}
    texts: dict[str, str] = {}  # one copy of each move, where there would be millions
    for number, row in rows:
        try:
            line = msgspec.convert(row, _Line)
        except msgspec.ValidationError as error:
            raise InputError(f"{path}: line {number}: not a game: {error}") from None
        start, *moves = (texts.setdefault(text, text) for text in (line.start, *line.moves))
        splits[line.split].append(Game(start, tuple(moves), line.result, line.values, line.weights))
    counts = {split: len(games) for split, games in splits.items()}
    if counts != header.get("games"):
        raise InputError(f"{path}: holds {counts} games, but its header says {header.get('games')}")
    train, validation, test = (tuple(splits[split]) for split in SPLITS)
    return Dataset(header["family"], train, validation, test, header["about"])


def _encode(row: Mapping[str, Any]) -> bytes:
    return json.dumps(row, separators=(",", ":"), allow_nan=False).encode() + b"\n"


def _rows(path: PathLike) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yields line numbers and JSON objects. A dataset that a browser has unzipped reads too."""
    data = read_bytes(path, MAX_BYTES)
    file = gzip.open(io.BytesIO(data)) if data[:2] == b"\x1f\x8b" else io.BytesIO(data)  # noqa: SIM115
    try:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
            if len(line) > MAX_LINE_BYTES or file.tell() > MAX_BYTES:
                raise InputError(
                    f"{path}: line {number}: past the limit of {MAX_LINE_BYTES / 2**20:g} MiB a "
                    f"line or {MAX_BYTES / 2**30:g} GiB in all"
                )
            if line.strip():
                yield number, _object(line)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: a damaged gzip file: {error}") from None


def _object(line: bytes) -> dict[str, Any]:
    """Anything but a JSON object reads as an empty one, which is neither a header nor a game."""
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return row if isinstance(row, dict) else {}
