"""The datasets of one size. Each is made when it is first wanted, and kept."""

import dataclasses
import functools
import random
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import plyzero
from envs_jax import InputError
from envs_jax.xiangqi import fen
from experiments.cuhk import PAPER, lessons
from experiments.cuhk.teacher import Teacher, board_of
from experiments.study import SizeName
from plyzero.common.terminal import progress_bar
from plyzero.store import datasets
from plyzero.store.datasets import Dataset, Game

#: One ply and the captures after it, as the paper's teacher seems to have searched.
LABEL_LIMIT = "depth 1"
_OWN_GAMES = 20


class Size(NamedTuple):
    """How much the engine is asked."""

    labelled_games: int  # of the training split
    labelled_held_out: int  # of each other split
    games: int
    game_limit: str
    endings: int
    ending_limit: str


SIZES = {
    "smoke": Size(16, 2, 8, "nodes 100", 8, "nodes 100"),
    "cpu": Size(24_000, 400, 10_000, "nodes 300", 8000, "nodes 1000"),
    "full": Size(10**6, 10**6, 500_000, "nodes 10000", 100_000, "nodes 20000"),
}


@dataclasses.dataclass(frozen=True)
class Data:
    """`records` is the user's folder. Without it, `smoke` has the engine play some games."""

    size: SizeName
    records: Path | None
    out: Path | None

    @functools.cached_property
    def masters(self) -> Path:
        """The records, without duplicates, split by game."""
        path = self._path("masters")
        if path.exists():
            return path
        if self.records is not None:
            plyzero.xiangqi.dataset(self.records, out=path, validation=0.05, test=0.05, seed=0)
            return path
        if self.size != "smoke":
            raise InputError("give --records, a folder of master games")

        def make(teacher: Teacher) -> Dataset:
            rng, starts = random.Random(0), (board_of(fen.START) for _ in range(_OWN_GAMES))
            games = [Game(*lessons.play(teacher, rng, s, "nodes 100", 120)[:3]) for s in starts]
            return Dataset("xiangqi", games[4:], games[:2], games[2:4])

        return self._cached("masters", make)

    @functools.cached_property
    def labelled(self) -> Path:
        """Some games of each split, with the engine's value of each position."""
        size, source = SIZES[self.size], self.masters

        def make(teacher: Teacher) -> Dataset:
            masters, splits = datasets.load(source), []
            counts = size.labelled_games, *[size.labelled_held_out] * 2
            for split, count in zip(datasets.SPLITS, counts, strict=True):
                games = getattr(masters, split)
                games = random.Random(0).sample(games, min(count, len(games)))
                made = (lessons.labelled(teacher, game, LABEL_LIMIT) for game in games)
                splits.append(_with_progress(made, len(games), f"Labelling {split}"))
            return Dataset("xiangqi", splits[0], splits[1], splits[2])

        return self._cached("labelled", make)

    @functools.cached_property
    def taught(self) -> Path:
        """`labelled`, and for training the engine's own games too."""
        size, source, masters_file = SIZES[self.size], self.labelled, self.masters

        def make(teacher: Teacher) -> Dataset:
            labelled, masters = datasets.load(source), datasets.load(masters_file).train
            rng, limit = random.Random(0), size.game_limit
            played = (lessons.played_on(teacher, rng, masters, limit) for _ in range(size.games))
            games = _with_progress(played, size.games, "Playing on")
            played = (lessons.ending(teacher, rng, size.ending_limit) for _ in range(size.endings))
            games += _with_progress(played, size.endings, "Playing endings")
            return dataclasses.replace(labelled, train=[*labelled.train, *games])

        return self._cached("taught", make)

    def _path(self, name: str) -> Path:
        return PAPER.study("data", self.size, self.out).runs / f"{name}.jsonl.gz"

    def _cached(self, name: str, make: Callable[[Teacher], Dataset]) -> Path:
        if not (path := self._path(name)).exists():
            with Teacher() as teacher:
                datasets.save(path, make(teacher))
        return path


def _with_progress(games: Iterable[Game], count: int, title: str) -> list[Game]:
    with progress_bar(True) as bar:
        return [game for game in bar.track(games, count, description=title) if game.moves]
