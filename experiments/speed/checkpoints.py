"""Measures what checkpoints cost a run whose replay holds 2 GB. Use a quiet machine.

    python -m experiments.speed.checkpoints

Each round times some steps alone, and then as many beside the writing of a checkpoint. The time
that those lose, over the period that the run chooses, is the cost.
"""

import resource
import tempfile
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

import envs_jax
import plyzero
from experiments import study
from experiments.recording import record
from plyzero.arena import statistics
from plyzero.store.runs import RunFolder
from plyzero.training.checkpoints import Checkpointer
from plyzero.training.config import configure
from plyzero.training.trainer import Trainer, TrainState

RESULTS = Path(__file__).with_name("checkpoints.json")
SEED = 0


def full_run(game: str, replay_bytes: float) -> tuple[Trainer, TrainState]:
    """A run of the preset, whose replay is filled with copies of its first step."""
    env = envs_jax.make(game)
    config = plyzero.preset(env.family, algorithm="alphazero")
    replay = Trainer(env, config).template.replay
    each = sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(replay)) / replay.finished.size
    trainer = Trainer(env, configure(config, {"learner.replay": round(replay_bytes / each)}))
    state, chunk = trainer.step(trainer.init(SEED))[0], config.selfplay.chunk

    def repeated(x: jax.Array) -> jax.Array:
        rows = jnp.arange(len(x)) % chunk
        return jax.jit(lambda x: x[rows], out_shardings=x.sharding, donate_argnums=0)(x)

    written = state.written * 0 + trainer.config.replay_rows
    return trainer, state._replace(replay=jax.tree.map(repeated, state.replay), written=written)


def main(game: str = "tactics-6x6", gigabytes: float = 2, rounds: int = 4, steps: int = 8) -> None:
    """Prints and records the cost.

    Args:
      game: What to train on.
      gigabytes: The size of the replay.
      rounds: The checkpoints to write.
      steps: The steps to time, with and without one. They should outlast the writing.
    """
    trainer, state = full_run(game, gigabytes * 1e9)
    size = sum(x.nbytes for x in jax.tree.leaves(state))
    before, lost, pauses, periods = _resident(), [], [], []

    def train() -> None:
        nonlocal state
        for _ in range(steps):
            state, _ = trainer.step(state)

    with tempfile.TemporaryDirectory() as folder, Checkpointer(RunFolder(folder)) as checkpointer:
        for _ in range(rounds):
            began = time.perf_counter()
            train()
            middle = time.perf_counter()
            checkpointer.begin(state, {"step": 0})
            pauses.append(time.perf_counter() - middle)
            most = _resident()
            train()
            checkpointer.finish()
            lost.append(time.perf_counter() - middle - (middle - began))
            periods.append(checkpointer.period(state, trainer.config.checkpoint_seconds))
    measured = {
        "checkpoint_bytes": size,
        "cost": np.round(statistics.mean(np.divide(lost, periods)), 4).tolist(),
        "lost_seconds": np.round(statistics.mean(lost), 2).tolist(),
        "pause_seconds": np.round(statistics.mean(pauses), 2).tolist(),
        "period_seconds": round(float(np.mean(periods))),
        "extra_copies": round((most - before) / size, 2),
    }
    record(RESULTS, game, measured | {"rounds": rounds, "steps": steps, "seed": SEED})


def _resident() -> int:
    """The bytes of memory that this process holds."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


if __name__ == "__main__":
    study.command(main)
