"""Reads record files and folders, whatever their format."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from envs_jax.inputs import InputError, PathLike, decode, first_of, read_bytes
from envs_jax.xiangqi.records.dhtmlxq import is_dhtmlxq, read_dhtmlxq
from envs_jax.xiangqi.records.foreign import FOREIGN_SUFFIXES, refuse_foreign
from envs_jax.xiangqi.records.record import Draft, Record, is_playable, replay
from envs_jax.xiangqi.records.text import read_text
from envs_jax.xiangqi.records.xqf import is_xqf, read_xqf

MAX_FILE_BYTES = 256 * 2**20  # as stored, and again after gzip expansion
# The last three are the names that web pages declare, which count only if they are listed.
ENCODINGS = ("utf_8", "utf_16", "gb18030", "cp950", "cp1252", "gb2312", "gbk", "big5")

_RECORD_SUFFIXES = (".pgn", ".pgns", ".xqf", ".wxf", ".ubb")
# In a folder, these may as well be a licence or an index page.
_GENERAL_SUFFIXES = (".txt", ".htm", ".html")


class UnreadableError(InputError):
    """A record file or folder that gives none of its games, as opposed to one bad game."""


class _File(NamedTuple):
    path: PathLike
    size: int
    required: bool  # whether it is a fault that it holds no game


def read(
    *paths: PathLike,
    on_error: Callable[[InputError], object] | None = None,
    encoding: str | None = None,
    on_progress: Callable[[float], object] | None = None,
    on_skip: Callable[[PathLike], object] | None = None,
) -> Iterator[Record]:
    """Yields the games in files and folders, one at a time, with every move checked.

    Args:
        paths: PGN, score sheets, XQF or DhtmlXQ, gzipped or not, or folders of them.
        on_error: Called with each bad game or file. Without it, one InputError is raised after
            all the good games have been yielded.
        encoding: The encoding of text files, such as "gbk" or "big5". Detected by default.
        on_progress: Called at each game with the share of the input that is read, from 0 to 1.
        on_skip: Called with each file in a folder that is passed over as holding no records.
    """
    encodings = ENCODINGS if encoding is None else (_known_encoding(encoding),)
    errors: list[InputError] = []
    report = on_error or errors.append
    skip = on_skip or (lambda path: None)
    files = [file for path in paths for file in _files(path, report, skip)]
    total, done = sum(file.size for file in files) or 1, 0
    for file in files:
        for record, share in _read_file(file, encodings, report, skip):
            if on_progress:
                on_progress((done + share * file.size) / total)
            yield record
        done += file.size
    if errors:
        raise first_of(errors)


def _known_encoding(name: str) -> str:
    try:
        codec = codecs.lookup(name).name
    except LookupError:
        raise InputError(f"unknown encoding {name!r}; try utf-8, gbk or big5") from None
    # What people call Big5 and GBK are these supersets.
    supersets = {"big5": "cp950", "gbk": "gb18030", "gb2312": "gb18030", "utf-8-sig": "utf-8"}
    return supersets.get(codec, codec).replace("-", "_")


def _files(
    path: PathLike, report: Callable[[InputError], object], skip: Callable[[PathLike], object]
) -> list[_File]:
    given = Path(path).expanduser()
    if not os.path.isdir(given):
        return [_File(path, given.stat().st_size if os.path.isfile(given) else 0, required=True)]
    files = []
    for file in sorted(given.rglob("*")):
        name = file.name.lower().removesuffix(".gz")
        wanted = name.endswith(_RECORD_SUFFIXES + _GENERAL_SUFFIXES + FOREIGN_SUFFIXES)
        if wanted and not name.startswith(".") and file.is_file():
            files.append(_File(file, file.stat().st_size, name.endswith(_RECORD_SUFFIXES)))
        elif file.is_symlink() or not file.is_dir():
            skip(file)
    if not files:
        suffixes = " ".join(_RECORD_SUFFIXES + _GENERAL_SUFFIXES)
        report(UnreadableError(f"{path}: no record files in this folder ({suffixes})"))
    return files


def _read_file(
    file: _File,
    encodings: tuple[str, ...],
    report: Callable[[InputError], object],
    skip: Callable[[PathLike], object],
) -> Iterator[tuple[Record, float]]:
    """Yields each good game, and the share of the file that lies before it."""
    try:
        content = _content(file.path, encodings)
    except InputError as error:
        report(UnreadableError(str(error)) if file.required else error)
        return
    try:
        drafts, lines = _drafts(content, file.path)
    except InputError as error:
        report(error)
        return
    number = 0
    for number, (draft, outcome) in enumerate(_replayed(drafts, os.fspath(file.path)), 1):
        if isinstance(outcome, Record):
            yield outcome, min(draft.line / lines, 1)
        else:
            line = f" (line {draft.line})" if draft.line else ""
            report(InputError(f"{file.path}: game {number}{line}: {outcome}"))
    if not number and file.required:
        report(InputError(f"{file.path}: no game found; if there is one, name the encoding"))
    elif not number:
        skip(file.path)


def _replayed(drafts: Iterable[Draft], source: str) -> Iterator[tuple[Draft, Record | str]]:
    """Yields each game with its record or its fault.

    Each waits for the next, which may prove to be the rest of it, cut off by a remark.
    """
    held: tuple[Draft, Record | str] | None = None
    for number, draft in enumerate(drafts, 1):
        outcome: Record | str
        try:
            outcome = replay(draft, source, number)
        except InputError as error:
            outcome = str(error)
            if held and isinstance(held[1], Record) and _goes_on(held[0], draft.stray_moves):
                cause = f"it seems to end at line {draft.line}, but its moves go on"
                held = held[0], f"cut short: {cause}; put the remark there in braces"
        if held:
            yield held
        held = draft, outcome
    if held:
        yield held


def _goes_on(game: Draft, moves: list[str]) -> bool:
    return bool(game.moves and moves) and is_playable(game.moves + moves, game.fen)


def _content(path: PathLike, encodings: tuple[str, ...]) -> bytes | str:
    """Returns the bytes of an XQF file, or the text of any other."""
    data = read_bytes(path, MAX_FILE_BYTES)
    if data.startswith(b"\x1f\x8b"):
        data = _expand(data, path)
    refuse_foreign(path, data)
    if not data or data.isspace():
        return ""
    if is_xqf(data):
        return data
    detecting = encodings == ENCODINGS
    if detecting and b"DhtmlXQ" in data:  # whose Latin tags would outweigh a few Chinese names
        encodings = tuple(name for name in encodings if name != "cp1252")
    try:
        return decode(data, encodings, path)
    except InputError:
        if detecting:
            raise
        raise InputError(
            f"{path}: not text in the encoding that --encoding names; "
            "name another, such as gbk or big5, or leave the option out"
        ) from None


def _drafts(content: bytes | str, path: PathLike) -> tuple[Iterable[Draft], int]:
    """Returns the games of a file and its number of lines."""
    if not content:
        raise InputError(f"{path}: the file is empty")
    if isinstance(content, bytes):
        return [read_xqf(content)], 1
    read_games = read_dhtmlxq if is_dhtmlxq(content) else read_text
    return read_games(content), content.count("\n") + 1


def _expand(data: bytes, path: PathLike) -> bytes:
    try:
        with gzip.open(io.BytesIO(data)) as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: a damaged gzip file: {error}") from None
    if len(data) > MAX_FILE_BYTES:
        limit = MAX_FILE_BYTES / 2**20
        raise InputError(f"{path}: expands past the limit of {limit:g} MiB; split it")
    return data
