"""Xiangqi: click a piece, and then a point."""

from collections.abc import Iterable, Sequence
from typing import Any

from envs_jax.xiangqi import Xiangqi, records, render
from envs_jax.xiangqi.board import POINT_NAMES
from plyzero.serve.database import Database, Game
from plyzero.serve.messages import NewGame
from plyzero.serve.tables.base import Picture, Rules, Scene, Table, Way


class XiangqiTable(Table):
    family, title, sides = "xiangqi", "Xiangqi", ("Red", "Black")
    hint = "Click a piece, and then where it goes."
    players = ("cuhk-001", "cuhk-018", "cuhk-018.1", "cuhk-018.2", "uct", "greedy", "random")

    def __init__(self) -> None:
        self.boards = {"standard": []}

    def rules(self, choice: NewGame, database: Database) -> Rules:
        return {}

    def make(self, rules: Rules, database: Database) -> Xiangqi:
        return Xiangqi()

    def start(self, env: Xiangqi, choice: NewGame, seed: int) -> str:
        return env.dump(env.load("startpos"))

    def scene(self, env: Xiangqi, state: Any, seat: int, revealed: bool) -> Scene:
        centres = {name: render.centre(cell, seat) for cell, name in enumerate(POINT_NAMES)}
        notes = ["Check."] if state.in_check and not state.terminated else []
        return Scene(Picture.of(env.render(state, seat), centres, render.GAP), notes=notes)

    def ways(self, state: Any, moves: Iterable[str]) -> list[Way]:
        return [Way(move, [move[:2], move[2:]]) for move in moves]

    def record(self, env: Any, game: Game, names: Sequence[str]) -> tuple[str, str]:
        result = "*"
        if game.score is not None:
            result = {1: "1-0", 0.5: "1/2-1/2", 0: "0-1"}[abs(game.seat - game.score)]
        tags = {"Date": game.began[:10].replace("-", "."), "Red": names[0], "Black": names[1]}
        return "pgn", records.to_pgn(records.Record(game.start, game.moves, result, tags))
