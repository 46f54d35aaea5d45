"""Tunes `uct` for a game, and checks it: `python -m experiments.baselines.uct check xiangqi`."""

from pathlib import Path

import tyro

import envs_jax
import plyzero
from experiments.editions import as_published
from experiments.recording import record
from plyzero import runtime

RESULTS = Path(__file__).with_name("results.json")


def tune(
    game: str, reference: str, /, candidates: list[str], games: int = 128, seed: int = 0
) -> None:
    """Plays settings against a reference on validation starts.

    Give each the simulations that make it about as slow as the reference.
    """
    env = envs_jax.make(game, **as_published(game)).with_split("validation")
    for candidate in candidates:
        result = plyzero.match(env, candidate, reference, games=games, seed=seed)
        record(
            RESULTS, f"{game} tune {candidate} v {reference}", {"seed": seed, **result.to_dict()}
        )


def check(game: str, /, games: int = 64, seed: int = 1) -> None:
    """Plays the game's frozen settings against `greedy` on held-out starts."""
    result = plyzero.match(
        game, "uct:sims=1000", "greedy", env=as_published(game), games=games, seed=seed
    )
    record(RESULTS, f"{game} check uct:sims=1000 v greedy", {"seed": seed, **result.to_dict()})


if __name__ == "__main__":
    runtime.prepare()
    tyro.extras.subcommand_cli_from_dict({"tune": tune, "check": check})
