"""The balance report, from its input files to its folder."""

import dataclasses
import functools
from collections import defaultdict
from pathlib import Path
from typing import Annotated

from rich.progress import Progress

from envs_jax.inputs import InputError, PathLike
from envs_jax.yuxi import Yuxi, editions, files, writing
from envs_jax.yuxi.cards import Card, Deck, name_key
from plyzero.agents.searching import NetworkAgent, load_agent
from plyzero.common.options import Range, Seed, checked
from plyzero.common.terminal import progress_bar
from plyzero.store import runs
from plyzero.store.atomic import write_atomically
from plyzero.yuxi.designer import answers, flags, page, tables
from plyzero.yuxi.designer.games import Simulator
from plyzero.yuxi.designer.survey import Plan, survey
from plyzero.yuxi.designer.tables import Findings, Row

#: Every two decks meet, so the games and the heat map grow with the square of this.
MAX_DECKS = 200
PAGE = "report.html"
# For the progress bar, until the true number is known.
_LIKELY_LOOKS = 60
_Cards = tuple[Card, ...]
_Decks = dict[str, tuple[Deck, ...]]  # by board


@dataclasses.dataclass(frozen=True)
class BalanceResult:
    """What `balance` wrote."""

    page: Path
    #: The rows of each CSV file beside the page, under its name: `seats`, `cards` and so on.
    tables: dict[str, list[Row]] = dataclasses.field(repr=False)
    #: For each board, what was found about the seats, the decks and the cards, in words.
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
    folder = runs.fresh_path(out, "balance", "choose a new folder")
    new, old = files.read_cards(cards), () if before is None else files.read_cards(before)
    source, listed = _read_decks(decks, board, new, old)
    boards = []
    for name, own in listed.items():  # Everything is checked before any game is played.
        game = Yuxi(name, die=die)
        env = game.with_decks(editions.refit(own, source, new), new)
        earlier = game.with_decks(editions.refit(own, source, old), old) if old else None
        boards.append((env, earlier, load_agent(agent, env, sims=sims)))
    fitted = {env.board.name: env.decks for env, _, _ in boards}

    searching = f"{sims} simulations a decision" if sims else "its policy alone"
    notes = [
        f"Cards: {_named(cards)} ({len(new)}). Decks: {_named(decks)}.",
        f"Both sides were played by {agent}, with {searching} and no exchange. "
        "Another player may rank cards and decks differently.",
        f"The die rule for decks and cards: {game.rules.die}. Seed: {seed}.",
    ]
    if old:
        notes.insert(1, f"Compared with the cards before: {_named(before)} ({len(old)}).")
    if replaced := ", ".join(_replaced(listed, source, fitted, new)):
        notes.append(f"Gone or too rare, and replaced in decks by the most alike: {replaced}.")

    # The snapshots are positions of the game that these two files make.
    (folder / "snapshots").mkdir(parents=True)
    write_atomically(folder / "cards.toml", files.card_bytes(cards))
    write_atomically(folder / "decks.toml", writing.deck_file(fitted, new).encode())
    done = []
    rows: dict[str, list[Row]] = defaultdict(list)
    with progress_bar(progress) as bar:
        for env, earlier, player in boards:  # The folder is whole after each.
            study = functools.partial(_study, bar, player, Plan.of(env, scale), seed)
            found = study(env, env.board.name)
            found_before = study(earlier, f"{env.board.name} before") if earlier else None
            made = tables.tables(found, found_before)
            done.append((found, made))
            for flag in found.flags:
                write_atomically(folder / found.snapshot_file(flag), flag.snapshot.encode())
            for name, table in made.items():
                rows[name] += map(tables.flat, table)
                write_atomically(folder / f"{name}.csv", tables.to_csv(rows[name]))
            write_atomically(folder / PAGE, page.render(done, notes).encode())
    summaries = {found.board: _summary(found, made) for found, made in done}
    return BalanceResult(folder / PAGE, dict(rows), summaries)


def _summary(found: Findings, made: dict[str, list[Row]]) -> str:
    verdict = found.survey.verdict()
    rest = answers.on_decks(found.survey, made["decks"]), answers.on_cards(found.flags)
    return " ".join(filter(None, [verdict.finding, verdict.advice, verdict.remark, *rest]))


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


def _read_decks(
    file: PathLike | None, board: str | None, new: _Cards, old: _Cards
) -> tuple[_Cards, _Decks]:
    """Returns the cards that the decks are written in, and the decks of each wanted board."""
    if file is None:
        source = files.read_cards()
    else:  # A user's decks may name the cards of either file.
        current = editions.by_name(new)
        source = new + tuple(card for card in old if name_key(card.name) not in current)
    if board is None:
        decks = files.decks_by_board(file or files.SHIPPED_DECKS, source)
    else:
        decks = {Yuxi(board).board.name: files.read_decks(file, source, board)}
    for name, listed in decks.items():
        if not 2 <= len(listed) <= MAX_DECKS:
            raise InputError(
                f"{file}: has {len(listed)} for {name}, but a report compares "
                f"from 2 to {MAX_DECKS} decks"
            )
    return source, decks


def _replaced(listed: _Decks, source: _Cards, fitted: _Decks, new: _Cards) -> list[str]:
    """The names of the cards that some deck has fewer copies of, now that it is fitted."""
    replaced = set()
    for board in listed:
        for was, now in zip(listed[board], fitted[board], strict=True):
            kept = [name_key(new[n].name) for n in now.cards]
            named = [source[n].name for n in was.cards]
            replaced |= {n for n in named if kept.count(name_key(n)) < named.count(n)}
    return sorted(replaced)


def _named(file: PathLike | None) -> str:
    return "the shipped ones" if file is None else Path(file).name
