"""Self-play's evaluations a second, as a share of what the network makes alone.

`python -m experiments.self_play.throughput tactics-6x6`, on a quiet machine.
"""

import time
from pathlib import Path

import jax
import numpy as np
import tyro

import envs_jax
import plyzero
from experiments.recording import record
from plyzero import runtime
from plyzero.networks.interface import encode, predict
from plyzero.search.slots import legal_slots, slot_count
from plyzero.training.config import configure
from plyzero.training.trainer import Trainer

RESULTS = Path(__file__).with_name("throughput.json")


def main(game: str, /, rounds: int = 15, seed: int = 0, out: Path = RESULTS) -> None:
    """Times the two in turn, with 4 blocks of 32 channels and the preset's games and simulations.

    Self-play is credited only with evaluations of unfinished positions that hold a choice.
    """
    env = envs_jax.make(game)
    config = configure(plyzero.preset(env.family), {"network": {"blocks": 4, "channels": 32}})
    trainer = Trainer(env, config)
    state = trainer.init(seed)
    for _ in range(5):  # Compiles, and lets the games drift apart as they do in a run.
        state, _ = trainer.self_play(trainer.placed_env, state)
    inputs = jax.jit(lambda s: encode(env, s, legal_slots(env, s, slot_count(env)).actions))(
        state.games
    )
    network = jax.jit(lambda *arguments: predict(trainer.network, *arguments)[:2])
    jax.block_until_ready(network(state.weights.averaged, *inputs))

    calls = config.selfplay.chunk * (config.search.sims + 1)
    alone, playing, useful = np.zeros((3, rounds))
    for n in range(rounds):
        began = time.perf_counter()
        jax.block_until_ready([network(state.weights.averaged, *inputs) for _ in range(calls)])
        middle = time.perf_counter()
        state, sums = jax.block_until_ready(trainer.self_play(trainer.placed_env, state))
        playing[n] = int(sums["evaluations"]) / (time.perf_counter() - middle)
        alone[n] = calls * config.selfplay.games / (middle - began)
        useful[n] = int(sums["evaluations"]) / (calls * config.selfplay.games)

    ratios = playing / alone
    half = 1.96 * ratios.std(ddof=1) / rounds**0.5
    figures = {
        "games": config.selfplay.games,
        "sims": config.search.sims,
        "rounds": rounds,
        "seed": seed,
        "network_alone_per_second": round(alone.mean()),
        "self_play_per_second": round(playing.mean()),
        "useful_share": round(useful.mean(), 3),
        "ratio": round(ratios.mean(), 3),
        "ratio_low": round(ratios.mean() - half, 3),
        "ratio_high": round(ratios.mean() + half, 3),
    }
    record(out, game, figures)


if __name__ == "__main__":
    runtime.prepare()
    tyro.cli(main)
