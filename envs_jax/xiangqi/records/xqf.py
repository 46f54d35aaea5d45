"""XQF, the binary format of XQStudio: a 1,024-byte header, then a tree of moves."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from envs_jax.inputs import InputError
from envs_jax.xiangqi import fen
from envs_jax.xiangqi.notation import iccs
from envs_jax.xiangqi.records.record import MAX_PLIES, Draft

_HEADER_SIZE = 1024
_KEY_MASK = b"[(C) Copyright Mr. Dong Shiwei.]"
_RESULTS = {1: "1-0", 2: "0-1", 3: "1/2-1/2", 4: "1/2-1/2"}
_TAG_OFFSETS = {"Title": 80, "Event": 208, "Date": 272, "Site": 288, "Red": 304, "Black": 320}


class _Keys(NamedTuple):
    """What versions from 11 add to each kind of number."""

    piece: int = 0
    origin: int = 0
    target: int = 0
    comment: int = 0
    body: bytes = bytes(32)


def is_xqf(data: bytes) -> bool:
    # The version byte tells the format from a text that happens to start with these letters.
    return data[:2] == b"XQ" and data[2:3] < b" " and b"\0" in data[:_HEADER_SIZE]


def read_xqf(data: bytes) -> Draft:
    if len(data) < _HEADER_SIZE:
        return Draft(fault="the XQF file is cut short")
    draft = Draft(result=_RESULTS.get(data[51], "*"))
    for name, offset in _TAG_OFFSETS.items():
        # The format fixes the encoding, and its writers cut long names in mid-character.
        if value := data[offset + 1 : offset + 1 + data[offset]].decode("gb18030", "ignore"):
            draft.tags[name] = value
    keys = _keys(data) if data[2] >= 11 else _Keys()
    shift = keys.piece + 1 if data[2] >= 12 else 0
    squares = [(data[16 + (piece - shift) % 32] - keys.piece) % 256 for piece in range(32)]
    try:
        points = [_point(square) if square < 90 else None for square in squares]
        draft.set_up(points, None)
        may_be_diagram = draft.fen != fen.START
        moves = list(itertools.islice(_main_line(data, keys, may_be_diagram), MAX_PLIES + 1))
        draft.set_up(points, moves[0][0] if moves else None, player=int(data[50] == 1))
        draft.moves = [iccs(*move) for move in moves]
    except InputError as error:
        draft.fault = str(error)
    return draft


def _point(square: int) -> int:
    file, rank = divmod(square, 10)
    return 9 * rank + file


def _keys(header: bytes) -> _Keys:
    piece = (54 * header[13] ** 2 + 221) * header[13] % 256
    origin = (54 * header[14] ** 2 + 221) * piece % 256
    target = (54 * header[15] ** 2 + 221) * origin % 256
    body = bytes(
        mask & (header[12 + i % 4] & header[3] | header[8 + i % 4])
        for i, mask in enumerate(_KEY_MASK)
    )
    return _Keys(piece, origin, target, (256 * header[12] + header[13]) % 32000 + 767, body)


def _main_line(data: bytes, keys: _Keys, may_be_diagram: bool) -> Iterator[tuple[int, int]]:
    """Follows first continuations. Nodes are stored depth first, so variations come later."""

    def word(offset: int) -> bytes:
        if offset + 4 > len(data):
            raise InputError(f"the XQF file is cut short at ply {max(ply, 1)}")
        return bytes((data[i] - keys.body[i % 32]) % 256 for i in range(offset, offset + 4))

    offset, scrambled = _HEADER_SIZE, data[2] >= 11
    for ply in itertools.count():
        origin, target, flags, _ = word(offset)
        offset += 4
        if not scrambled or flags & 0x20:
            offset += 4 + (int.from_bytes(word(offset), "little") - keys.comment) % 2**32
        if ply:  # the first node only carries the opening comment
            squares = (origin - 24 - keys.origin) % 256, (target - 32 - keys.target) % 256
            if max(squares) >= 90:
                raise InputError(f"the XQF file is damaged: ply {ply} is off the board")
            yield _point(squares[0]), _point(squares[1])
        elif may_be_diagram and offset == len(data):
            return  # whatever the flags say
        if not flags & (0x80 if scrambled else 0xF0):
            return
