"""Match records: played games of any game, as JSON Lines with one game a line.

This module holds the format. `replays` makes a record from moves, and plays one back.
"""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from envs_jax.inputs import InputError, PathLike, first_of, read_bytes

FORMAT, VERSION = "plyzero-match-record", 1
MAX_BYTES = 2**31
# A longer text, such as a card file, is written only with the first game that needs it.
_LONGEST_REPEATED = 4096
_SUFFIXES = (".jsonl", ".ndjson", ".json", "")
_MOST_DAMAGED = 100
_FILLED = re.compile(r"\S")
_UNDECODED = re.compile("[\udc80-\udcff]")
# A file that is joined to one that was cut short begins in the middle of a line.
_NEXT_GAME = re.compile(rf'^{{|{{\s*"format":\s*"{FORMAT}"', re.MULTILINE)

_Count = Annotated[int, Meta(ge=0, lt=2**31)]
_Key = Annotated[str, Meta(pattern=r"^[0-9a-fA-F]{16}\Z")]
_FileName = Annotated[str, Meta(pattern=r"^\w{1,64}(\.\w{1,16})?\Z")]


class Roll(msgspec.Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """A move in which chance may have had a say."""

    move: _Count  # its index in `Record.moves`
    actions: Annotated[tuple[_Count, ...], Meta(min_length=1)]
    keys: tuple[_Key, ...]  # the key that `step` got with each action
    check: str = ""  # a digest of the position that resulted


class Record(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One played game. docs/formats.md describes each field."""

    game: str
    family: str
    players: tuple[str, ...]
    result: tuple[float, ...] | None
    reason: str
    about: dict[str, Any] = {}
    options: dict[str, Any] = {}
    files: dict[_FileName, str] = {}
    start: str
    opening: _Count = 0
    moves: tuple[str, ...]
    rolls: tuple[Roll, ...] = ()
    end: str | None = None
    versions: dict[str, str] = {}
    texts: dict[str, str] = {}
    #: The file and the line that it was read from, for messages. It is not stored.
    place: str = "the record"

    def __repr__(self) -> str:
        return f"<{self.game}: {' v '.join(self.players)}, {len(self.moves)} moves. {self.reason}>"


def digest(text: str) -> str:
    """The name of a text in `Record.files` and `Record.texts`."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def to_line(record: Record) -> str:
    """One game as a line of JSON, which is a whole file by itself."""
    fields = {"format": FORMAT, "format_version": VERSION, **msgspec.to_builtins(record)}
    fields.pop("place", None)
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")) + "\n"


def check_unused(path: PathLike) -> None:
    """Lets a long job fail at its start if `writing` would refuse the path."""
    if (file := Path(path).expanduser()).is_dir() or file.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: a record is a file of JSON Lines; name one such as games.jsonl")
    if file.is_file() and file.stat().st_size:
        raise InputError(f"{path}: already exists, and a record is never overwritten")


@contextlib.contextmanager
def writing(path: PathLike) -> Iterator[Callable[[Record], None]]:
    """Opens a new file, and yields a function that adds a game to it at once."""
    check_unused(path)
    written: set[str] = set()

    def write(record: Record) -> None:
        texts = {name: text for name, text in record.texts.items() if name not in written}
        line = to_line(msgspec.structs.replace(record, texts=texts)).encode(errors="replace")
        file.write(line)
        file.flush()
        written.update(name for name, text in texts.items() if len(text) > _LONGEST_REPEATED)

    (target := Path(path).expanduser()).parent.mkdir(parents=True, exist_ok=True)
    with target.open("ab") as file:
        yield write


def is_record(path: PathLike) -> bool:
    """Whether a file begins like a match record, however the rest of it reads."""
    with contextlib.suppress(OSError), open(os.path.expanduser(path), "rb") as file:
        head = file.read(2**20)
        return f'"{FORMAT}"' in head.decode(json.detect_encoding(head), errors="replace")
    return False


def read_records(path: PathLike) -> Iterator[Record]:
    """Yields the games of a match record in order. It replays none, and imports nothing.

    If any is damaged, InputError names its line once all the sound ones have been yielded.
    """
    faults = []
    for entry in entries(path):
        if isinstance(entry, InputError):
            faults.append(entry)
        else:
            yield entry
    if faults:
        raise first_of(faults)


def entries(path: PathLike) -> Iterator[Record | InputError]:
    """Yields each game of a match record, or what is wrong with it."""
    texts: dict[str, str] = {}
    for line, fields in _objects(path):
        try:
            record = _record(fields, f"{path}: line {line}")
        except InputError as error:
            yield error
            continue
        texts |= record.texts
        own = {name: texts[name] for name in record.files.values() if name in texts}
        yield msgspec.structs.replace(record, texts=own)


def _record(fields: Any, place: str) -> Record:
    if isinstance(fields, InputError):
        raise InputError(f"{place}: {fields}")
    if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
        raise InputError(f"{place}: not a plyzero match record")
    if (version := fields.pop("format_version", None)) not in (VERSION, str(VERSION)):
        raise InputError(
            f"{place}: match record format {version!r:.20} is unknown to this release, "
            f"which reads {VERSION}; upgrade plyzero"
        )
    try:
        record = msgspec.convert(fields | {"place": place}, Record, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{place}: damaged: {' '.join(str(error).split())[:200]}") from None
    if fault := _fault(record):
        raise InputError(f"{place}: damaged: {fault}")
    return record


def _fault(record: Record) -> str | None:
    """What is wrong with a record that takes no replay to see."""
    if record.result is not None and len(record.result) != len(record.players):
        return "`result` needs a number for each of the players"
    if record.opening > len(record.moves):
        return "`opening` counts more moves than there are"
    for roll in record.rolls:
        if roll.move >= len(record.moves) or len(roll.keys) != len(roll.actions):
            return f"the roll of move {roll.move + 1} does not fit the moves"
    if any(digest(text) != name for name, text in record.texts.items()):
        return "a file in `texts` does not match its digest"
    return None


def _objects(path: PathLike) -> Iterator[tuple[int, Any]]:
    """Yields each JSON value, or an InputError in its place, with its line.

    The values may span lines or be listed, as by `jq`.
    """
    data = read_bytes(path, MAX_BYTES)
    try:
        text = data.decode(json.detect_encoding(data), "surrogateescape")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text, as a match record is") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    decoder, line, start, end, damaged = json.JSONDecoder(), 1, 0, 0, 0
    while found := _FILLED.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            if FORMAT not in text:
                raise InputError(f"{path}: line {line}: not a plyzero match record") from None
            if (damaged := damaged + 1) > _MOST_DAMAGED:
                raise InputError(f"{path}: line {line}: too many lines are damaged") from None
            value = InputError("damaged or cut short: not valid JSON")
            end = later.start() if (later := _NEXT_GAME.search(text, start + 1)) else len(text)
        else:
            if _UNDECODED.search(text, start, end):
                value = InputError("not UTF-8 text, as a match record is")
        for game in value if isinstance(value, list) and value else [value]:
            yield line, game
    if not end:
        raise InputError(f"{path}: holds no games")
