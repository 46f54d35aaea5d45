"""What the registry knows of Yuxi."""

from pathlib import Path

from plyzero.kits import Kit

KIT = Kit(
    folder=Path(__file__).parent,
    players={
        "online": "plyzero.yuxi.players.online:Online",
        "believer": "plyzero.yuxi.players.believer:Believer",
    },
    commands="plyzero.yuxi.commands:COMMANDS",
    summary="Check cards, report on their balance, or adapt an agent to them.",
    page="plyzero.yuxi.page:YuxiPage",
    reader="plyzero.yuxi.reader:YuxiReader",
    game="yuxi-4x4",
    former_defaults={"cards": "edition-1"},
)
