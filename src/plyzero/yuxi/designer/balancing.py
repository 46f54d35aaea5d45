"""The balance report, from its input files to its folder."""

import dataclasses
import functools
from collections import defaultdict
from pathlib import Path
from typing import Annotated, NamedTuple

from rich.progress import Progress

from envs_jax.inputs import InputError, PathLike
from envs_jax.yuxi import Yuxi, editions, files, writing
from envs_jax.yuxi.cards import BOARDS, Card, Deck, name_key
from plyzero.agents.searching import NetworkAgent, load_agent
from plyzero.common.options import Range, Seed, checked
from plyzero.common.terminal import progress_bar
from plyzero.store import runs
from plyzero.store.atomic import write_atomically
from plyzero.yuxi.designer import flags, page, tables
from plyzero.yuxi.designer.games import Simulator
from plyzero.yuxi.designer.survey import Plan, survey
from plyzero.yuxi.designer.tables import Findings, Row

#: Every two decks meet, so the games and the heat map grow with the square of this.
MAX_DECKS = 200
PAGE = "report.html"
# For the progress bar, until the true number is known.
_LIKELY_LOOKS = 60


@dataclasses.dataclass(frozen=True)
class BalanceResult:
    """What `balance` wrote."""

    page: Path
    #: The rows of each CSV file beside the page, under its name: `seats`, `cards` and so on.
    tables: dict[str, list[Row]] = dataclasses.field(repr=False)
    #: For each board, the rule in force, the advice and the number of flags, in words.
    summaries: dict[str, str]


class _Request(NamedTuple):
    """What to play."""

    cards: PathLike | None
    before: PathLike | None
    decks: PathLike | None
    board: str | None
    die: str
    agent: PathLike
    sims: int
    seed: int


