"""Tactics: click a unit, then a cell in its reach, and then a target or the cell again.

A target that the unit can attack from where it stands may be clicked at once.
"""

import datetime
import importlib.util
from collections.abc import Sequence

import jax
import numpy as np

from envs_jax.inputs import InputError
from envs_jax.tactics import RandomTactics, Record, format_record, maps, notation, render, units
from envs_jax.tactics.env import FixedTactics, Tactics
from envs_jax.tactics.notation import Place
from envs_jax.tactics.problems import map_files
from envs_jax.tactics.state import SIDE_NAMES, TacticsState
from plyzero.serve.database import Database, StoredGame
from plyzero.serve.messages import NewGame
from plyzero.serve.pages import BASELINES, Page, Rules, UserFiles, Viewer
from plyzero.serve.positions import Position, first_state
from plyzero.serve.scenes import (
    Ending,
    Guide,
    Mark,
    MoveClicks,
    Picture,
    Preview,
    Scene,
    Standing,
    Tile,
)
from plyzero.tactics import guide, narration

TacticsPosition = Position[Tactics, TacticsState]
_GENERATED = {"generated 6×6": 6, "generated 8×8": 8}
_CLASSICAL = {
    "m-uct:sims=200": "A short search in the manner of M-UCT, which won this game's 2016 contest.",
    "monte-carlo": "Plays out many games after each move, and takes the best on average.",
}
_fight = jax.jit(units.fight)


class TacticsPage(Page[Tactics, TacticsState]):
    title, sides, colours = "Tactics", SIDE_NAMES, render.SIDE_COLOURS
    summary = "A small war game: move each of your units once in a turn."
    hint = "Click a unit, then a marked enemy or a cell to move to. After moving, attack or Wait."

    def __init__(self, files: UserFiles) -> None:
        self.players = _CLASSICAL | BASELINES if importlib.util.find_spec("numba") else BASELINES
        self._maps: dict[str, str] = {}
        for file in dict.fromkeys(map_files(files.maps) if files.maps else ()):
            if file.stem in self._maps.keys() | _GENERATED.keys():
                raise InputError(f"{file}: another map has the name {file.stem!r}; rename one")
            board = maps.read_map(file)
            if len({unit.team for unit in board.units}) < 2:
                raise InputError(f"{file}: each side needs at least one unit")
            self._maps[file.stem] = maps.format_map(board)
        self.boards = {name: {} for name in (*_GENERATED, *self._maps)}
        if count := len(self._maps):
            self.loaded = [f"{count} {'map' if count == 1 else 'maps'} of your own"]

    def rules(self, choice: NewGame, database: Database) -> Rules:
        if choice.board in _GENERATED:
            return {"size": _GENERATED[choice.board]}
        return {"map": self._maps[choice.board]}

    def make(self, rules: Rules, database: Database) -> Tactics:
        if "size" in rules:
            return RandomTactics(rules["size"], "test")
        board = maps.parse_map(rules["map"])
        return FixedTactics(board, notation.army_size(board), "this map")

    def start(self, env: Tactics, choice: NewGame, seed: int) -> str:
        return env.dump(first_state(env, seed))

    def preview(self, env: Tactics, choice: NewGame) -> Preview:
        notes = ["Each game has a new map, such as this."] * (choice.board in _GENERATED)
        return Preview(notes, render.draw(first_state(env), footer=False))

    def guide(self, env: Tactics) -> Guide:
        return guide.guide(first_state(env))

    def scene(self, position: TacticsPosition, viewer: Viewer) -> Scene:
        state, resting = position.state, _sitting_out(position)
        height, width = state.terrain.shape
        places = [(x, y) for y in range(1, height + 1) for x in range(1, width + 1)]
        centres = {_spot(place): render.centre(*place) for place in places}
        slots = narration.standing(state)
        tiles = [_tile(state, place, slots.get(place), resting) for place in places]
        is_last = state.turn + 2 >= state.turn_limit and not state.terminated
        return Scene(
            Picture.of(render.draw(state, footer=False), centres, render.CELL, tiles),
            alert="Last turn" if is_last else "",
            progress=_progress(state, resting),
            standings=[Standing(f"{hp.sum()} HP", _army(hp)) for hp in state.armies.hp],
            buttons={"wait": "Wait"},
            marks=_losses(position),
        )

    def clicks(self, position: TacticsPosition, viewer: Viewer) -> list[MoveClicks]:
        places = {move: notation.parse_move(move) for move in position.legal}
        with_targets = {tuple(path[:2]) for path in places.values() if len(path) == 3}
        slots, ways = narration.standing(position.state), []
        for move, (origin, destination, *targets) in places.items():
            journey = [_spot(origin), _spot(destination)]
            if targets:
                armies, actor, foe = position.state.armies, slots[origin], slots[targets[0]]
                ours, theirs = ((int(armies.kind[s]), int(armies.hp[s])) for s in (actor, foe))
                here, there = (_terrain(position.state, p) for p in (destination, targets[0]))
                dealt, taken = map(int, _fight(*ours, here, *theirs, there))
                about = narration.foretell(*ours, *theirs, dealt, taken)
                note, target = f"−{dealt}/−{taken}", _spot(targets[0])
                approaches = [journey, *[journey[:1]] * (origin == destination)]
                ways += [MoveClicks(move, [*spots, target], note, about) for spots in approaches]
            elif origin == destination or (origin, destination) in with_targets:
                ways += [MoveClicks(move, [*journey, last]) for last in (journey[1], "wait")]
                ways += [MoveClicks(move, [journey[0], "wait"])] * (origin == destination)
            else:
                ways.append(MoveClicks(move, journey))
        return ways

    def marks(self, position: TacticsPosition, move: str) -> list[Mark]:
        origin, destination, *targets = map(_spot, notation.parse_move(move))
        journey = Mark(destination, origin if origin != destination else None)
        return [journey, *(Mark(target, destination, strikes=True) for target in targets)]

    def notation(self, position: TacticsPosition, move: str, viewer: Viewer) -> str:
        """Shorter than `Env.move_name`, since the story stands beside it."""
        origin, destination, *targets = notation.parse_move(move)
        kind = position.state.armies.kind[narration.standing(position.state)[origin]]
        journey = "→".join(map(_spot, dict.fromkeys((origin, destination))))
        return " × ".join(
            [f"{units.UNIT_NAMES[kind].capitalize()} {journey}", *map(_spot, targets)]
        )

    def number(self, position: TacticsPosition) -> int:
        return int(position.state.turn) + 1

    def story(self, before: TacticsPosition, after: TacticsPosition, viewer: Viewer) -> str:
        return narration.tell(before.state, after.move, after.state, viewer.seat)

    def ending(self, position: TacticsPosition, viewer: Viewer) -> Ending:
        return Ending(f"{position.env.ending(position.state)}.", narration.hp_sums(position.state))

    def record(
        self, end: TacticsPosition, game: StoredGame, names: Sequence[str]
    ) -> tuple[str, str]:
        resigned = self.sides[game.seat].lower() if game.resigned else ""
        record = Record(game.start, game.moves, names[0], names[1], resigned)
        return "sgf", format_record(record, datetime.datetime.fromisoformat(game.began))


