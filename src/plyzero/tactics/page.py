"""Tactics: click a unit, then a cell in its reach, and then a target or the cell again."""

import importlib.util
import re
from collections.abc import Sequence

import jax

from envs_jax.inputs import InputError
from envs_jax.tactics import RandomTactics, Record, format_record, maps, notation, render, units
from envs_jax.tactics.env import FixedTactics, Tactics
from envs_jax.tactics.problems import map_files
from envs_jax.tactics.state import TacticsState
from plyzero.serve.database import Database, StoredGame
from plyzero.serve.messages import NewGame
from plyzero.serve.pages import Page, Rules, UserFiles, Viewer
from plyzero.serve.positions import Position
from plyzero.serve.scenes import Guide, MoveClicks, Picture, Scene, Topic

_GENERATED = {"generated 6×6": 6, "generated 8×8": 8}
_LEGEND = ", ".join(map(" ".join, zip(units.UNIT_LETTERS, units.UNIT_NAMES, strict=True)))
_fight = jax.jit(units.fight)


class TacticsPage(Page[Tactics, TacticsState]):
    title, sides = "Tactics", ("Red", "Blue")
    hint = (
        "Click a unit, and then a cell in its reach, or its own. Then click a target, which shows "
        "the damage dealt and taken, or the cell again to wait."
    )

    def __init__(self, files: UserFiles) -> None:
        classical = ("m-uct:sims=200", "monte-carlo") if importlib.util.find_spec("numba") else ()
        self.players = (*classical, "uct", "greedy", "random")
        self._maps: dict[str, str] = {}
        for file in dict.fromkeys(map_files(files.maps) if files.maps else ()):
            if file.stem in self._maps.keys() | _GENERATED.keys():
                raise InputError(f"{file}: another map has the name {file.stem!r}; rename one")
            board = maps.read_map(file)
            if len({unit.team for unit in board.units}) < 2:
                raise InputError(f"{file}: each side needs at least one unit")
            self._maps[file.stem] = maps.format_map(board)
        self.boards = {name: {} for name in (*_GENERATED, *self._maps)}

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
        return env.dump(_init(env, seed))

    def guide(self, env: Tactics) -> Guide:
        return Guide("Destroy the other army.", [Topic("Units", [f"{_LEGEND}."])])

    def scene(self, position: Position[Tactics, TacticsState], viewer: Viewer) -> Scene:
        env, state = position.env, position.state
        height, width = state.terrain.shape
        cells = [(x, y) for y in range(1, height + 1) for x in range(1, width + 1)]
        centres = {f"{x},{y}": render.centre(x, y) for x, y in cells}
        return Scene(Picture.of(env.render(state), centres, render.CELL))

    def clicks(self, position: Position[Tactics, TacticsState], viewer: Viewer) -> list[MoveClicks]:
        state, moves = position.state, position.legal
        board = notation.to_map(state)
        standing = {f"{unit.x},{unit.y}": unit for unit in board.units}

        def fighter(unit: str, cell: str) -> tuple[int, int, int]:
            x, y = map(int, cell.split(","))
            return standing[unit].kind, standing[unit].hp, board.terrain[y][x]

        cells = {move: re.split("[>x]", move) for move in moves}
        with_targets = {tuple(clicks[:2]) for clicks in cells.values() if len(clicks) == 3}
        clickable = []
        for move, (origin, destination, *target) in cells.items():
            if target:
                dealt, taken = _fight(*fighter(origin, destination), *fighter(*target * 2))
                note = f"−{dealt}/−{taken}"
                clickable.append(MoveClicks(move, [origin, destination, *target], note))
            elif origin == destination or (origin, destination) in with_targets:
                clickable.append(MoveClicks(move, [origin, destination, destination], "wait"))
            else:
                clickable.append(MoveClicks(move, [origin, destination]))
        return clickable

    def record(self, env: Tactics, game: StoredGame, names: Sequence[str]) -> tuple[str, str]:
        return "sgf", format_record(Record(game.start, game.moves, *names))


@jax.jit
def _init(env: Tactics, seed: int) -> TacticsState:
    return env.init(jax.random.key(seed))
