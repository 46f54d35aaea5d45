"""The process that trains and judges one trial, or that checks a sweep before it starts.

The sweep itself never starts JAX, which would take a device from its workers.
"""

import dataclasses
import json
import os
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import Any

import filelock
import jax

import envs_jax
from envs_jax import InputError
from plyzero import runtime
from plyzero.agents import AgentError, load_agent, make_agent
from plyzero.arena.matches import match
from plyzero.arena.openings import Split
from plyzero.arena.rules import check_own_game
from plyzero.store.agents import read_agent
from plyzero.store.runs import RunFolder
from plyzero.sweeps.trials import Outcome, Score, TrialFolder, read_json
from plyzero.sweeps.work import work_per_step
from plyzero.training import DivergenceError, TrainConfig, loop
from plyzero.training.config import configure
from plyzero.training.launch import Recipe


class _Pruned(Exception):
    """The sweep has seen enough."""


def survey(order: dict[str, Any]) -> dict[str, Any]:
    """Makes the game and the opponent. Returns the base's options, and what is here to run on."""
    recipe = _recipe(order)
    check_own_game(recipe.env)
    make_agent(order["judge"]["opponent"], recipe.env).close()
    recipe.variables  # noqa: B018
    config = recipe.trainer.config
    return {
        "base": dataclasses.asdict(config),
        "step_work": work_per_step(recipe.env, config, config, order["dataset"] is not None),
        "platform": jax.default_backend(),
        "devices": jax.local_device_count(),
        **runtime.describe(),
    }


def carry_out(trial: TrialFolder) -> None:
    """Does what is left of a trial, and records how it ended. A signal leaves it unfinished."""
    outcome = trial.outcome()
    if outcome.state != "running":
        return
    try:
        _train(trial, read_json(trial.order_file), outcome)
        outcome.state = "complete"
    except _Pruned:
        outcome.state = "pruned"
    except Exception as error:
        traceback.print_exc()
        outcome.state, outcome.cause = "failed", _cause(error).replace(f"{trial.path}{os.sep}", "")
    trial.record(outcome)


def _train(trial: TrialFolder, order: dict[str, Any], outcome: Outcome) -> None:
    recipe, judge = _recipe(order), order["judge"]
    base = configure(TrainConfig(), order["base"])
    cost = work_per_step(recipe.env, recipe.config, base, order["dataset"] is not None)
    steps, checks = round(order["work"] / cost), judge["checks"]
    if steps < checks:
        raise InputError(f"a step costs {cost:,.0f} of work, so {checks} checks do not fit")
    opponent = make_agent(judge["opponent"], recipe.env)

    def score(run: RunFolder, split: Split, games: int, seed: int) -> Score:
        agent = load_agent(run, recipe.env, sims=judge["sims"])
        result = match(recipe.env, agent, opponent, games=games, seed=seed, split=split)
        progress = read_agent(run).header["progress"]
        found = Score(
            work=round(progress["step"] * cost),
            step=progress["step"],
            seconds=round(progress["seconds"], 1),
            score=result.score,
            low=result.score_low,
            high=result.score_high,
        )
        if order["by_return"]:
            found["reward"] = result.reward
            found["reward_low"], found["reward_high"] = result.reward_low, result.reward_high
        return found

    def heed(*_: object) -> None:
        if trial.prune_file.exists():
            raise _Pruned

    for seed in order["seeds"]:
        heed()
        run = RunFolder(trial.run(seed))
        if not run.path.exists():
            recipe.create(run.path, seed)
        with run.locked():
            for check in range(len(outcome.checks.get(str(seed), [])), checks):
                if (left := round(steps * (check + 1) / checks) - run.checkpoint_step()) > 0:
                    loop.run(recipe.trainer, run, loop.Budget(left), lambda *_: iter(()), heed)
                found = score(run, "validation", judge["games"], seed)
                outcome.checks.setdefault(str(seed), []).append(found)
                trial.record(outcome)
        if order["test_games"] and str(seed) not in outcome.tests:
            outcome.tests[str(seed)] = score(run, "test", order["test_games"], seed)
            trial.record(outcome)


def _recipe(order: dict[str, Any]) -> Recipe:
    sys.path += [folder for folder in order["python_path"] if folder not in sys.path]
    changes = [order["base"], order["changes"]]
    sources = order["init_from"], order["dataset"]
    machine = {"platform": order["platform"], "devices": 1}
    return Recipe(order["game"], order["env"], changes, *sources, **machine)


def _cause(error: Exception) -> str:
    line = str(error).strip().partition("\n")[0]
    if runtime.is_out_of_memory(error):
        return f"out of memory: {line}"
    if isinstance(error, DivergenceError):
        return f"diverged: {line}"
    known = isinstance(error, InputError | AgentError | envs_jax.ContractError)
    return line if known else f"{type(error).__name__}: {line}"


def _stop_with_parent() -> None:
    """Standard input closes when the sweep dies, however it dies."""
    os.read(0, 1)
    signal.raise_signal(signal.SIGTERM)


def _prepare() -> None:
    # A run repeats only on the same number of devices, so a trial has one on any machine.
    jax.config.update("jax_num_cpu_devices", 1)
    runtime.prepare()


def _work_on(path: str) -> int:
    """Returns the exit status."""
    trial = TrialFolder(Path(path))
    # The worker of a sweep that was killed may still be saving.
    with filelock.FileLock(trial.path / ".lock"):
        try:
            carry_out(trial)
        except loop.Interrupted as stop:
            return 128 + stop.signal_number
    return 0


def as_slurm_job(path: str) -> int:
    """Runs a trial inside submitit, whose handlers would ignore a cancellation or not save."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # Slurm's warning of a time limit or of pre-emption.
    signal.signal(signal.SIGUSR2, lambda *_: signal.raise_signal(signal.SIGTERM))
    _prepare()
    return _work_on(path)


def answer(order: dict[str, Any]) -> dict[str, Any]:
    """The survey, or the cause of its failure."""
    try:
        return survey(order)
    except Exception as error:
        return {"error": _cause(error)}


def main(task: str, path: str) -> int:
    """`survey FILE` replaces an order with its answer, and `local DIR` runs a trial."""
    _prepare()
    if task == "survey":
        Path(path).write_text(json.dumps(answer(read_json(Path(path)))), encoding="utf-8")
        return 0
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    return _work_on(path)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
