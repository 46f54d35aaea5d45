"""Compiles self-play, the learner and a match for an H100, with no GPU: `make gpu-check`."""

import dataclasses
import functools
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args

import jax
import tyro
from jax import Array
from jax.stages import Lowered

import envs_jax
import plyzero
from envs_jax import Env
from experiments.accelerator import h100, kernels
from experiments.recording import record
from plyzero.networks.interface import initialize
from plyzero.search import SearchConfig
from plyzero.search.core import search
from plyzero.search.evaluators import network_evaluator
from plyzero.sweeps.work import operations, passes_per_step
from plyzero.training.sizing import memory_estimate
from plyzero.training.trainer import Trainer

Preset = Literal["tactics", "xiangqi", "yuxi", "default"]
ProgramName = Literal["self-play", "learner", "match"]
#: The game that each preset is compiled for.
GAMES = {
    "tactics": "tactics-6x6",
    "xiangqi": "xiangqi",
    "yuxi": "yuxi-4x4",
    "default": "pgx:connect_four",
}
_MATCH_GAMES, _MATCH_SIMS = 128, 32


def main(
    presets: tuple[Preset, ...] = get_args(Preset),
    programs: tuple[ProgramName, ...] = get_args(ProgramName),
    out: Path | None = None,
) -> None:
    """Fails if a program does not compile, or needs more memory than the presets allow for.

    Args:
      presets: The accelerator presets to compile.
      programs: What to compile for each.
      out: A JSON file to keep the figures in.
    """
    failures = []
    with h100.as_target() as device:
        for name in presets:
            env = envs_jax.make(GAMES[name])
            config = plyzero.preset(env.family, "gpu")
            figures: dict[str, Any] = {
                "step_tflop": round(_step_operations(env, config) / 1e12),
                "steps_to_first_score": config.evaluation.every,
                "allowed_mib": round(memory_estimate(env)(config) / 2**20),
            }
            print(
                f"{name}, on {GAMES[name]}: {figures['step_tflop']} TFLOP a step, "
                f"{figures['allowed_mib']:,} MiB allowed for",
                flush=True,
            )
            for program, lower in _programs(Trainer(env, config, devices=[device])):
                if program not in programs:
                    continue
                try:
                    figures[program] = found = _figures(h100.compiled(lower()))
                except Exception:
                    traceback.print_exc()
                    failures.append(f"{name}'s {program} does not compile")
                    continue
                print(f"  {program:10}{_summary(found)}", flush=True)
                if program != "match" and found["peak_mib"] > figures["allowed_mib"]:
                    failures.append(f"{name}'s {program} needs more than sizing.py estimates")
            if out is not None:
                record(out, name, figures)
    if failures:
        sys.exit("; ".join(failures))


def _step_operations(env: Env, config: plyzero.TrainConfig) -> float:
    return operations(env, plyzero.ResNet.for_game(env, config.network)) * passes_per_step(config)


def _programs(trainer: Trainer) -> Iterator[tuple[ProgramName, Callable[[], Lowered]]]:
    arguments = trainer.placed_env, trainer.place(trainer.template)
    yield "self-play", lambda: trainer.self_play.lower(*arguments)
    yield "learner", lambda: trainer.learn.lower(*arguments)
    yield "match", lambda: _match(trainer)


def _match(trainer: Trainer) -> Lowered:
    """A turn of each side: the preset's policy, as a run's evaluation plays it, and the search of
    an agent that a CPU trained, as `pretrained` plays."""
    env, key = trainer.env, jax.random.key(0)
    small = plyzero.ResNet.for_game(env, plyzero.preset(env.family, "cpu").network)
    playing = SearchConfig(sims=_MATCH_SIMS)
    sides = (trainer.network, dataclasses.replace(playing, sims=0)), (small, playing)

    def turns(env: Env, weights: list[Any], states: Any, keys: Array) -> list[Any]:
        chosen = [
            search(env, network_evaluator(env, network, variables), states, keys, config).action
            for (network, config), variables in zip(sides, weights, strict=True)
        ]
        actions = jax.numpy.where(states.current_player == 0, chosen[0], chosen[1])
        after = jax.vmap(env.step)(states, actions, keys)
        return [after, *(jax.vmap(f)(after) for f in (env.legal_action_mask, env.heuristic))]

    weights = [jax.eval_shape(functools.partial(initialize, n, env), key) for n, _ in sides]
    keys = jax.eval_shape(lambda: jax.random.split(key, _MATCH_GAMES))
    shapes = env, weights, jax.eval_shape(jax.vmap(env.init), keys), keys
    place = functools.partial(h100.shape_on, jax.NamedSharding(trainer.mesh, jax.P()))
    return jax.jit(turns).lower(*jax.tree.map(place, shapes))


def _figures(compiled: Any) -> dict[str, Any]:
    program, memory = kernels.Program(compiled.as_text()), compiled.memory_analysis()
    held = memory.argument_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes
    simulation = program.simulation()
    work = simulation or program.whole()
    return {
        "unit": "a simulation" if simulation else "a call",
        "kernels": work.kernels,
        "waits": dict(sorted(work.waits.items())),
        "peak_mib": round((held + memory.temp_size_in_bytes) / 2**20),
    }


def _summary(figures: dict[str, Any]) -> str:
    places = ", ".join(f"{place} × {count}" for place, count in figures["waits"].items())
    return (
        f"{figures['peak_mib']:,} MiB at the peak; {figures['unit']} has {figures['kernels']} "
        f"kernels, and waits for the host {f'at {places}' if places else 'nowhere'}"
    )


if __name__ == "__main__":
    tyro.cli(main)
