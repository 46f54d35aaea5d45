"""Trains the paper's four versions, and tests its remark on negative reward.

`python -m experiments.cuhk.versions.run cpu --records FOLDER --out runs/again`
"""

import functools
import shutil
from typing import NamedTuple

import jax
import numpy as np

import envs_jax
from experiments.cuhk import PAPER, Records
from experiments.cuhk.accuracy import HeldOut
from experiments.cuhk.data import Data
from experiments.cuhk.versions import evaluation
from experiments.cuhk.versions.imitation import Imitator, Moves
from experiments.cuhk.versions.reinforcement import Schedule, reinforce
from experiments.recording import Results
from experiments.study import Out, Ship, SizeName, check_shipping, command, play
from plyzero.store import datasets
from plyzero.training.recorded import RecordedGames
from plyzero.xiangqi.players.cuhk import networks, players
from plyzero.xiangqi.players.cuhk.boards import Board
from plyzero.xiangqi.players.cuhk.networks import Evaluator, Selector, Trained

#: The reward for the loser's moves. The second is in the paper's code, and was dropped.
REWARDS = {"winners only": 0.0, "negative reward": -0.5}
_AS_IN_THE_PAPER = Schedule(opponents=10, rounds=4, games=1000)
_CHUNK = 16_384


class Size(NamedTuple):
    """Every option of one size."""

    selector: Selector
    batch: int
    schedule: Schedule
    seeds: tuple[int, ...]
    evaluator: Evaluator
    evaluator_updates: int
    evaluator_rate: float
    games: int


SIZES = {
    "smoke": Size(
        Selector((4, 4, 16)), 50, Schedule(2, 1, 8, batch=50), (1,), Evaluator((16,)), 20, 1e-3, 4
    ),
    "cpu": Size(
        Selector((16, 24, 72)), 128, _AS_IN_THE_PAPER, (1, 2, 3), Evaluator(), 12_000, 1e-3, 1000
    ),
    "full": Size(Selector(), 500, _AS_IN_THE_PAPER, (1, 2, 3), Evaluator(), 10**6, 1e-4, 2000),
}


def imitate_masters(chosen: Size, masters: datasets.Dataset) -> tuple[Trained, list[list[float]]]:
    """Version 001: one pass over the games. Also returns the piece selector's loss on the way."""
    games = RecordedGames(envs_jax.make("xiangqi", repetition=False), masters.train, "masters")
    fresh = Trained(chosen.selector, chosen.selector.fresh(jax.random.key(0)))
    imitator, losses = Imitator(fresh, 1e-3, chosen.batch), []
    for first in range(0, len(games), _CHUNK):
        count = min(_CHUNK, len(games) - first)
        seen = games.positions(games.shuffled((0,), first, count))
        if loss := imitator.learn(Moves(Board.of(seen.state), seen.action, np.ones(count, "f"))):
            losses.append([first + count, round(loss, 4)])
    return imitator.selectors, losses


def main(size: SizeName, /, records: Records = None, out: Out = None, ship: Ship = False) -> None:
    """Writes `versions.json`."""
    chosen, study, data = SIZES[size], PAPER.study("versions", size, out), Data(size, records, out)
    env, folder = envs_jax.make("xiangqi"), study.runs
    check_shipping(size, ship)
    study.check_runs()

    def supervised() -> Results:
        masters = datasets.load(data.masters)
        selectors, losses = imitate_masters(chosen, masters)
        networks.save(folder / players.SUPERVISED, selectors)
        count = sum(x.size for x in jax.tree.leaves(selectors.weights))
        choose = functools.partial(players.Supervised(folder).act, env, key=jax.random.key(0))
        accuracy = HeldOut(masters, masters.train).accuracy(choose)
        return {"games": len(masters.train), "parameters": count, "loss": losses, **accuracy}

    def reinforced(method: str, seed: int) -> Results:
        start, place = players.Supervised(folder), folder / f"{method}-{seed}"
        selectors, scores = reinforce(start.selectors, chosen.schedule, REWARDS[method], seed)
        networks.save(place / players.REINFORCED, selectors)
        # Version 018 is the first seed, whichever turns out best.
        if not REWARDS[method] and seed == chosen.seeds[0]:
            networks.save(folder / players.REINFORCED, selectors)
        result = play(env, players.Reinforced(place), start, chosen.games, env.opening_moves)
        return result | {"schedule": chosen.schedule._asdict(), "rounds": scores}

    def evaluator() -> Results:
        # Among masters, a mover who is a piece down is about to take it back. From their games
        # alone the network learns to count on that, so it needs the engine's games too.
        labelled = datasets.load(data.labelled)
        seen = evaluation.examples(datasets.load(data.taught).train, mirrored=True)
        masters = seen.first_games(len(labelled.train))
        worth, budget = evaluation.piece_worth(masters), (chosen.evaluator_updates, 500)
        trained = evaluation.train(chosen.evaluator, seen, worth, *budget, chosen.evaluator_rate)
        networks.save(folder / players.EVALUATOR, trained)
        stored = networks.load(folder / players.EVALUATOR, Evaluator)
        errors = {
            split: evaluation.errors(stored, masters, evaluation.examples(games), worth)
            for split, games in (("validation", labelled.validation), ("test", labelled.test))
        }
        return {"positions": len(seen.scores), "centipawns_a_horse": round(worth)} | errors

    study.measure("001", supervised)
    study.measure("evaluator", evaluator)
    for seed in chosen.seeds:
        for method in REWARDS:
            study.measure(f"{method}, seed {seed}", reinforced, method, seed)
    if ship:
        for name in players.SUPERVISED, players.REINFORCED, players.EVALUATOR:
            shutil.copyfile(folder / name, players.SHIPPED / name)


if __name__ == "__main__":
    command(main)
