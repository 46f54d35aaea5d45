"""The `plyzero yuxi` commands."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from plyzero import yuxi
from plyzero.cli.arguments import File, Folder, Pairs, Whole
from plyzero.common.options import parse_pairs

_Board = Annotated[str | None, arg(metavar="BOARD")]
_Agent = Annotated[str, arg(metavar="AGENT")]


def check(cards: Positional[File] = None, decks: File = None, text: bool = False) -> int:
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


def balance(
    cards: Positional[File] = None,
    before: File = None,
    decks: File = None,
    board: _Board = None,
    die: Annotated[str, arg(metavar="RULE")] = "first",
    agent: _Agent = "pretrained",
    sims: Annotated[int, arg(metavar="N")] = 0,
    scale: Annotated[float, arg(metavar="X")] = 1.0,
    seed: Annotated[int, arg(metavar="N")] = 0,
    out: Folder = None,
) -> None:
    """Write an HTML report, and CSV, on the balance of seats, decks and cards, and their faults.

    Args:
        cards: The card file. The default is the shipped one.
        before: An earlier card file, to show what the change did. It doubles the time.
        decks: The deck file. The default is the shipped decks, fitted to the cards.
        board: 3x3, 4x4 or 6x4. The default is each board that has decks, at up to 10 minutes each.
        die: The rule in force, which gives the die to the first player, the second or none.
        agent: A run folder, an agent file or `pretrained`, which plays both sides.
        sims: Its simulations a decision. With 0 the policy plays alone.
        scale: Multiplies the games. Four times as many halve the intervals.
        seed: Fixes the deals.
        out: A new folder for the report. Without it, one under runs/.
    """
    result = yuxi.balance(
        cards,
        before=before,
        decks=decks,
        board=board,
        die=die,
        agent=agent,
        sims=sims,
        scale=scale,
        seed=seed,
        out=out,
    )
    for name, summary in result.summaries.items():
        print(f"{name}: {summary}")
    print(f"Saved in {result.page}")


def adapt(
    agent: Positional[_Agent],
    cards: Annotated[Positional[Path], arg(metavar="CARDS")],
    decks: File = None,
    board: _Board = None,
    config: File = None,
    set: Pairs = (),
    minutes: Annotated[float | None, arg(metavar="N")] = None,
    steps: Whole = None,
    seed: Whole = None,
    out: Folder = None,
) -> None:
    """Go on training an agent with a changed card file, in a new run.

    Args:
        agent: A run folder, an agent file or `pretrained`.
        cards: The new card file. Cards may be edited, added, removed and reordered.
        decks: A deck file for the new cards. The default is the agent's decks, fitted to them.
        board: 3x3, 4x4 or 6x4. The default is the run's board, or else 3x3.
        config: A TOML file of changes to the options of training.
        set: One such change, such as search.sims=16. May be repeated.
        minutes: How long to train. With neither this nor --steps, 10.
        steps: How many steps to train.
        seed: Fixes the run. Without it, 0.
        out: A new folder for the run. Without it, one under runs/.
    """
    changes = [config or {}, parse_pairs(set)]
    run = yuxi.adapt(
        agent,
        cards,
        decks=decks,
        board=board,
        config=changes,
        minutes=minutes,
        steps=steps,
        seed=seed,
        out=out,
    )
    game = (f"--env={name}={run.path / 'game' / name}.toml" for name in ("cards", "decks"))
    print(f"Saved in {run}\nTo play its cards, give plyzero match {shlex.join(game)}")


COMMANDS = {
    "check": check,
    "balance": balance,
    "adapt": adapt,
}
