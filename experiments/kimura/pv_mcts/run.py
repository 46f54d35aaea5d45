"""Trains PV-MCTS, plays it against the older algorithms, and changes one thing at a time.

`python -m experiments.kimura.pv_mcts.run cpu`
"""

import dataclasses
import functools
import itertools
from typing import Any, NamedTuple

import plyzero
from experiments.kimura import PAPER
from experiments.kimura.pv_mcts.attack_bias import AttackBias
from experiments.kimura.pv_mcts.maps import MapSet
from experiments.recording import Results
from experiments.study import Out, SizeName, command, history, play

RULE = AttackBias(exploration=0.5, noise_fraction=0.25, noise_concentration=10, bias=0.1)


class Variant(NamedTuple):
    """A change to PV-MCTS."""

    options: dict[str, Any]
    rule: plyzero.Selection = RULE


VARIANTS = {
    "PV-MCTS": Variant({}),
    "no attack bias": Variant({}, dataclasses.replace(RULE, bias=0)),
    "2 blocks": Variant({"network.blocks": 2}),
    "half the simulations": Variant({"search.sims": 0.5}),
    "Gumbel": Variant({}, plyzero.Gumbel(considered=4, value_scale=1, rescale_values=False)),
}


class Size(NamedTuple):
    """Every option of one size. The variants get equal positions, not equal time."""

    options: dict[str, Any]
    steps: int
    seeds: tuple[int, ...]
    sims: int  # in matches
    opponents: tuple[str, ...]
    games: int
    variants: tuple[str, ...]
    variant_steps: int
    variant_opponent: str
    variant_sims: int
    variant_seeds: tuple[int, ...]

    def config(self, variant: str) -> plyzero.TrainConfig:
        """A variant's `search.sims` is a share of this size's."""
        changes = dict(VARIANTS[variant].options)
        changes["search.sims"] = changes.get("search.sims", 1) * self.options["search.sims"]
        return PAPER.pinned({"network.blocks": 8}, self.options, changes)


SIZES = {
    "smoke": Size(
        {"network.channels": 4, "search.sims": 4, "selfplay.games": 8, "learner.batch": 32},
        steps=2,
        seeds=(0,),
        sims=4,
        opponents=("monte-carlo:sims=10",),
        games=4,
        variants=("PV-MCTS",),
        variant_steps=1,
        variant_opponent="greedy",
        variant_sims=4,
        variant_seeds=(1,),
    ),
    "cpu": Size(
        {"network.channels": 16, "search.sims": 16, "selfplay.games": 64, "learner.batch": 128},
        steps=260,
        seeds=(0, 1, 2),
        sims=64,
        opponents=("uct:sims=1000", "monte-carlo:sims=1000"),
        games=200,
        variants=tuple(VARIANTS),
        variant_steps=16,
        variant_opponent="monte-carlo:sims=200",
        variant_sims=16,
        variant_seeds=(1, 2, 3),
    ),
    "full": Size(
        {
            "network.channels": 128,
            "search.sims": 64,
            "selfplay.games": 4096,
            "learner": {"batch": 2048, "replay": 1_000_000, "learning_rate": 1e-3},
        },
        steps=2000,
        seeds=(0, 1, 2),
        sims=64,
        opponents=("uct:sims=1000", "monte-carlo:sims=1000"),
        games=2000,
        variants=tuple(VARIANTS),
        variant_steps=200,
        variant_opponent="uct:sims=1000",
        variant_sims=64,
        variant_seeds=(1, 2, 3),
    ),
}


def main(size: SizeName, /, out: Out = None) -> None:
    """Writes `pv_mcts.json`."""
    chosen, study = SIZES[size], PAPER.study("pv_mcts", size, out)
    training = MapSet("training")

    def train(variant: str, seed: int, short: bool = False) -> plyzero.Run:
        rule, config = VARIANTS[variant].rule, chosen.config(variant)
        name, steps = (
            (f"short-{variant}", chosen.variant_steps) if short else (variant, chosen.steps)
        )
        return study.train(f"{name}-{seed}", training, config, steps, seed=seed, selection=rule)

    def learning(seed: int) -> Results:
        return history(train("PV-MCTS", seed), "loss_policy", "value_error")

    def match(variant: str, seed: int, maps: str, opponent: str, short: bool = False) -> Results:
        rule, run = VARIANTS[variant].rule, train(variant, seed, short)
        sims = chosen.variant_sims if short else chosen.sims
        agent = plyzero.load_agent(run, training, selection=rule, sims=sims)
        settings = {"opponent": opponent, "steps": run.metrics()[-1]["step"], "sims": sims}
        return play(MapSet(maps), agent, opponent, chosen.games) | settings

    for seed in chosen.seeds:
        study.measure(f"training, seed {seed}", learning, seed)
        for maps, opponent in itertools.product(("training", "unseen"), chosen.opponents):
            name = f"{maps} maps, {opponent}, seed {seed}"
            study.measure(name, match, "PV-MCTS", seed, maps, opponent)
    short_match = functools.partial(match, short=True)
    for variant, seed in itertools.product(chosen.variants, chosen.variant_seeds):
        terms = variant, seed, "training", chosen.variant_opponent
        study.measure(f"{variant}, seed {seed}", short_match, *terms)


if __name__ == "__main__":
    command(main)
