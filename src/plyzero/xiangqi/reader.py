"""Xiangqi's own files, for `plyzero analyse`."""

import re
from collections.abc import Iterator

from envs_jax.inputs import InputError, PathLike
from envs_jax.xiangqi import notation, records
from plyzero.analysis.review.reading import Reader, Transcript

_SUFFIXES = (".pgn", ".pgns", ".xqf", ".wxf", ".ubb", ".fen", ".cbr", ".cbl", ".cbf")
# XQF, DhtmlXQ, a tag of PGN, a position, or a numbered move.
_SIGN = re.compile(
    r'\AXQ|DhtmlXQ|\[[A-Z]\w+\s+"|(?i:[1-9kabehnrcp]{1,9}/){5}|(?<![\w/])startpos(?![\w/.])'
    rf"|\b1\.\s*(?:{notation.ICCS}|{notation.WXF})".encode()
)
# Nearly every score sheet in Chinese has a sideways move.
_SIDEWAYS = ["平".encode(encoding) for encoding in ("utf_8", "utf_16_le", "gbk", "big5")]
_RESULTS = {"1-0": "Red wins", "0-1": "Black wins", "1/2-1/2": "The game is drawn"}


class XiangqiReader(Reader):
    formats = "PGN, XQF, DhtmlXQ, a score sheet, a FEN"

    def recognises(self, name: str, head: bytes) -> bool:
        sheet = name.endswith(".txt") and any(sign in head for sign in _SIDEWAYS)
        return name.removesuffix(".gz").endswith(_SUFFIXES) or sheet or bool(_SIGN.search(head))

    def read(self, path: PathLike) -> Iterator[Transcript | InputError]:
        faults: list[InputError] = []

        def note(fault: InputError) -> None:
            # `analyse` has no option for the encoding.
            text = re.sub("name the (file's )?encoding$", "save the file as UTF-8", str(fault))
            faults.append(InputError(f"{text} (read as Xiangqi)"))

        for record in records.read(path, on_error=note):
            yield from faults
            faults.clear()
            yield Transcript(
                game="xiangqi",
                start=record.fen,
                moves=record.moves,
                players=(record.tags.get("Red", ""), record.tags.get("Black", "")),
                reason=_reason(record),
                lenient={"repetition": False},  # Other referees let games go on that ours ends.
            )
        yield from faults


def _reason(record: records.Record) -> str:
    result, why = _RESULTS.get(record.result, ""), record.tags.get("Termination", "").strip()
    return f"{result} ({why})" if result and why else result or why
