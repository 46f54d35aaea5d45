"""Xiangqi: click a piece, and then a point."""

from collections.abc import Sequence

from envs_jax.xiangqi import Xiangqi, records, render
from envs_jax.xiangqi.board import POINT_NAMES
from envs_jax.xiangqi.state import XiangqiState
from plyzero.serve.database import Database, StoredGame
from plyzero.serve.messages import NewGame
from plyzero.serve.pages import Page, Rules, UserFiles, Viewer
from plyzero.serve.positions import Position
from plyzero.serve.scenes import Guide, Mark, MoveClicks, Picture, Scene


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

    def guide(self, env: Xiangqi) -> Guide:
        return Guide("Leave the other side with no legal move.")

    def scene(self, position: Position[Xiangqi, XiangqiState], viewer: Viewer) -> Scene:
        env, state, seat = position.env, position.state, viewer.seat
        centres = {name: render.centre(cell, seat) for cell, name in enumerate(POINT_NAMES)}
        alert = "Check" if state.in_check and not state.terminated else ""
        return Scene(Picture.of(env.render(state, seat), centres, render.GAP), alert)

    def clicks(self, position: Position[Xiangqi, XiangqiState], viewer: Viewer) -> list[MoveClicks]:
        return [MoveClicks(move, [move[:2], move[2:]]) for move in position.legal]

    def marks(self, position: Position[Xiangqi, XiangqiState], move: str) -> list[Mark]:
        return [Mark(move[2:], origin=move[:2])]

    def record(self, env: Xiangqi, game: StoredGame, names: Sequence[str]) -> tuple[str, str]:
        result = "*"
        if game.score is not None:
            result = {1: "1-0", 0.5: "1/2-1/2", 0: "0-1"}[abs(game.seat - game.score)]
        tags = {"Date": game.began[:10].replace("-", "."), "Red": names[0], "Black": names[1]}
        return "pgn", records.to_pgn(records.Record(game.start, game.moves, result, tags))
