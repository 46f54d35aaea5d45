"""Finds the distinct games in a collection, and assigns each to a split."""

import dataclasses
import functools
import hashlib
from collections import Counter
from collections.abc import Iterable

from envs_jax.xiangqi import fen
from envs_jax.xiangqi.records.record import Record

# Copies of one game often differ late, by a slip of the pen, so only this much decides the split.
SPLIT_PLIES = 40

_MIRROR = str.maketrans("abcdefghi", "ihgfedcba")


def distinct_games(records: Iterable[Record]) -> tuple[list[Record], Counter[str]]:
    """Drops copies, mirror images, games that another game continues, and games without moves.

    Copies that disagree on the result leave it unknown. Returns the games, in an order that does
    not depend on the input's, and the counts `read`, `empty`, `copies`, `mirror_images`,
    `prefixes` and `conflicting_results`.
    """
    counts = Counter(dict.fromkeys(("read", "empty", "copies", "mirror_images"), 0))
    firsts: dict[tuple[str, str], Record] = {}
    results: dict[tuple[str, str], set[str]] = {}
    seen: set[tuple[str, str]] = set()
    for record in records:
        counts["read"] += 1
        if not record.moves:
            counts["empty"] += 1
            continue
        as_played, mirrored = _both_ways(record)
        key = min(as_played, mirrored)
        if key in firsts:
            counts["copies" if as_played in seen else "mirror_images"] += 1
        else:
            firsts[key] = dataclasses.replace(record, tags={})
        seen.add(as_played)
        results.setdefault(key, set()).update({record.result} - {"*"})
    # In sorted order, a game that any other continues is continued by the very next.
    keys = sorted(firsts)
    kept = [
        key
        for key, (start, moves) in zip(keys, [*keys[1:], ("", "")], strict=False)
        if start != key[0] or not moves.startswith(key[1])
    ]
    counts["prefixes"] = len(keys) - len(kept)
    counts["conflicting_results"] = sum(len(results[key]) > 1 for key in kept)
    return [
        dataclasses.replace(
            firsts[key], result=min(results[key]) if len(results[key]) == 1 else "*"
        )
        for key in kept
    ], counts


def split_of(record: Record, validation: float, test: float, seed: int) -> str:
    """Draws a split from the game's own moves, so that adding records moves no game."""
    start, moves = min(_both_ways(record))
    digest = hashlib.sha256(f"{seed} {start} {moves[: 4 * SPLIT_PLIES]}".encode()).digest()
    draw = int.from_bytes(digest[:6]) / 2**48
    return "test" if draw < test else "validation" if draw < test + validation else "train"


def _both_ways(record: Record) -> tuple[tuple[str, str], tuple[str, str]]:
    """Returns (start, moves) as played and mirrored.

    The first difference decides which is less, so a game and its prefixes agree on that.
    """
    start, mirrored_start = _starts(record.fen)
    moves = "".join(record.moves)
    return (start, moves), (mirrored_start, moves.translate(_MIRROR))


@functools.lru_cache(maxsize=16)
def _starts(text: str) -> tuple[str, str]:
    board, side = fen.write(fen.parse(text)).split()[:2]
    mirrored = "/".join(rank[::-1] for rank in board.split("/"))
    return f"{board} {side}", f"{mirrored} {side}"
