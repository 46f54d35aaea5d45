"""What the registry knows of Xiangqi."""

from pathlib import Path

from plyzero.kits import Kit

KIT = Kit(
    folder=Path(__file__).parent,
    players={
        "engine": "plyzero.xiangqi.players.engine_agent:EngineAgent",
        "cuhk-001": "plyzero.xiangqi.players.cuhk.players:Supervised",
        "cuhk-018": "plyzero.xiangqi.players.cuhk.players:Reinforced",
        "cuhk-018.1": "plyzero.xiangqi.players.cuhk.players:Evaluating",
        "cuhk-018.2": "plyzero.xiangqi.players.cuhk.players:Minimax",
    },
    commands="plyzero.xiangqi.commands:COMMANDS",
    summary="Count moves, convert records, make datasets, or run as an engine.",
    page="plyzero.xiangqi.page:XiangqiPage",
    reader="plyzero.xiangqi.reader:XiangqiReader",
    game="xiangqi",
)
