"""Trains our player: on master games, then on the engine's lessons too, and then by self-play.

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
    """A run that starts from the last one that was kept. It is kept if it beats that one."""

    after: str | None
    dataset: str | None  # a property of `Data`. Without one, it learns by self-play.
    options: dict[str, Any]
    gate: dict[str, Any]  # how both search in that match


_SELF_PLAY = {
    "search": {
        "rule": "gumbel",
        "sims": 12,
        "considered": 6,
        "value_scale": 1,
        "rescale_values": False,
    },
    "selfplay": {"games": 128, "chunk": 16, "td_lambda": 0.85},
    "learner": {
        "reuse": 2,
        "replay": 120_000,
        "window": 0.5,
        "learning_rate": 2e-3,
        "decay_updates": 4000,
        "weight_decay": 1e-2,
        "value_weight": 8,
    },
}
# The engine's values vary far less than results do, so they need more weight.
_TAUGHT = {"learner": {"value_weight": 20, "learning_rate": 3e-3, "decay_updates": 4000}}
_SETTLING = {"learner.learning_rate": 1.4e-3, "learner.averaging": 0.998}
_IN_PLAY = {"sims": 32, "rule": RULE}
STAGES = {
    "masters": Stage(None, "masters", {}, {}),
    "taught": Stage("masters", "taught", _TAUGHT, {"sims": 16}),
    "self-play": Stage("taught", None, _SELF_PLAY, _IN_PLAY),
    "more self-play": Stage("self-play", None, _SELF_PLAY | _SETTLING, _IN_PLAY),
}


class Size(NamedTuple):
    """Every option of one size. Its `options` and its `gate` overrule a stage's."""

    options: dict[str, Any]
    steps: tuple[int, ...]  # of each stage
    gate: dict[str, Any]
    games: int


SIZES = {
    "smoke": Size(
        {
            "network": {"blocks": 1, "channels": 4},
            "search.sims": 2,
            "selfplay.games": 8,
            "learner.batch": 32,
            "dataset.updates": 4,
        },
        steps=(2, 2, 2, 2),
        gate={"sims": 0},
        games=4,
    ),
    "cpu": Size({}, steps=(160, 400, 450, 600), gate={}, games=200),
    "full": Size(
        {
            "network": {"blocks": 10, "channels": 128},
            "search": {"sims": 32, "considered": 16},
            "selfplay.games": 2048,
            "learner": {
                "batch": 2048,
                "replay": 1_000_000,
                "learning_rate": 2e-3,
                "weight_decay": 0.1,
            },
        },
        steps=(200, 1000, 4000, 4000),
        gate={"sims": 256},
        games=2000,
    ),
}


def train(data: Data, name: str = "more self-play") -> RunFolder:
    """Trains a stage and those before it, as far as is still needed. Returns the last one kept."""
    chosen, study = SIZES[data.size], PAPER.study("player", data.size, data.out)
    env, stage = envs_jax.make("xiangqi"), STAGES[name]

    def prepare() -> dict[str, Any]:
        return {
            "env": env,
            "config": PAPER.pinned(stage.options, chosen.options),
            "init_from": stage.after and train(data, stage.after),
            "dataset": stage.dataset and getattr(data, stage.dataset),
        }

    def gate(before: str) -> Results:
        search = stage.gate | chosen.gate
        new, old = (plyzero.load_agent(r, env, **search) for r in (run, train(data, before)))
        return studies.play(env, new, old, chosen.games, env.opening_moves) | search

    steps = chosen.steps[list(STAGES).index(name)]
    run = study.stage(name, steps, prepare, "loss_policy", "validation_accuracy")
    if stage.after and study.measure(f"gate, {name}", gate, stage.after)["score_low"] <= 0.5:
        return train(data, stage.after)
    return run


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
    kept = train(data)

    def accuracy() -> Results:
        run = train(data, "taught")  # Self-play does not aim at the masters' moves.
        masters, agent = datasets.load(data.masters), plyzero.load_agent(run, env, sims=0)
        engine_games = [game for game in datasets.load(data.taught).train if game.weights]
        held_out = HeldOut(masters, [*masters.train, *engine_games])
        found = held_out.accuracy(lambda states: agent.act(env, states, jax.random.key(0)))
        return found | {"stage": run.path.name, "games": len(masters.test)}

    PAPER.study("player", size, out).measure("accuracy", accuracy)
    if ship:
        studies.ship(kept, env, rule=RULE)


if __name__ == "__main__":
    studies.command(main)
