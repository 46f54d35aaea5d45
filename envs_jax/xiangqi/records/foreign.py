"""Formats that players have and we do not read, and what to do about each."""

import os
import re
from typing import NamedTuple

from envs_jax.inputs import InputError, PathLike


class _Format(NamedTuple):
    suffix: str
    signature: bytes  # a pattern for the start of a file
    name: str
    remedy: str


_EXPORT = "export it from CCBridge as PGN or XQF"
_UNPACK = "unpack it and name the folder"
_SAVE = "save its games as plain text"
_FORMATS = (
    _Format(".cbr", rb"CCBridge Record", "a CCBridge record (CBR)", _EXPORT),
    _Format(".cbl", rb"CCBridgeLibrary", "a CCBridge library (CBL)", _EXPORT),
    _Format(".cbf", rb".{0,200}<ChineseChessRecord", "a CCBridge XML record (CBF)", _EXPORT),
    _Format(".docx", rb"PK\x03\x04.{26}\[Content_Types\]", "an Office document", _SAVE),
    _Format(".doc", rb"\xd0\xcf\x11\xe0", "an Office document", _SAVE),
    _Format(".pdf", rb"%PDF-", "a PDF document", _SAVE),
    _Format(".zip", rb"PK(?:\x03\x04|\x05\x06)", "a zip archive", _UNPACK),
    _Format(".rar", rb"Rar!\x1a", "a RAR archive", _UNPACK),
    _Format(".7z", rb"7z\xbc\xaf", "a 7z archive", _UNPACK),
    _Format(".tar", rb".{257}ustar[\0 ]", "a tar archive", _UNPACK),
)
FOREIGN_SUFFIXES = tuple(known.suffix for known in _FORMATS)


def refuse_foreign(path: PathLike, data: bytes) -> None:
    """Raises InputError if the content, or else the name, shows one of these formats."""
    name = os.fspath(path).lower().removesuffix(".gz")
    found = [known for known in _FORMATS if re.match(known.signature, data, re.DOTALL)]
    found += [known for known in _FORMATS if name.endswith(known.suffix)]
    if found:
        raise InputError(f"{path}: {found[0].name}, which is not read; {found[0].remedy}")
