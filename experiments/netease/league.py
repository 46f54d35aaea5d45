"""A model for each deck against one for all, and privileged against fair search in training.

`python -m experiments.netease.league cpu --out runs/again`
"""

import itertools
from typing import Any, NamedTuple

import plyzero
from envs_jax.yuxi import Yuxi
from experiments import study as studies
from experiments.netease import CARDS, PAPER, small
from experiments.netease.league_network import League, LeagueYuxi, each
from experiments.recording import Results
from plyzero.training.learner import default_optimizer

MODELS = ("league", "shared")
SEARCHES = ("privileged", "fair")


class Size(NamedTuple):
    """What differs from the other small runs."""

    decks: int
    steps: int
    sims: int  # in matches, where every agent is fair
    games: int


SIZES = {
    "smoke": Size(decks=2, steps=1, sims=2, games=4),
    "cpu": Size(decks=4, steps=120, sims=8, games=1000),
    "full": Size(decks=54, steps=4000, sims=32, games=20_000),
}


def set_up(
    size: studies.SizeName, models: str, search: str
) -> tuple[Yuxi, plyzero.TrainConfig, dict[str, Any]]:
    """The game and the options of one method, and the parts that it brings to training."""
    privileged = {"search.privileged": search == "privileged"}
    config = PAPER.pinned(small.SIZES[size].options, privileged)
    env = (LeagueYuxi if models == "league" else Yuxi)(small.BOARD, CARDS)
    env = env.with_decks(env.decks[:: len(env.decks) // SIZES[size].decks][: SIZES[size].decks])
    if not isinstance(env, LeagueYuxi):
        return env, config, {}
    network = League.for_game(env, config.network)
    return env, config, {"network": network, "optimizer": each(default_optimizer(config.learner))}


def main(size: studies.SizeName, /, out: studies.Out = None) -> None:
    """Writes `league.json`. All four methods get the same steps, and so the same evaluations."""
    chosen, study = SIZES[size], PAPER.study("league", size, out)

    def measure(models: str, search: str, seed: int) -> Results:
        env, config, parts = set_up(size, models, search)
        name = f"{models}-{search}-{seed}"
        run = study.train(name, env, config, chosen.steps, seed=seed, **parts)
        agent = plyzero.load_agent(run, env, network=parts.get("network"), sims=chosen.sims)
        return studies.play(env, agent, "greedy", chosen.games) | {
            "decks": [deck.name for deck in env.decks],
            "sims": chosen.sims,
            "training": studies.history(run) | {"evaluations": run.metrics()[-1]["evaluations"]},
        }

    for job in itertools.product(MODELS, SEARCHES, small.SIZES[size].seeds):
        study.measure("{}, {}, seed {}".format(*job), measure, *job)


if __name__ == "__main__":
    studies.command(main)
