"""Game records (`.sgf`, unrelated to Go's): a map file followed by the actions played on it."""

import dataclasses
import datetime
import itertools
import re

import jax
import jax.numpy as jnp

from envs_jax.inputs import InputError, PathLike, read_text
from envs_jax.tactics import maps, notation, rules
from envs_jax.tactics.state import TacticsState

_MOVE, _ATTACK = 1, 2


@dataclasses.dataclass(frozen=True)
class Record:
    """A game: `env.load(start)`, then `env.play` each of `moves`."""

    start: str
    moves: tuple[str, ...]
    red: str = ""
    blue: str = ""
    #: `red` or `blue`, if that side gave up after the last move.
    resigned: str = ""


def read_record(path: PathLike) -> Record:
    """Reads a record, and replays it to check every move and its damage."""
    text = read_text(path, maps.MAX_FILE_BYTES, maps.ENCODINGS)
    board = maps.parse_map(text, path)
    state, moves, headers = _set_up(board), [], {}
    for item in maps.items(text, path):
        if item.key in ("PLAYERRED", "PLAYERBLUE"):
            headers[item.key.removeprefix("PLAYER").lower()] = item.value
        elif item.key == "RESIGNED":
            headers["resigned"] = item.fields(1)[0].lower()
            if headers["resigned"] not in ("red", "blue"):
                raise item.error(f"expected red or blue, not {item.value[:20]!r}")
        elif item.key == "ACTION":
            _, x, y, from_x, from_y, _, foe_x, foe_y, kind, damage, counter = (
                item.number(field, "each value", -1, maps.MAX_HP) for field in item.fields(11)
            )
            target = [(foe_x, foe_y)] if kind == _ATTACK else []
            moves.append(notation.format_move((from_x, from_y), (x, y), *target))
            state, fields = _play(state, moves[-1], f"{item.place}: ")
            if fields[-2:] != [damage, counter]:
                raise item.error(
                    f"{moves[-1]} deals {fields[-2]} and takes {fields[-1]} by the rules, "
                    f"but the record has {damage} and {counter}"
                )
    return Record(maps.format_map(board), tuple(moves), **headers)


def format_record(record: Record, played: datetime.datetime | None = None) -> str:
    """Writes the text of a game that was `played` at some time, by default now.

    The format cannot hold `[`, `]` or `;` in a player's name.
    """
    board = maps.parse_map(record.start)
    state, history = _set_up(board), []
    for number, move in enumerate(record.moves, 1):
        turn = int(state.turn)
        state, fields = _play(state, move, f"move {number}: ")
        history.append((turn, fields))
    red, blue = (re.sub(r"[\[\];\r\n]", "_", name) for name in (record.red, record.blue))
    lines = [
        f"PLAYEDDATE[{played or datetime.datetime.now():%Y/%m/%d %H:%M:%S}];",
        "PLAYEDRULE[rule_set_version_0100];",
        f"PLAYERRED[{red}]PLAYERBLUE[{blue}];",
    ]
    for turn, group in itertools.groupby(history, key=lambda entry: entry[0]):
        actions = [f"ACTION[{','.join(map(str, fields))}];" for _, fields in group]
        lines += [f"TURNINFO[{turn},{turn % 2},{len(actions)}];", *actions]
    if record.resigned:  # TUBSTAP's records hold no result, so this item is our own.
        lines.append(f"RESIGNED[{record.resigned}];")
    return maps.format_map(board) + "\n".join(lines) + "\n"


def _set_up(board: maps.Map) -> TacticsState:
    height, width = len(board.terrain) - 2, len(board.terrain[0]) - 2
    return notation.to_state(board, height, width, notation.army_size(board))


def _play(state: TacticsState, move: str, place: str) -> tuple[TacticsState, list[int]]:
    """Makes a move, and returns the eleven numbers of its ACTION item too."""
    actions = dict(notation.whole_moves(state)).get(move)
    if actions is None:
        raise InputError(f"{place}{move} is not a legal move")
    for action in actions:
        before = jax.device_get(state)
        state, order, (damage, counter) = _step(state, action)
    mover, width = int(before.current_player), before.grid.width
    unit, foe = (mover, int(order.unit)), (1 - mover, int(order.foe))
    target = [-1, 0, 0, _MOVE]
    if order.is_attack:
        foe_cell = notation.coordinates(int(before.armies.cell[foe]), width)
        target = [int(before.file_order[foe]), *foe_cell, _ATTACK]
    return state, [
        int(before.file_order[unit]),
        *notation.coordinates(int(order.destination), width),
        *notation.coordinates(int(before.armies.cell[unit]), width),
        *target,
        int(damage),
        int(counter),
    ]


@jax.jit
def _step(
    state: TacticsState, number: int
) -> tuple[TacticsState, rules.Order, tuple[jax.Array, jax.Array]]:
    action = jnp.int32(number)
    order = rules.decode(state, action)
    return rules.step(state, action), order, rules.combat(state, order)
