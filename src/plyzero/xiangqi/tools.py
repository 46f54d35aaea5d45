"""The `plyzero xiangqi` commands as Python functions."""

import contextlib
import io
import itertools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TextIO

from envs_jax.inputs import InputError, PathLike
from envs_jax.xiangqi import Xiangqi, perft, records
from envs_jax.xiangqi.records import duplicates
from envs_jax.xiangqi.records.reader import UnreadableError
from envs_jax.xiangqi.records.record import Draft, replay
from plyzero.common.terminal import progress_bar

# These load Flax, which counting moves and converting records need not wait for.
if TYPE_CHECKING:
    from plyzero.agents.specs import AgentLike
    from plyzero.store.datasets import Dataset

__all__ = ["convert", "dataset", "engine", "perft"]

_REWARDS = {"1-0": 1, "1/2-1/2": 0, "0-1": -1, "*": None}


def convert(
    *paths: PathLike, on_error: Callable[[InputError], object] | None = None, **options: Any
) -> Iterator[records.Record]:
    """As `envs_jax.xiangqi.records.read`, and a `.jsonl` file is read as a match record."""
    for are_matches, some in itertools.groupby(paths, lambda p: str(p).lower().endswith(".jsonl")):
        if not are_matches:
            yield from records.read(*some, on_error=on_error, **options)
            continue
        for path in some:
            try:
                yield from _games_of_match(path)
            except InputError as error:
                if on_error is None:
                    raise
                on_error(error)


def _games_of_match(path: PathLike) -> Iterator[records.Record]:
    from plyzero.store.records import read_records

    for number, game in enumerate(read_records(path), 1):
        if game.family != Xiangqi.family or len(game.players) != 2:
            raise InputError(f"{game.place}: holds a game of {game.family!r}, not of xiangqi")
        tags = {"Red": game.players[0], "Black": game.players[1], "Termination": game.reason}
        reward = game.result[0] if game.result else None
        result = next((text for text, paid in _REWARDS.items() if paid == reward), "*")
        try:
            yield replay(Draft(game.start, list(game.moves), result, tags), os.fspath(path), number)
        except InputError as error:
            raise InputError(f"{game.place}: {error}") from None


def dataset(
    *paths: PathLike,
    out: PathLike = "datasets/xiangqi.jsonl.gz",
    validation: float = 0.05,
    test: float = 0.05,
    seed: int = 0,
    encoding: str | None = None,
    on_error: Callable[[InputError], object] | None = None,
    progress: bool = True,
) -> "Dataset":
    """Removes the duplicates among game records, splits the rest by game, and saves them.

    Args:
        paths: Record files, or folders of them.
        out: The new dataset file. An existing one is never overwritten.
        validation: The expected share of games in the validation split.
        test: The expected share of games in the test split.
        seed: Chooses the split.
        encoding: The encoding of text files, such as gbk or big5. Detected by default.
        on_error: Called with each bad game, which is left out. The default prints it to standard
            error. A missing or unreadable file raises InputError instead, and nothing is written.
        progress: Whether to show a progress bar when standard error is a terminal.
    """
    from plyzero.store import datasets

    if not (validation >= 0 and test >= 0 and validation + test < 1):
        raise InputError("validation and test must be shares of 0 or more that sum to less than 1")
    datasets.check_unused(out)
    for path in paths:  # before the long read of the others
        if not os.path.exists(os.path.expanduser(path)):
            raise InputError(f"{path}: No such file or directory; no dataset was written")
    bad = 0
    passed_over: list[PathLike] = []

    def report(error: InputError) -> None:
        nonlocal bad
        if isinstance(error, UnreadableError):
            raise InputError(f"{error}; no dataset was written") from None
        bad += 1
        if on_error is None:
            print(error, file=sys.stderr)
        else:
            on_error(error)

    with progress_bar(progress) as bar:
        task = bar.add_task("Reading records", total=1)
        games, counts = duplicates.distinct_games(
            records.read(
                *paths,
                on_error=report,
                encoding=encoding,
                on_progress=lambda share: bar.update(task, completed=share),
                on_skip=passed_over.append,
            )
        )
    if not games:
        raise InputError("no game with moves was read, so no dataset was written")
    splits: dict[str, list[datasets.Game]] = {split: [] for split in datasets.SPLITS}
    for record in games:
        game = datasets.Game(record.fen, record.moves, _REWARDS[record.result])
        splits[duplicates.split_of(record, validation, test, seed)].append(game)
    about = {
        "sources": [os.path.basename(os.path.abspath(path)) for path in paths],
        "split": {"validation": validation, "test": test, "seed": seed},
        "records": {**counts, "bad": bad, "passed_over": len(passed_over)},
    }
    made = datasets.Dataset(
        "xiangqi", tuple(splits["train"]), tuple(splits["validation"]), tuple(splits["test"]), about
    )
    datasets.save(out, made)
    return made


def engine(
    agent: "AgentLike" = "uct",
    *,
    seed: int = 0,
    commands: Iterable[str] | None = None,
    replies: TextIO | None = None,
) -> None:
    """Plays an agent as a UCCI and UCI engine, until `quit` or the end of the input.

    Args:
        agent: An agent, a run, or a name as in `plyzero match`.
        seed: Seeds the agent's random choices.
        commands: The lines from the GUI. Standard input by default.
        replies: Where the answers go. Standard output by default.
    """
    from plyzero.agents import make_agent
    from plyzero.xiangqi.gui.server import Server
    from plyzero.xiangqi.gui.thinker import Thinker

    if commands is None and isinstance(sys.stdin, io.TextIOWrapper):
        # GUIs send paths in the local code page, in options that mean nothing to us.
        sys.stdin.reconfigure(errors="replace")
    replies = replies or sys.stdout
    with contextlib.redirect_stdout(sys.stderr):  # an agent's prints would break the protocol
        env = Xiangqi()
        player = make_agent(agent, env)
        with contextlib.closing(Thinker(env, player, seed)) as thinker:
            Server(thinker, replies).serve(sys.stdin if commands is None else commands)
