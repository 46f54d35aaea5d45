"""Reads record files and folders, whatever their format."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path

from envs_jax.inputs import InputError, PathLike, decode, read_bytes
from envs_jax.xiangqi.records.dhtmlxq import is_dhtmlxq, read_dhtmlxq
from envs_jax.xiangqi.records.record import Draft, Record, replay
from envs_jax.xiangqi.records.text import read_text
from envs_jax.xiangqi.records.xqf import is_xqf, read_xqf

MAX_FILE_BYTES = 256 * 2**20  # as stored, and again after gzip expansion
ENCODINGS = ("utf_8", "utf_16", "gb18030", "cp950")

_RECORD_SUFFIXES = (".pgn", ".pgns", ".xqf", ".wxf", ".ubb")
# In a folder, these may as well be a licence or an index page.
_GENERAL_SUFFIXES = (".txt", ".htm", ".html")


def read(
    *paths: PathLike,
    on_error: Callable[[InputError], object] | None = None,
    encoding: str | None = None,
) -> Iterator[Record]:
    """Yields the games in files and folders, one at a time, with every move checked.

    Args:
        paths: PGN, score sheets, XQF or DhtmlXQ, gzipped or not, or folders of them.
        on_error: Called with each bad game or file. Without it, one InputError is raised after
            all the good games have been yielded.
        encoding: The encoding of text files, such as "gbk" or "big5". Detected by default.
    """
    encodings = ENCODINGS if encoding is None else (_known_encoding(encoding),)
    errors: list[InputError] = []
    report = on_error or errors.append
    for path in paths:
        if not os.path.isdir(os.path.expanduser(path)):
            yield from _read_file(path, encodings, report, required=True)
            continue
        found = False
        for file in sorted(Path(path).expanduser().rglob("*")):
            name = file.name.lower().removesuffix(".gz")
            wanted = name.endswith(_RECORD_SUFFIXES + _GENERAL_SUFFIXES) and name[0] != "."
            if wanted and file.is_file():
                found |= yield from _read_file(
                    file, encodings, report, required=name.endswith(_RECORD_SUFFIXES)
                )
        if not found:
            report(InputError(f"{path}: no game records in this folder"))
    if errors:
        more = f" (and {len(errors) - 1:,} more)" if len(errors) > 1 else ""
        raise InputError(f"{errors[0]}{more}")


def _known_encoding(name: str) -> str:
    try:
        codec = codecs.lookup(name).name
    except LookupError:
        raise InputError(f"unknown encoding {name!r}; try utf-8, gbk or big5") from None
    # What people call Big5 and GBK are these supersets.
    supersets = {"big5": "cp950", "gbk": "gb18030", "gb2312": "gb18030", "utf-8-sig": "utf-8"}
    return supersets.get(codec, codec).replace("-", "_")


def _read_file(
    path: PathLike,
    encodings: tuple[str, ...],
    report: Callable[[InputError], object],
    required: bool,
) -> Generator[Record, None, bool]:
    """Yields the good games of one file, and returns whether it gave a game or a report."""
    try:
        drafts = _drafts(path, encodings)
    except InputError as error:
        report(error)
        return True
    number = 0
    for number, draft in enumerate(drafts, 1):
        try:
            record = replay(draft, os.fspath(path), number)
        except InputError as error:
            line = f" (line {draft.line})" if draft.line else ""
            report(InputError(f"{path}: game {number}{line}: {error}"))
        else:
            yield record
    if required and not number:
        report(InputError(f"{path}: no game found; if there is one, name the file's encoding"))
    return required or number > 0


def _drafts(path: PathLike, encodings: tuple[str, ...]) -> Iterable[Draft]:
    data = read_bytes(path, MAX_FILE_BYTES)
    if data.startswith(b"\x1f\x8b"):
        data = _expand(data, path)
    if is_xqf(data):
        return [read_xqf(data)]
    text = decode(data, encodings, path)
    return read_dhtmlxq(text) if is_dhtmlxq(text) else read_text(text)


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