class _Board(NamedTuple):
    env: Yuxi
    before: Yuxi | None
    agent: NetworkAgent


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
      board: `3x3`, `4x4` or `6x4`. The default is each board with decks, at up to 10 minutes each.
      die: Who adds the die while decks and cards are measured: `first`, `second` or `none`.
      agent: A run, an agent file or `pretrained`, which plays both sides.
      sims: Its simulations a decision. With 0 the policy plays alone. Time grows with 1 + sims.
      scale: Multiplies the games. Four times as many halve the intervals.
      seed: Fixes the deals.
      out: A new or empty folder. The default is a new one under `runs/`.
      progress: Whether to show a progress bar on standard error, if that is a terminal.
    """
    scale = checked(scale, Annotated[float, Range(0.001, 100)], "scale")
    seed = checked(seed, Seed, "seed")
    request = _Request(cards, before, decks, board, die, agent, sims, seed)
    folder = runs.fresh_path(out, "balance", "choose a new folder")
    boards, notes = _set_up(request)
    (folder / "snapshots").mkdir(parents=True)
    _keep_files(folder, request, boards)

    done = []
    rows: dict[str, list[Row]] = defaultdict(list)
    with progress_bar(progress) as bar:
        for env, old, player in boards:  # The folder is whole after each.
            study = functools.partial(_study, bar, player, Plan.of(env, scale), seed)
            found = study(env, env.board.name)
            made = tables.tables(found, study(old, f"{env.board.name} before") if old else None)
            done.append((found, made))
            for flag in found.flags:
                write_atomically(folder / found.snapshot_file(flag), flag.snapshot.encode())
            for name, table in made.items():
                rows[name] += map(tables.flat, table)
                write_atomically(folder / f"{name}.csv", tables.to_csv(rows[name]))
            write_atomically(folder / PAGE, page.render(done, notes).encode())
    summaries = {found.survey.env.board.name: _summary(found) for found, _ in done}
    return BalanceResult(folder / PAGE, dict(rows), summaries)


def _summary(found: Findings) -> str:
    verdict = found.survey.verdict()
    flagged = f"Flags: {len(found.flags)}."
    return " ".join(filter(None, [verdict.finding, verdict.advice, verdict.remark, flagged]))


def _study(
    bar: Progress, agent: NetworkAgent, plan: Plan, seed: int, env: Yuxi, name: str
) -> Findings:
    task = bar.add_task(name, total=plan.games(env) + _LIKELY_LOOKS * plan.second_look)
    simulator = Simulator(env, agent, functools.partial(bar.advance, task))
    played = survey(simulator, plan, seed)
    suspects, left_out = flags.find_suspects(played, plan.suspects)
    bar.update(task, total=plan.games(env) + 2 * len(suspects) * plan.second_look)
    raised = flags.broken_invariants(simulator, played)
    raised += flags.judge(simulator, suspects, plan, seed)
    bar.update(task, total=1, completed=1)
    return Findings(played, raised, left_out, f"snapshots/{name}")


def _set_up(request: _Request) -> tuple[list[_Board], list[str]]:
    """Reads and checks everything before any game is played. Also says what will be played."""
    cards = files.read_cards(request.cards)
    old = None if request.before is None else files.read_cards(request.before)
    source, decks = _decks(request, cards, old or ())
    boards, replaced = [], set()
    for name, listed in decks.items():
        if not 2 <= len(listed) <= MAX_DECKS:
            raise InputError(
                f"{request.decks}: has {len(listed)} for {name}, but a report compares "
                f"from 2 to {MAX_DECKS} decks"
            )
        game = Yuxi(name, die=request.die)
        env = game.with_decks(editions.refit(listed, source, cards), cards)
        before = game.with_decks(editions.refit(listed, source, old), old) if old else None
        boards.append(_Board(env, before, load_agent(request.agent, env, sims=request.sims)))
        for was, now in zip(listed, env.decks, strict=True):
            kept = [name_key(cards[n].name) for n in now.cards]
            named = [source[n].name for n in was.cards]
            replaced |= {n for n in named if kept.count(name_key(n)) < named.count(n)}

    searching = f"{request.sims} simulations a decision" if request.sims else "its policy alone"
    notes = [
        f"Cards: {_named(request.cards)} ({len(cards)}). Decks: {_named(request.decks)}.",
        f"Both sides were played by {request.agent}, with {searching} and no exchange. "
        "Another player may rank cards and decks differently.",
        f"The die rule for decks and cards: {boards[0].env.rules.die}. Seed: {request.seed}.",
    ]
    if old is not None:
        notes.insert(1, f"Compared with the cards before: {_named(request.before)} ({len(old)}).")
    if replaced:
        names = ", ".join(sorted(replaced))
        notes.append(f"Gone or too rare, and replaced in decks by the most alike: {names}.")
    return boards, notes


def _decks(
    request: _Request, cards: tuple[Card, ...], old: tuple[Card, ...]
) -> tuple[tuple[Card, ...], dict[str, tuple[Deck, ...]]]:
    """Returns the cards that the decks are written in, and the decks of each wanted board."""
    wanted = list(BOARDS) if request.board is None else [Yuxi(request.board).board.name]
    if request.decks is None:
        source = files.read_cards()
    else:  # A user's decks may name the cards of either file.
        current = editions.by_name(cards)
        source = cards + tuple(card for card in old if name_key(card.name) not in current)
        if request.board is None:
            wanted = files.deck_boards(request.decks, source)
    return source, {name: files.read_decks(request.decks, source, name) for name in wanted}


def _keep_files(folder: Path, request: _Request, boards: list[_Board]) -> None:
    """The snapshots are positions of the game that these two files make."""
    write_atomically(folder / "cards.toml", files.card_bytes(request.cards))
    decks = {board.env.board.name: board.env.decks for board in boards}
    write_atomically(folder / "decks.toml", writing.deck_file(decks, boards[0].env.cards).encode())


def _named(file: PathLike | None) -> str:
    return "the shipped ones" if file is None else Path(file).name
