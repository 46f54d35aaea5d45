"""Yuxi's own files, for `plyzero analyse`."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from envs_jax.inputs import InputError, PathLike, read_text
from envs_jax.yuxi import snapshot
from envs_jax.yuxi.cards import BOARDS, name_key
from plyzero.analysis.review.reading import Reader, Transcript
from plyzero.store.tensors import check_format

RECORD_VERSION = 2
_MAX_BYTES = 2**26
_SIGN = re.compile(rb'(?i)"plyzero-yuxi-record"|"(?:board|units|graves)"\s*:')
_RESULTS: dict[float | None, str] = {1: "{0} wins", 0.5: "The game is drawn", 0: "{1} wins"}


class _Rules(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Cards and decks come as tables, so a record cannot name a file to read."""

    die: str = "first"
    exchange: bool = False
    cards: list[dict[str, Any]] | None = None
    decks: list[dict[str, Any]] | None = None


class _Record(msgspec.Struct):
    game: Literal["yuxi-3x3", "yuxi-4x4", "yuxi-6x4"]
    env: _Rules
    players: tuple[str, str]
    start: dict[str, Any] | None
    moves: list[str]
    first_player_score: float | None = None
    resigned: Literal[0, 1] | None = None


class YuxiReader(Reader):
    formats = "a record, a snapshot"

    def recognises(self, name: str, head: bytes) -> bool:
        return bool(_SIGN.search(head))

    def read(self, path: PathLike) -> Iterator[Transcript]:
        text = read_text(path, _MAX_BYTES)
        if re.search(r'"format"\s*:', text):
            yield _record(text, path)
            return
        try:
            fields = snapshot.parse(text)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        # Without a board, the user must name the game.
        board = name_key(str(fields.get("board")))
        yield Transcript(
            game=f"yuxi-{board}" if board in BOARDS else "",
            options={"exchange": fields.get("may_swap") is True},
            start=text,
        )


def _record(text: str, path: PathLike) -> Transcript:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: damaged or cut short: not valid JSON: {error}") from None
    check_format(content, "yuxi-record", RECORD_VERSION, path)
    try:
        record = msgspec.convert(content, _Record)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{path}: damaged: {' '.join(str(error).split())[:200]}") from None
    if record.start is None:
        raise InputError(
            f"{path}: saved while the game was on, and so without its deal; "
            "finish the game or resign, and download it again"
        )
    reason = _RESULTS.get(record.first_player_score, "").format(*record.players)
    if record.resigned is not None:
        reason = f"{record.players[record.resigned]} resigns"
    return Transcript(
        game=record.game,
        options=msgspec.to_builtins(record.env),
        start=json.dumps(record.start),
        moves=record.moves,
        players=record.players,
        reason=reason,
    )
