"""The `plyzero yuxi` commands. Each imports what it needs, so that `--help` is quick."""

import io
import sys
from collections.abc import Callable

from tyro.conf import Positional

from plyzero.cli.arguments import File


def check(cards: Positional[File] = None, decks: File = None, text: bool = False) -> int:
    """List every mistake in a card file and its decks, one a line, on standard error.

    Args:
        cards: The card file. The default is the shipped one.
        decks: The deck file. The default is the shipped one.
        text: Print the text that is generated for each card.
    """
    from plyzero import yuxi

    result = yuxi.check(cards, decks)
    if not result.ok:
        print(*result.mistakes, sep="\n", file=sys.stderr)
        return 2
    if text:
        if isinstance(sys.stdout, io.TextIOWrapper):  # A console may lack a name's letters.
            sys.stdout.reconfigure(errors="backslashreplace")
        print(*result.cards, sep="\n")
    boards = ", ".join(f"{count} for {board}" for board, count in result.decks.items())
    print(f"No mistakes. Cards: {len(result.cards)}. Decks: {boards}.")
    return 0


COMMANDS: dict[str, Callable[..., int | None]] = {"check": check}
