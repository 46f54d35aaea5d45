"""What to expect of a run, found out before it starts."""

import dataclasses
import time

import jax

from plyzero.networks.interface import Variables
from plyzero.training.trainer import Trainer


@dataclasses.dataclass(frozen=True)
class Forecast:
    """Sizes and speeds, measured on a step that was thrown away."""

    devices: str
    parameters: int
    games: int
    batch: int
    state_bytes: int  # over all devices: the replay, games and weights, as in a checkpoint
    working_bytes: int  # on each device, besides its share of the state
    compile_seconds: float
    step_seconds: float
    positions_per_second: float
    evaluations_per_second: float  # in self-play
    learner_share: float

    def __str__(self) -> str:
        return (
            f"Devices:  {self.devices}\n"
            f"Network:  {self.parameters:,} parameters; {self.games:,} games at once, "
            f"batches of {self.batch:,}\n"
            f"Memory:   {self.state_bytes / 2**20:,.0f} MiB of state (the size of a checkpoint), "
            f"and {self.working_bytes / 2**20:,.0f} MiB a device to work in, besides JAX itself\n"
            f"Compile:  {self.compile_seconds:.0f} s\n"
            f"Speed:    {self.step_seconds:.2f} s a step, {self.learner_share:.0%} of it learning; "
            f"{self.positions_per_second:,.0f} positions/s; "
            f"{self.evaluations_per_second:,.0f} evaluations/s in self-play"
        )


def forecast(trainer: Trainer, seed: int, variables: Variables | None) -> Forecast:
    """Compiles the trainer and times its second step."""
    began = time.perf_counter()
    state = trainer.init(seed, variables)
    programs = [program.result() for program in trainer.programs]
    compiled = time.perf_counter()
    for _ in range(2):
        state, metrics = trainer.step(state)
    seconds = metrics["selfplay_seconds"] + metrics["learner_seconds"]
    return Forecast(
        devices=f"{trainer.mesh.size} x {trainer.mesh.devices.flat[0].device_kind}",
        parameters=sum(x.size for x in jax.tree.leaves(state.weights.variables["params"])),
        games=len(state.games.terminated),
        batch=trainer.config.learner.batch,
        state_bytes=sum(x.nbytes for x in jax.tree.leaves(state)),
        working_bytes=max(_working_bytes(program) for program in programs),
        compile_seconds=compiled - began,
        step_seconds=seconds,
        positions_per_second=metrics["positions"] / seconds,
        evaluations_per_second=metrics["evaluations"] / metrics["selfplay_seconds"],
        learner_share=metrics["learner_seconds"] / seconds,
    )


def _working_bytes(program: jax.stages.Compiled) -> int:
    analysis = program.memory_analysis()
    return int(analysis.temp_size_in_bytes) if analysis else 0
