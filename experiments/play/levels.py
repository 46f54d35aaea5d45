"""Whether each level of the page beats the one below it, and whether their games differ.

`python -m experiments.play.levels`
"""

import asyncio
import dataclasses
import itertools
import random
import tempfile
from pathlib import Path

import jax
import numpy as np
import tyro

from experiments.recording import Results, record
from plyzero import runtime
from plyzero.arena import statistics
from plyzero.serve.catalog import Catalog
from plyzero.serve.database import Database, StoredGame
from plyzero.serve.messages import NewGame
from plyzero.serve.opponents import LEVELS
from plyzero.serve.players import Players
from plyzero.serve.positions import Position

RESULTS = Path(__file__).with_name("results.json")


async def play(
    players: Players, game: StoredGame, position: Position, names: list[str]
) -> Position:
    """Plays a game out, with the server's own choice of each move."""
    while not position.state.terminated:
        seated = dataclasses.replace(game, opponent=names[position.mover])
        position = position.after(await players.choose(seated, position), game.seed)
    return position


async def ladder(family: str, levels: int, games: int, seed: int, database: Database) -> Results:
    """Each level plays the one below, once from each side of each start."""
    catalog = Catalog(game=family)
    page, players = catalog.pages[family], Players(catalog)
    choice = catalog.complete(NewGame(game=family, board=next(iter(page.boards))))
    env = page.make(page.rules(choice, database), database)
    starts = [page.start(env, choice, seed + n // 2) for n in range(games)]
    firsts = [Position(env, jax.device_get(env.load(start))) for start in starts]
    stored = [StoredGame("", "", "", "", family, "", "", "", 0, "", "", n) for n in range(games)]
    rungs = {}
    for below, level in itertools.pairwise(["random", *(level.name for level in LEVELS[:levels])]):
        seats = [[level, below], [below, level]]
        ends = await asyncio.gather(
            *(play(players, stored[n], firsts[n], seats[n % 2]) for n in range(games))
        )
        scores = np.array([(1 + np.sign(e.state.rewards[n % 2])) / 2 for n, e in enumerate(ends)])
        again = dataclasses.replace(stored[0], opponent=level)
        openings = await asyncio.gather(*(players.choose(again, firsts[0]) for _ in range(20)))
        rungs[level] = {
            "against": below,
            "score": statistics.score(scores, np.arange(games) // 2).to_dict(),
            "first_moves_in_20": len(set(openings)),
        }
    players.close()
    return {"games": games, "seed": seed, "levels": rungs}


def main(
    families: tuple[str, ...] = ("tactics", "xiangqi", "yuxi"),
    levels: int = len(LEVELS),
    games: int = 40,
    seed: int = 0,
    out: Path = RESULTS,
) -> None:
    """The seed fixes the starts. The agents draw afresh, as they do on the page."""
    runtime.prepare()
    random.seed(seed)
    with tempfile.TemporaryDirectory() as folder:
        database = Database(Path(folder, "games"))
        for family in families:
            found = asyncio.run(ladder(family, levels, games, seed, database))
            record(out, f"levels, {family}", found)
        database.close()


if __name__ == "__main__":
    tyro.cli(main)
