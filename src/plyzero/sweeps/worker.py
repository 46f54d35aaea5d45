"""The process that trains and judges one trial, or that checks a sweep before it starts.

The sweep itself never starts JAX, which would take a device from its workers.
"""

import dataclasses
import os
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import Any, cast

import filelock
import jax
import msgspec

import envs_jax
from envs_jax import InputError
from plyzero import algorithms, runtime
from plyzero.agents import AgentError, load_agent, make_agent
from plyzero.arena.matches import match
from plyzero.arena.openings import Split
from plyzero.arena.rules import check_own_game
from plyzero.networks import building
from plyzero.search import can_look_ahead
from plyzero.store.agents import read_agent
from plyzero.store.atomic import write_json
from plyzero.store.runs import RunFolder
from plyzero.sweeps.plan import Judge, Plan, TrialSpec
from plyzero.sweeps.space import checked_values, extremes, refuse_unused, with_typed_ends
from plyzero.sweeps.trials import Outcome, Score, TrialFolder, read_json
from plyzero.sweeps.work import passes_per_step, work_per_step
from plyzero.training import DivergenceError, loop
from plyzero.training import config as training_config
from plyzero.training.launch import Recipe
from plyzero.training.parts import Parts, name_in

_JUDGE_SIMS = 16


class _Pruned(Exception):
    """The sweep has asked this trial to stop, as it is below the median."""


@dataclasses.dataclass(frozen=True)
class Preflight:
    """What a process found when it had made the game, the trainer and the opponent."""

    #: With no default left open: it has the algorithm, the judge and all the options of the base,
    #: and its intervals have their options' types.
    plan: Plan
    platform: str
    devices: int
    machine: dict[str, Any]


def preflight(spec: TrialSpec, is_new: bool) -> Preflight:
    """Checks the options, the game and the opponent, and says what is here to run on."""
    plan, recipe = spec.plan, _recipe(spec)
    # An option that is swept may imply an algorithm, just as one of the base does.
    tried = [{name: value} for name, values in plan.space.items() for value in extremes(values)]
    kind = Recipe(
        recipe.env, {}, [plan.config, tried], None, recipe.dataset, recipe.parts
    ).algorithm
    recipe.parts = dataclasses.replace(recipe.parts, algorithm=kind)
    config = recipe.config
    swept = checked_values(plan.space, config, "[space]")
    if is_new:  # A study that has begun goes on as it is.
        refuse_unused(swept, config, "[space]")
        if not (config.algorithm.searches or config.offline):
            training_config.refuse_unused(recipe.preset, plan.config)
    check_own_game(recipe.env)
    recipe.trainer, recipe.variables  # noqa: B018  # Making them checks them.
    judge = _checked_judge(plan.options.judge, recipe)
    if plan.options.work < (least := passes_per_step(config) * judge.checks):
        raise InputError(f"work must be at least {least:,}, one step for each check")
    algorithm = name_in(algorithms.BUILT_IN, kind) or plan.options.algorithm
    if algorithm is None:  # The game's kit prefers one of its own.
        algorithm = f"{type(config.algorithm).__module__}:{type(config.algorithm).__name__}"
    plan = dataclasses.replace(
        plan, config=config.table(), space=with_typed_ends(plan.space, swept)
    )
    plan = plan.with_options(algorithm=algorithm, judge=judge)
    return Preflight(plan, jax.default_backend(), jax.local_device_count(), runtime.describe())


def _checked_judge(judge: Judge, recipe: Recipe) -> Judge:
    """Fills in the defaults that suit the game and the algorithm, and makes sure both can play."""
    env, config, sims = recipe.env, recipe.config, judge.sims
    opponent = judge.opponent or ("greedy" if can_look_ahead(env) else "random")
    make_agent(opponent, env).close()
    if sims is None:
        searches = config.algorithm.play_options(env, config).get("sims") != 0
        sims = _JUDGE_SIMS if searches and can_look_ahead(env) else 0
    elif sims and not can_look_ahead(env):
        raise InputError("judge.sims must be 0: looking ahead in this game could see its secrets")
    return dataclasses.replace(judge, opponent=opponent, sims=sims)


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
        outcome.state, outcome.cause = "failed", _cause(error).replace(f"{trial.path}{os.sep}", "")
    trial.record(outcome)


def _train(trial: TrialFolder, spec: TrialSpec, outcome: Outcome) -> None:
    recipe, options, judge = _recipe(spec), spec.plan.options, spec.plan.options.judge
    network = base = recipe.trainer.network
    if isinstance(recipe.network, type):
        sizes = training_config.configure(recipe.preset, spec.plan.config).network
        base = building.build(recipe.network, sizes, recipe.env, recipe.trainer.reward_scale)
    cost = work_per_step(recipe.env, recipe.config, network, base)
    steps, checks = round(options.work / cost), judge.checks
    if steps < checks:
        raise InputError(f"a step costs {cost:,.0f} of work, so {checks} checks do not fit")
    opponent = make_agent(str(judge.opponent), recipe.env)

    def score(run: RunFolder, split: Split, games: int, seed: int) -> Score:
        agent = load_agent(run, recipe.env, network=network, sims=judge.sims)
        result = match(recipe.env, agent, opponent, games=games, seed=seed, split=split)
        progress = read_agent(run).header["progress"]
        step, seconds = progress["step"], round(progress["seconds"], 1)
        found = {k: v for k, v in result.to_log().items() if spec.by_return or "reward" not in k}
        return cast(Score, {"work": round(step * cost), "step": step, "seconds": seconds} | found)

    def stop_if_pruned(*_: object) -> None:
        if trial.prune_file.exists():
            raise _Pruned

    for seed in spec.seeds:
        stop_if_pruned()
        run = RunFolder(trial.run(seed))
        if not run.path.exists():
            recipe.create(run.path, seed)
        with run.locked():
            for check in range(len(outcome.checks.get(str(seed), [])), checks):
                if (left := round(steps * (check + 1) / checks) - run.checkpoint_step()) > 0:
                    loop.run(
                        recipe.trainer, run, loop.Budget(left), lambda *_: iter(()), stop_if_pruned
                    )
                found = score(run, "validation", judge.games, seed)
                outcome.checks.setdefault(str(seed), []).append(found)
                trial.record(outcome)
        if spec.test_games and str(seed) not in outcome.tests:
            outcome.tests[str(seed)] = score(run, "test", spec.test_games, seed)
            trial.record(outcome)


def _recipe(spec: TrialSpec) -> Recipe:
    sys.path += [folder for folder in spec.python_path if folder not in sys.path]
    plan, options = spec.plan, spec.plan.options
    sources = [plan.config, spec.changes], options.init_from, options.dataset
    parts = Parts.named(options.algorithm, options.network)
    return Recipe(options.game, plan.env, *sources, parts, options.platform, devices=1)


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
        answer: Preflight | str = preflight(*read_json(path, tuple[TrialSpec, bool]))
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