def _spot(place: Place) -> str:
    return "{},{}".format(*place)


def _terrain(state: TacticsState, place: Place) -> int:
    return int(state.terrain[place[1] - 1, place[0] - 1])


def _army(hp: np.ndarray) -> str:
    count = np.count_nonzero(hp)
    return f"{count} {'unit' if count == 1 else 'units'}"


def _sitting_out(position: TacticsPosition) -> np.ndarray:
    """bool[2, slots]: the units that the map marks as acted, until their side's turn is over."""
    first = position.line[0]
    own_turn = first.state.turn + (np.arange(2) != first.mover)
    armies = first.state.armies
    return (
        armies.acted & (position.state.armies.hp > 0) & (position.state.turn <= own_turn)[:, None]
    )


def _progress(state: TacticsState, resting: np.ndarray) -> str:
    if state.terminated:
        return ""
    stage = f"Turn {state.turn + 1} of {state.turn_limit}"
    if count := resting[state.current_player].sum():
        return f"{stage}. {count} pale {'unit sits' if count == 1 else 'units sit'} it out"
    return f"{stage}. At the end, a lead of {state.hp_threshold + 1} HP wins"


def _tile(
    state: TacticsState, place: Place, slot: narration.Slot | None, resting: np.ndarray
) -> Tile:
    code = _terrain(state, place)
    terrain = units.TERRAIN_NAMES[code]
    if slot is None:
        return Tile(
            _spot(place), terrain.capitalize(), label=_spot(place), text=guide.about_terrain(code)
        )
    kind, acted = int(state.armies.kind[slot]), bool(state.armies.acted[slot])
    cover = 0 if units.GAIT[kind] == units.AIR else units.DEFENCE[code]
    pale = "sits out the first turn" if resting[slot] else "has acted"
    return Tile(
        _spot(place),
        f"{SIDE_NAMES[slot[0]]} {units.UNIT_NAMES[kind]}",
        corner=f"{state.armies.hp[slot]} HP",
        label=f"{_spot(place)}, {terrain}",
        text=guide.about_unit(kind),
        badges=[f"defence {cover}", *[pale] * acted],
        owner=slot[0],
    )


def _losses(position: TacticsPosition) -> list[Mark]:
    """The HP that each unit lost in the last turn. A unit may stand where another was destroyed."""
    if not (turn := position.last_turn):
        return []
    armies, width = position.state.armies, position.state.grid.width
    lost, living = turn[0][0].state.armies.hp - armies.hp, narration.standing(position.state)
    texts = {
        notation.coordinates(cell, width): "✕"
        for cell in armies.cell[(lost > 0) & (armies.hp == 0)]
    }
    texts |= {place: f"−{lost[slot]}" if lost[slot] else "" for place, slot in living.items()}
    return [Mark(_spot(place), text=text) for place, text in texts.items() if text]
