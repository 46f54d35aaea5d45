"""The `plyzero yuxi` commands as Python functions."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

from envs_jax.inputs import PathLike
from envs_jax.yuxi import files, text

if TYPE_CHECKING:
    from plyzero.store import Run

__all__ = ["BalanceResult", "CheckResult", "adapt", "balance", "check"]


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


@dataclasses.dataclass(frozen=True)
class BalanceResult:
    """What `balance` wrote."""

    page: Path
    #: The rows of each CSV file beside the page, under its name: `seats`, `cards` and so on.
    tables: dict[str, list[dict[str, Any]]] = dataclasses.field(repr=False)
    #: For each board, the rule in force, the advice and the number of flags, in words.
    summaries: dict[str, str]


def balance(
    cards: PathLike | None = None,
    *,
    before: PathLike | None = None,
    decks: PathLike | None = None,
    board: str | None = None,
    die: str = "first",
    agent: PathLike = "pretrained",
    sims: int = 0,
    scale: float = 1.0,
    seed: int = 0,
    out: PathLike | None = None,
    progress: bool = True,
) -> BalanceResult:
    """Measures the balance of seats, decks and cards, and flags faults of design.

    Args:
      cards: The card file. The default is the shipped one.
      before: An earlier card file, to show what the change did. It doubles the time.
      decks: The deck file. The default is the shipped decks, fitted to the cards.
      board: `3x3`, `4x4` or `6x4`. The default is each board that has decks.
      die: The die rule in force, under which decks and cards are measured.
      agent: A run, an agent file or `pretrained`, which plays both sides.
      sims: Its simulations a decision. The time grows with 1 + sims.
      scale: Multiplies the games. Four times as many halve the intervals.
      seed: Fixes the deals.
      out: A new or empty folder. The default is a new one under `runs/`.
      progress: Whether to show a progress bar on standard error, if that is a terminal.
    """
    from plyzero.yuxi.designer import balancing  # Here, so that `check` does not wait for Flax.

    request = balancing.Request(cards, before, decks, board, die, agent, sims, scale, seed)
    return BalanceResult(*balancing.balance(request, out, progress))


def adapt(
    agent: PathLike,
    cards: PathLike,
    *,
    decks: PathLike | None = None,
    board: str | None = None,
    config: Any = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
    progress: bool = True,
) -> "Run":
    """Goes on training an agent with a changed card file, in a new run.

    Args:
      agent: A run, an agent file or `pretrained`.
      cards: The new card file. Cards may be edited, added, removed and reordered.
      decks: A deck file for the new cards. The default is the agent's decks, fitted to them.
      board: The default is the run's board, or else `3x3`.
      config: Changes to the options of training, as for `train`.
      minutes: How long to train. The default is 10.
      steps: How many steps to train, in place of `minutes`.
      seed: Fixes the run. The default is 0.
      out: A new or empty folder. The default is a new one under `runs/`.
      progress: Whether to show progress on standard error.
    """
    from plyzero.yuxi.designer import adapting

    options = {"minutes": minutes, "steps": steps, "seed": seed, "out": out, "progress": progress}
    return adapting.adapt(agent, cards, decks, board, config, **options)
