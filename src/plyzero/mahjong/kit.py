"""What the registry knows of Mahjong."""

from pathlib import Path

from plyzero.kits import Kit

KIT = Kit(
    folder=Path(__file__).parent,
    players={"greedy": "plyzero.mahjong.players:RuleBased"},
    commands="plyzero.mahjong.commands:COMMANDS",
    summary="Measure how often an agent wins and deals in.",
    page="plyzero.mahjong.page:MahjongPage",
    in_lobby=False,  # It needs an extra, and is slow to compile.
)
