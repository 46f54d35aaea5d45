"""Tactics' own files, for `plyzero analyse`."""

import re
from collections.abc import Iterator

from envs_jax.inputs import InputError, PathLike, read_text
from envs_jax.tactics import maps, read_record
from plyzero.analysis.review.reading import Reader, Transcript

_SIGN = re.compile(rb"(?i)\bSIZE[XY]\s*\[")


class TacticsReader(Reader):
    formats = "SGF, a map"

    def recognises(self, name: str, head: bytes) -> bool:
        return name.endswith((".sgf", ".tbsmap")) or bool(_SIGN.search(head))

    def read(self, path: PathLike) -> Iterator[Transcript]:
        if re.match(r"\s*\(\s*;", read_text(path, maps.MAX_FILE_BYTES, maps.ENCODINGS)):
            raise InputError(f"{path}: the SGF of Go and other games is not read, only TUBSTAP's")
        record = read_record(path)  # A map is a record with no moves.
        yield Transcript(
            game="tactics",
            options={"map": path},
            start=record.start,
            moves=record.moves,
            players=(record.red, record.blue),
            reason=record.resigned and f"{record.resigned.capitalize()} resigns",
        )
