"""How fair the generated maps are: `python -m experiments.tactics_maps.balance tactics-6x6`."""

from pathlib import Path

import jax
import numpy as np

import envs_jax
import plyzero
from experiments.recording import record
from experiments.study import command
from plyzero.arena import PlayedGame
from plyzero.arena.games import play_games
from plyzero.arena.openings import Openings

RESULTS = Path(__file__).with_name("results.json")


def main(
    game: str,
    /,
    agent: str = "uct:sims=400",
    games: int = 400,
    split: str = "test",
    seed: int = 1,
    out: Path = RESULTS,
) -> None:
    """Plays one agent on both sides, once on each map, and records Red's result."""
    env = envs_jax.make(game, split=split)
    player = plyzero.make_agent(agent, env)
    start_key, play_key = jax.random.split(jax.random.key(seed))
    starts = Openings(env).draw(games, start_key)
    finished: list[PlayedGame] = []
    as_red = np.zeros(games, int)
    play_games(env, [player, player], starts, np.arange(games), as_red, play_key, finished.append)
    results = plyzero.MatchResult.of(finished).to_dict()
    del results["by_seat"]
    record(out, game, {"agent": agent, "split": split, "seed": seed, **results})


if __name__ == "__main__":
    command(main)
