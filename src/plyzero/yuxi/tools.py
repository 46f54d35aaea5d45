"""`plyzero yuxi check` as a Python function. The other commands' are in `designer`."""

import dataclasses

from envs_jax.inputs import PathLike
from envs_jax.yuxi import files, text


@dataclasses.dataclass(frozen=True)
class CheckResult:
    """What `check` found. Where there are mistakes, the rest covers only what could be read."""

    mistakes: tuple[str, ...]  # one line each, naming the file, the card or deck, and the field
    cards: tuple[str, ...]  # each card's name, headline and generated text, in the file's order
    decks: dict[str, int]  # the number of decks for each board that has any
    #: Lines on the cards that no deck holds, and the effects that cannot act in their decks.
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether the files have no mistakes."""
        return not self.mistakes


def check(cards: PathLike | None = None, decks: PathLike | None = None) -> CheckResult:
    """Finds every mistake in a card file and a deck file. Each defaults to the shipped one."""
    found, by_board, mistakes, notes = files.survey(cards, decks)
    lines = (f"{card.name} ({text.headline(card)}). {text.describe(card)}" for card in found)
    return CheckResult(
        mistakes=tuple(mistakes),
        cards=tuple(line.rstrip() for line in lines),
        decks={board: len(fitting) for board, fitting in by_board.items()},
        notes=tuple(notes),
    )
