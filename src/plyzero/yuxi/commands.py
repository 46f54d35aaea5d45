"""The `plyzero yuxi` commands."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import Positional, arg

from plyzero import yuxi
from plyzero.cli.arguments import Agent, File, Folder, Pairs, options_of
from plyzero.common.options import parse_pairs

_Cards = Positional[File]
_Board = Annotated[str | None, arg(metavar="BOARD")]


def check(cards: _Cards = None, decks: File = None, text: bool = False) -> int:
    """List every mistake in a card file and its decks, one a line, on standard error.

    Args:
        cards: The card file. The default is the shipped one.
        decks: The deck file. The default is the shipped one.
        text: Print the text that is generated for each card.
    """
    result = yuxi.check(cards, decks)
    if not result.ok:
        print(*result.mistakes, sep="\n", file=sys.stderr)
        sys.stdout.writelines(f"{note}\n" for note in result.notes)
        return 2
    if text:
        print(*result.cards, sep="\n")
    boards = ", ".join(f"{count} for {board}" for board, count in result.decks.items())
    print(f"No mistakes. Cards: {len(result.cards)}. Decks: {boards}.", *result.notes, sep="\n")
    return 0


@options_of(
    "plyzero.yuxi:balance",
    cards=_Cards,
    board=_Board,
    die=Annotated[str, arg(metavar="RULE")],
    agent=Annotated[str, arg(metavar="AGENT")],
    out=Folder,
)
def balance(**options: Any) -> None:
    """Write an HTML report, and CSV, on the balance of seats, decks and cards, and their faults."""
    result = yuxi.balance(**options)
    for name, summary in result.summaries.items():
        print(f"{name}: {summary}")
    print(f"Saved in {result.page}")


@options_of(
    "plyzero.yuxi:adapt",
    agent=Agent,
    cards=Annotated[Positional[Path], arg(metavar="CARDS")],
    board=_Board,
    out=Folder,
)
def adapt(config: File = None, set: Pairs = (), **options: Any) -> None:
    """Go on training an agent with a changed card file, in a new run.

    Args:
        config: A TOML file of changes to the options of training.
        set: One such change, such as learner.learning_rate=0.003.
    """
    run = yuxi.adapt(config=[config or {}, parse_pairs(set)], **options)
    game = (f"--env={name}={run.path / 'game' / name}.toml" for name in ("cards", "decks"))
    print(f"Saved in {run}\nTo play its cards, give plyzero match {shlex.join(game)}")


COMMANDS = {"check": check, "balance": balance, "adapt": adapt}
