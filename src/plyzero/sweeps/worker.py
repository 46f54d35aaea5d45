"""The process that trains and judges one trial, or that checks a sweep before it starts.

The sweep itself never starts JAX, which would take a device from its workers.
"""

import os
import re
import signal
import sys
import threading
import traceback
from concurrent import futures
from pathlib import Path
from typing import cast

import filelock
import jax
import msgspec
import numpy as np

import envs_jax
from envs_jax import InputError
from plyzero import runtime
from plyzero.agents import AgentError, load_agent, make_agent
from plyzero.arena.matches import match
from plyzero.arena.openings import Split
from plyzero.runtime import traces
from plyzero.store.agents import read_agent
from plyzero.store.atomic import write_json
from plyzero.store.runs import RunFolder
from plyzero.sweeps.folder import StoredArm
from plyzero.sweeps.plan import TrialSpec
from plyzero.sweeps.preflight import Preflight, preflight, recipe_of
from plyzero.sweeps.trials import Outcome, Score, TrialFolder, read_json
from plyzero.sweeps.work import steps_in, work_per_step
from plyzero.training import DivergenceError, loop


class _Pruned(Exception):
    """The sweep has asked this trial to stop, as it is below the median."""


def run_trial(trial: TrialFolder) -> None:
    """Does what is left of a trial, and records how it ended. A signal leaves it unfinished."""
    outcome = trial.outcome()
    if outcome.state != "running":
        return
    try:
        _train(trial, read_json(trial.spec_file, TrialSpec), outcome)
        outcome.state = "complete"
    except _Pruned:
        outcome.state = "pruned"
    except Exception as error:
        traceback.print_exc()
        outcome.state, outcome.cause = (
            "failed",
            _cause(error).replace(f"{trial.run('').parent}{os.sep}", ""),
        )
    trial.record(outcome)


def _train(trial: TrialFolder, spec: TrialSpec, outcome: Outcome) -> None:
    recipe, options, judge = recipe_of(spec), spec.plan.options, spec.plan.options.judge
    trainer, opponent = recipe.trainer, make_agent(str(judge.opponent), recipe.env)
    cost = spec.step_work or work_per_step(trainer, spec.unit, spec.traced)
    steps = 0 if options.minutes else steps_in(options, cost)

    def budget(run: RunFolder, share: float) -> loop.Budget | None:
        """What is left until that share of the whole is spent, as far as a crash would keep it."""
        _, header = run.read_checkpoint(run.checkpoint_file, lambda name, array: np.empty(0))
        progress = header["progress"]
        if options.minutes:
            # It stops at the nearest step. Rounding up would favour whatever has long steps.
            spent = progress["training_seconds"] * (1 + 0.5 / max(progress["step"], 1))
            seconds = 60 * options.minutes * share - spent
            return loop.Budget(training_seconds=seconds) if seconds > 0 else None
        left = round(steps * share) - progress["step"]
        return loop.Budget(left) if left > 0 else None

    def score(run: RunFolder, split: Split, games: int, seed: int) -> Score:
        agent = load_agent(run, recipe.env, network=trainer.network, sims=judge.sims)
        result = match(recipe.env, agent, opponent, games=games, seed=seed, split=split)
        progress = read_agent(run).header["progress"]
        spent = {"work": cost and round(progress["step"] * cost), "step": progress["step"]}
        spent |= {
            k: round(progress[k], 3) for k in ("seconds", "training_seconds") if k in progress
        }
        found = {k: v for k, v in result.to_log().items() if spec.by_return or "reward" not in k}
        return cast(Score, spent | found)

    def stop_if_pruned(*_: object) -> None:
        if trial.prune_file.exists():
            raise _Pruned

    for seed in spec.seeds:
        stop_if_pruned()
        run = RunFolder(trial.run(seed))
        if not run.path.exists():
            outcome.checks.pop(str(seed), None)  # They were of a run that has been deleted.
            recipe.create(run.path, seed)
        with run.locked():
            for check in range(len(outcome.checks.get(str(seed), [])), judge.checks):
                if left := budget(run, (check + 1) / judge.checks):
                    # Or compiling the learner would slow the first step's self-play.
                    futures.wait(trainer.programs)
                    if (hardware := _hardware()) not in outcome.hardware:
                        outcome.hardware.append(hardware)
                        trial.record(outcome)
                    loop.run(trainer, run, left, lambda *_: iter(()), stop_if_pruned)
                found = score(run, "validation", judge.games, seed)
                outcome.checks.setdefault(str(seed), []).append(found)
                trial.record(outcome)
        if spec.test_games and str(seed) not in outcome.tests:
            outcome.tests[str(seed)] = score(run, "test", spec.test_games, seed)
            trial.record(outcome)


def _hardware() -> str:
    if jax.default_backend() != "cpu":
        return runtime.device_summary()
    processor = re.sub(r"\((R|TM)\)| (CPU )?@.*", "", runtime.describe()["hardware"]["processor"])
    return f"{runtime.cores()} core{'s' * (runtime.cores() > 1)} ({' '.join(processor.split())})"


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
    traces.keep_in(runtime.cache_folder() / "traces")  # The seeds of an arm trace it only once.


def _work_on(path: str) -> int:
    """Returns the exit status."""
    trial = TrialFolder(Path(path))
    # The worker of a sweep that was killed may still be saving.
    with filelock.FileLock(trial.path / ".lock"):
        try:
            run_trial(trial)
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


def answer_preflight(path: Path) -> None:
    """Replaces the arguments in a file with the result, or with the cause of the failure."""
    try:
        arguments = read_json(path, tuple[TrialSpec, bool, list[StoredArm]])
        answer: Preflight | str = preflight(*arguments)
    except Exception as error:
        answer = _cause(error)
    write_json(path, msgspec.to_builtins(answer))


def main(task: str, path: str) -> int:
    """The command line is `preflight FILE`, or `local DIR` for a trial."""
    _prepare()
    if task == "preflight":
        answer_preflight(Path(path))
        return 0
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    return _work_on(path)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
