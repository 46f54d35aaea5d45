"""The solver's transposition table: what is proved about positions, in bounded memory.

A key is two independent 64-bit hashes. One picks a bucket of four entries, and 63 bits of the
other are stored, so a look-up confuses two positions with a chance of at most 2^-61.
"""

import hashlib

import numpy as np
from jax import Array

from plyzero.tactics.players.jit import ONE, Word, inlined, lowest_bit, scramble
from plyzero.tactics.players.position import Record

#: More turns than any game has.
NEVER = 30_000
_BUCKET = 4
_MOST_ENTRIES = 2**23  # 128 MiB
# The attacker needs at `least` and at `most` this many turns. `work` is the nodes that it took.
_ENTRY = np.dtype([("check", "u8"), ("least", "i2"), ("most", "i2"), ("work", "u4")], align=True)


def new_table(entries: int) -> np.ndarray:
    """An empty table of about this size, with each bucket in one cache line."""
    size = min(1 << max(entries, 1024).bit_length(), _MOST_ENTRIES)
    table = np.zeros(size + _BUCKET, _ENTRY)
    return table[-table.ctypes.data % 64 // _ENTRY.itemsize :][:size]


def map_salt(terrain: np.ndarray | Array, hp_threshold: int) -> np.ndarray:
    """uint64[2] that keeps the keys of different maps apart."""
    digest = hashlib.blake2b(repr((terrain.tolist(), hp_threshold)).encode(), digest_size=16)
    return np.frombuffer(digest.digest(), "<u8").copy()


@inlined
def key_of(board: Record, position: Record, salt: np.ndarray, question: int) -> tuple[Word, Word]:
    """The key of a question about a position. Like units may swap slots without changing it."""
    code = np.uint64((2 * question + (position.turn & 1)) << 32)
    place, check = scramble(code ^ salt[0]), scramble(code ^ salt[1])
    for side in range(2):
        slots = position.alive[side]
        while slots:
            unit = lowest_bit(slots)
            slots &= slots - 1
            who = board.kind[side, unit] << 2 | side << 1 | position.ready[side] >> unit & 1
            code = np.uint64(who << 20 | position.cell[side, unit] << 10 | position.hp[side, unit])
            place += scramble(code ^ salt[0])
            check += scramble(code ^ salt[1])
    return place, check | ONE  # An empty entry's check is 0.


@inlined
def look_up(
    table: np.ndarray, place: Word, check: Word
) -> tuple[int | np.int64, int | np.int64, int | np.int64]:
    """The `least`, `most` and `work` of a key."""
    first = np.int64(place) & (len(table) - _BUCKET)
    for index in range(first, first + _BUCKET):
        entry = table[index]
        if entry.check == check:
            return np.int64(entry.least), np.int64(entry.most), np.int64(entry.work)
    return 0, NEVER, 0


@inlined
def store(table: np.ndarray, place: Word, check: Word, turns: int, won: bool, work: int) -> None:
    """Records one bound. A full bucket forgets the entry that took the least work."""
    first = np.int64(place) & (len(table) - _BUCKET)
    entry = table[first]
    for index in range(first, first + _BUCKET):
        if table[index].check == check:
            entry = table[index]
            break
        if table[index].work < entry.work:
            entry = table[index]
    if entry.check != check:
        entry.check, entry.least, entry.most, entry.work = check, 0, NEVER, 0
    if won:
        entry.most = min(np.int64(entry.most), turns)
    else:
        entry.least = max(np.int64(entry.least), min(turns, NEVER))
    entry.work = min(np.int64(entry.work) + work, 2**32 - 1)
