"""Xiangqi: click a piece, and then a point."""

from collections.abc import Iterable, Sequence

from envs_jax.xiangqi import Xiangqi, records, render
from envs_jax.xiangqi.board import POINT_NAMES
from envs_jax.xiangqi.state import XiangqiState
from plyzero.serve.database import Database, StoredGame
from plyzero.serve.messages import NewGame
from plyzero.serve.pages import MoveClicks, Page, Picture, Rules, Scene, UserFiles


class XiangqiPage(Page[Xiangqi, XiangqiState]):
    title, sides = "Xiangqi", ("Red", "Black")
    hint = "Click a piece, and then where it goes."
    players = ("cuhk-001", "cuhk-018", "cuhk-018.1", "cuhk-018.2", "uct", "greedy", "random")

    def __init__(self, files: UserFiles) -> None:
        self.boards = {"standard": {}}

    def rules(self, choice: NewGame, database: Database) -> Rules:
        return {}

    def make(self, rules: Rules, database: Database) -> Xiangqi:
        return Xiangqi()

    def start(self, env: Xiangqi, choice: NewGame, seed: int) -> str:
        return env.dump(env.load("startpos"))

    def scene(self, env: Xiangqi, state: XiangqiState, seat: int, revealed: bool) -> Scene:
        centres = {name: render.centre(cell, seat) for cell, name in enumerate(POINT_NAMES)}
        notes = ["Check."] if state.in_check and not state.terminated else []
        return Scene(Picture.of(env.render(state, seat), centres, render.GAP), notes=notes)

    def clicks(self, state: XiangqiState, moves: Iterable[str]) -> list[MoveClicks]:
        return [MoveClicks(move, [move[:2], move[2:]]) for move in moves]

    def record(self, env: Xiangqi, game: StoredGame, names: Sequence[str]) -> tuple[str, str]:
        result = "*"
        if game.score is not None:
            result = {1: "1-0", 0.5: "1/2-1/2", 0: "0-1"}[abs(game.seat - game.score)]
        tags = {"Date": game.began[:10].replace("-", "."), "Red": names[0], "Black": names[1]}
        return "pgn", records.to_pgn(records.Record(game.start, game.moves, result, tags))
