"""Xiangqi: click a piece, and then a point."""

import types
from collections.abc import Sequence

from envs_jax.xiangqi import Xiangqi, fen, history, notation, positions, records, render
from envs_jax.xiangqi.board import PIECE_NAMES, POINT_NAMES, SIDE_NAMES
from envs_jax.xiangqi.notation import CHINESE_PIECES, Notation
from envs_jax.xiangqi.rules import MOVE_LIMIT
from envs_jax.xiangqi.state import XiangqiState
from plyzero.serve.database import Database, StoredGame
from plyzero.serve.messages import NewGame
from plyzero.serve.pages import BASELINES, Page, Rules, Setting, UserFiles, Viewer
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
from plyzero.xiangqi import narration
from plyzero.xiangqi.guide import GUIDE, MOVES
from plyzero.xiangqi.narration import XiangqiPosition

_NOTATIONS: dict[Notation, str] = {
    "wxf": "WXF: C2=5",
    "chinese": "Chinese: 炮二平五",
    "iccs": "ICCS: H2-E2",
}
_CUHK = {
    "cuhk-001": "CUHK's first player: networks that imitate masters, with no search.",
    "cuhk-018": "CUHK's networks after learning from their own games, with no search.",
    "cuhk-018.1": "A network that judges positions chooses among the moves of cuhk-018.",
    "cuhk-018.2": "As cuhk-018.1, but it looks ahead by minimax.",
}
# The move limit is counted down on the page from this many moves each.
_COUNTDOWN = 20


class XiangqiPage(Page[Xiangqi, XiangqiState]):
    title, sides, colours = "Xiangqi", SIDE_NAMES, ("#c0261c", "#1d1d1d")
    summary = "Chinese chess: trap the other king."
    hint = "Click a piece, and then where it goes."
    players = _CUHK | BASELINES
    displays = types.MappingProxyType(
        {
            "pieces": Setting("Pieces", {"shapes": "Shapes", "characters": "Characters: 帅 车 马"}),
            "notation": Setting("Notation", dict(_NOTATIONS.items())),
        }
    )

    def __init__(self, files: UserFiles) -> None:
        self.boards = {"standard": {}}

    def rules(self, choice: NewGame, database: Database) -> Rules:
        return {}

    def make(self, rules: Rules, database: Database) -> Xiangqi:
        return Xiangqi()

    def start(self, env: Xiangqi, choice: NewGame, seed: int) -> str:
        return env.dump(env.load("startpos"))

    def preview(self, env: Xiangqi, choice: NewGame) -> Preview:
        return Preview(svg=render.draw(fen.parse(fen.START), choice.side, notation="wxf"))

    def guide(self, env: Xiangqi) -> Guide:
        return GUIDE

    def scene(self, position: XiangqiPosition, viewer: Viewer) -> Scene:
        state, shown = position.state, positions.to_position(position.state)
        characters = viewer.display.get("pieces") == "characters"
        svg = render.draw(shown, viewer.seat, notation=_notation(viewer), characters=characters)
        centres = {name: render.centre(cell, viewer.seat) for cell, name in enumerate(POINT_NAMES)}
        tiles = [_tile(cell, piece) for cell, piece in enumerate(shown.board) if piece]
        red, black = narration.material(state)
        return Scene(
            Picture.of(svg, centres, render.GAP, tiles),
            alert="Check" if state.in_check and not state.terminated else "",
            progress=_progress(position),
            standings=[
                Standing(f"+{lead:g}", "in material") if lead > 0 else Standing()
                for lead in (red - black, black - red)
            ],
            marks=[
                Mark(POINT_NAMES[king], POINT_NAMES[origin], strikes=True)
                for origin, king in narration.checks(state)
            ],
        )

    def clicks(self, position: XiangqiPosition, viewer: Viewer) -> list[MoveClicks]:
        warnings = narration.warnings(position)
        return [
            MoveClicks(move, [move[:2], move[2:]], "!" * bool(warning), warning, warning)
            for move in position.legal
            for warning in [warnings.get(move, "")]
        ]

    def marks(self, position: XiangqiPosition, move: str) -> list[Mark]:
        return [Mark(move[2:], origin=move[:2])]

    def notation(self, position: XiangqiPosition, move: str, viewer: Viewer) -> str:
        board = positions.to_board(position.state)
        return notation.write_move(board, notation.points_of(move), _notation(viewer))

    def number(self, position: XiangqiPosition) -> int:
        return int(position.state.ply) // 2 + 1

    def story(self, before: XiangqiPosition, after: XiangqiPosition, viewer: Viewer) -> str:
        return narration.tell(before.state, after.move, after.state, viewer.seat, _notation(viewer))

    def ending(self, position: XiangqiPosition, viewer: Viewer) -> Ending:
        return narration.ending(position)

    def record(
        self, end: XiangqiPosition, game: StoredGame, names: Sequence[str]
    ) -> tuple[str, str]:
        result = "*"
        if game.score is not None:
            result = {1: "1-0", 0.5: "1/2-1/2", 0: "0-1"}[abs(game.seat - game.score)]
        tags = {"Date": game.began[:10].replace("-", "."), "Red": names[0], "Black": names[1]}
        if game.resigned:
            tags["Termination"] = f"{self.sides[game.seat]} resigns"
        elif game.over:
            tags["Termination"] = end.env.ending(end.state)
        return "pgn", records.to_pgn(records.Record(game.start, game.moves, result, tags))


def _notation(viewer: Viewer) -> Notation:
    return next((name for name in _NOTATIONS if name == viewer.display.get("notation")), "wxf")


def _tile(cell: int, piece: int) -> Tile:
    name, side = PIECE_NAMES[abs(piece)], int(piece < 0)
    title = f"{SIDE_NAMES[side]} {name} {CHINESE_PIECES[side][abs(piece)]}"
    return Tile(POINT_NAMES[cell], title, text=MOVES[name], owner=side)


def _progress(position: XiangqiPosition) -> str:
    state = position.state
    if state.terminated:
        return ""
    stage, left = f"Move {state.ply // 2 + 1}", (MOVE_LIMIT + 1 - state.counted_plies) // 2
    if history.recurrences(state.history).any():
        return f"{stage}. This position has stood before"
    if left <= _COUNTDOWN:
        return f"{stage}. A draw in {left}, unless a piece is taken"
    return stage
