"""What ten times the input costs each file reader, and how soon one past its limit is refused."""

import itertools
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tomli_w

import envs_jax
from envs_jax.tactics import Record, format_record, maps, read_record
from envs_jax.xiangqi import records
from envs_jax.xiangqi.records import reader
from envs_jax.yuxi import entries, files
from experiments.netease import card_files
from plyzero.arena import statistics
from plyzero.sweeps.plan import read_plan


def _map(units: int) -> str:
    """So many units in all, with eight cells for each and nothing in the way."""
    side, red = round((8 * units) ** 0.5) + 2, units // 2
    cells = [(x, y) for y in range(1, side - 1) for x in range(1, side - 1)]
    lines = [f"SIZEX[{side}];SIZEY[{side}];TURNLIMIT[9999];HPTHRESHOLD[0];"]
    lines.append(f"UNITNUMRED[{red}];UNITNUMBLUE[{units - red}];")
    for team, places in enumerate([cells[:red], cells[red - units :]]):
        lines += [f"UNIT[{x},{y},infantry,{team},10,0];" for x, y in places]
    rows = np.pad(np.ones((side - 2, side - 2), int), 1)
    return "\n".join(lines + [f"MAP[{','.join(map(str, row))}];" for row in rows])


def _tactics_record(moves: int) -> str:
    waits = itertools.cycle(f"{u.x},{u.y}>{u.x},{u.y}" for u in maps.parse_map(_map(6)).units)
    return format_record(Record(_map(6), tuple(itertools.islice(waits, moves))))


def _xiangqi_records(games: int) -> str:
    env, luck, moves = envs_jax.make("xiangqi"), np.random.default_rng(0), []
    start = state = env.load("startpos")
    for _ in range(40):
        moves.append(str(luck.choice(env.moves(state))))
        state = env.play(state, moves[-1])
    game = records.Record(env.dump(start), tuple(moves), "*", {})
    return "\n".join([records.to_pgn(game, "chinese")] * games)


def _read_games(file: Path) -> list[Any]:
    return list(records.read(file))


def _cards(count: int) -> str:
    cards = zip(range(count), itertools.cycle(card_files.published().values()))
    return tomli_w.dumps({"card": [card | {"name": f"Card {n}"} for n, card in cards]})


def _sweep(choices: int) -> str:
    space = {"selfplay.games": list(range(1, choices + 1))}
    return tomli_w.dumps({"game": "xiangqi", "method": "grid", "work": 1, "space": space})


class Kind(NamedTuple):
    counted: str
    write: Callable[[int], str]
    read: Callable[[Path], Any]
    usual: int
    limit: int  # in bytes


KINDS = {
    "units.tbsmap": Kind("A map's units", _map, maps.read_map, 3, maps.MAX_FILE_BYTES),
    "moves.sgf": Kind(
        "A tactics record's moves", _tactics_record, read_record, 60, maps.MAX_FILE_BYTES
    ),
    "games.pgn": Kind(
        "A PGN file's games", _xiangqi_records, _read_games, 30, reader.MAX_FILE_BYTES
    ),
    "cards.toml": Kind(
        "A card file's cards", _cards, files.read_cards, 200, entries.MAX_FILE_BYTES
    ),
    "sweep.toml": Kind("A sweep file's choices", _sweep, read_plan, 20, 2**20),
}


def _seconds(read: Callable[[Path], Any], file: Path) -> float:
    began = time.process_time()
    read(file)
    return time.process_time() - began


def _peak_bytes(read: Callable[[Path], Any], file: Path) -> int:
    tracemalloc.start()
    read(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure(name: str, rounds: int) -> dict[str, Any]:
    """The two sizes take turns. Time is the processor's, and memory is Python's own peak."""
    kind = KINDS[name]
    with tempfile.TemporaryDirectory() as folder:
        small, large, huge = (Path(folder, f"{size}-{name}") for size in ("small", "large", "huge"))
        for file, size in (small, kind.usual), (large, 10 * kind.usual):
            file.write_text(kind.write(size), "utf-8")
            kind.read(file)
        huge.write_bytes(small.read_bytes().ljust(kind.limit + 1))
        ratios = [_seconds(kind.read, large) / _seconds(kind.read, small) for _ in range(rounds)]
        return {
            "counted": kind.counted,
            "usual": kind.usual,
            "time": statistics.mean(ratios).to_dict(),
            "memory": round(_peak_bytes(kind.read, large) / _peak_bytes(kind.read, small), 1),
            "refusal": round(_seconds_to_refuse(kind.read, huge), 3),
            "rounds": rounds,
        }


def _seconds_to_refuse(read: Callable[[Path], Any], file: Path) -> float:
    began = time.process_time()
    try:
        read(file)
    except envs_jax.InputError:
        return time.process_time() - began
    raise AssertionError(f"{file.name} was read past its limit")
