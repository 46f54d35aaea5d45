"""Trains our player: first on master games, and then on the engine's lessons as well.

`python -m experiments.cuhk.player.run cpu --records FOLDER --out runs/again`
"""

from typing import Any, NamedTuple

import jax

import envs_jax
import plyzero
from experiments import study as studies
from experiments.cuhk import PAPER, Records
from experiments.cuhk.accuracy import HeldOut
from experiments.cuhk.data import Data
from experiments.recording import Results
from plyzero.store import datasets
from plyzero.store.runs import RunFolder

#: How it searches in play, whatever its simulations.
RULE = "decisive"


class Stage(NamedTuple):
    """A run that starts from the last one that was kept."""

    dataset: str  # a property of `Data`
    steps: int
    options: dict[str, Any]


class Size(NamedTuple):
    """Every option of one size. A stage is kept if it beats the one before in this match."""

    options: dict[str, Any]
    stages: dict[str, Stage]
    sims: int
    games: int


# The engine's values vary far less than results do, so they need more weight.
_TAUGHT = {"learner": {"value_weight": 20, "learning_rate": 3e-3, "decay_updates": 4000}}
SIZES = {
    "smoke": Size(
        {"network": {"blocks": 1, "channels": 4}, "learner.batch": 32, "dataset.updates": 4},
        {"masters": Stage("masters", 2, {}), "taught": Stage("taught", 2, {})},
        sims=0,
        games=4,
    ),
    "cpu": Size(
        {},
        {"masters": Stage("masters", 160, {}), "taught": Stage("taught", 400, _TAUGHT)},
        sims=16,
        games=200,
    ),
    "full": Size(
        {
            "network": {"blocks": 10, "channels": 128},
            "learner": {"batch": 2048, "learning_rate": 2e-3, "weight_decay": 0.1},
        },
        {"masters": Stage("masters", 200, {}), "taught": Stage("taught", 1000, _TAUGHT)},
        sims=256,
        games=2000,
    ),
}


def train(data: Data) -> RunFolder:
    """Trains as far as is still needed, and returns the last stage that was kept."""
    chosen, study = SIZES[data.size], PAPER.study("player", data.size, data.out)
    env, kept = envs_jax.make("xiangqi"), None

    def gate(*runs: RunFolder) -> Results:
        new, old = (plyzero.load_agent(run, env, sims=chosen.sims) for run in runs)
        return studies.play(env, new, old, chosen.games, env.opening_moves) | {"sims": chosen.sims}

    study.check_runs()
    for name, stage in chosen.stages.items():
        config, dataset = PAPER.pinned(chosen.options, stage.options), getattr(data, stage.dataset)
        run = study.train(name, env, config, stage.steps, seed=0, init_from=kept, dataset=dataset)
        curves = "loss_policy", "validation_accuracy"
        study.measure(f"training, {name}", studies.history, run, *curves)
        if kept is None or study.measure(f"gate, {name}", gate, run, kept)["score_low"] > 0.5:
            kept = run
    assert kept is not None
    return kept


def main(
    size: studies.SizeName,
    /,
    records: Records = None,
    out: studies.Out = None,
    ship: studies.Ship = False,
) -> None:
    """Writes `player.json`."""
    studies.check_shipping(size, ship)
    data, env = Data(size, records, out), envs_jax.make("xiangqi")
    run = train(data)

    def accuracy() -> Results:
        masters, agent = datasets.load(data.masters), plyzero.load_agent(run, env, sims=0)
        engine_games = [game for game in datasets.load(data.taught).train if game.weights]
        held_out = HeldOut(masters, [*masters.train, *engine_games])
        found = held_out.accuracy(lambda states: agent.act(env, states, jax.random.key(0)))
        return found | {"stage": run.path.name, "games": len(masters.test)}

    PAPER.study("player", size, out).measure("accuracy", accuracy)
    if ship:
        studies.ship(run, env, rule=RULE)


if __name__ == "__main__":
    studies.command(main)
