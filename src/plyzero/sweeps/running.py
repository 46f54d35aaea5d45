"""Beginning a search or an ablation in its folder, or going on with it."""

import contextlib
import dataclasses
import sys
from pathlib import Path
from typing import Annotated

from envs_jax.inputs import PathLike
from plyzero import algorithms
from plyzero.common.options import Range, checked
from plyzero.store.runs import exclusive
from plyzero.sweeps.ablation import Ablation
from plyzero.sweeps.folder import FORMAT_VERSION, Manifest, SweepFolder
from plyzero.sweeps.plan import Plan, TrialSpec, read_plan
from plyzero.sweeps.preflight import Preflight
from plyzero.sweeps.scheduling import Scheduler
from plyzero.sweeps.searching import Search
from plyzero.sweeps.summary import AblationResult, SweepResult
from plyzero.sweeps.workers import LocalWorkers, SlurmWorkers, preflight
from plyzero.training.loop import Interrupted, on_stop_signals


def run(
    file: PathLike, out: PathLike | None, workers: int | None, retry: bool, progress: bool
) -> SweepResult | AblationResult:
    """What `sweep` does."""
    plan = read_plan(file)
    count = checked(workers, Annotated[int, Range(1, 1000)] | None, "workers")
    folder = SweepFolder(Path(out or Path("runs", f"sweep-{Path(file).stem}")).expanduser())
    slurm = None if plan.slurm is None else SlurmWorkers(count, plan.slurm, file)
    home = Path(file).expanduser().resolve().parent
    spec = TrialSpec(plan.located(home), [*map(str, sys.path), str(home)])
    if slurm and plan.options.platform is None:
        spec = dataclasses.replace(spec, plan=spec.plan.with_options(platform=slurm.platform))
    if manifest := folder.manifest(plan, file):
        spec = _as_begun(spec, manifest)
    known = manifest.arms + manifest.former_arms if manifest else []
    found = preflight(spec, manifest is None, known, file)
    timed = plan.options.minutes is not None
    pool = slurm or LocalWorkers(count, found.platform, found.devices, timed)
    if manifest is None:
        folder.begin(manifest := _manifest(plan, found), found.machine)
    folder.check_files(manifest, found.files)
    ready = dataclasses.replace(found.plan, config=manifest.base)
    spec = dataclasses.replace(spec, plan=ready, unit=found.unit)

    def log(line: str) -> None:
        if progress:
            print(line, file=sys.stderr, flush=True)

    refusal = "another process is running this sweep"
    with exclusive(folder.path, refusal) as hold, _stoppable(folder):
        study: Search | Ablation
        if plan.arms:
            study = Ablation(spec, folder, found.arms)
            study.refuse_edits(manifest.arms, file)
            trials = f"{len(plan.arms)} arms of {plan.options.seeds} seeds"
        else:
            study, trials = Search(spec, folder), f"{ready.settings} settings"
        log(f"{trials} in {folder.path}, {pool.count} at once")
        scheduler = Scheduler(hold, pool, log)
        try:
            study.run(scheduler, retry)
        finally:
            scheduler.check_in_place()
            result = study.write_results()
    return result


def _manifest(plan: Plan, found: Preflight) -> Manifest:
    name = found.plan.options.algorithm
    algorithm = name if name in algorithms.BUILT_IN else "own"
    manifest = Manifest(FORMAT_VERSION, plan.identity(), found.plan.config, found.files, algorithm)
    if not plan.arms:
        return manifest
    return dataclasses.replace(manifest, unit=found.unit, sims=found.plan.options.judge.sims)


def _as_begun(spec: TrialSpec, manifest: Manifest) -> TrialSpec:
    """A study keeps the defaults that it began with, but never names code to import."""
    plan, version = spec.plan, manifest.format_version
    if manifest.algorithm in (None, *algorithms.BUILT_IN):
        plan = dataclasses.replace(plan, config=manifest.base)
        plan = plan.with_options(algorithm=manifest.algorithm)
    if manifest.sims is not None:
        plan = plan.with_options(judge=dataclasses.replace(plan.options.judge, sims=manifest.sims))
    return dataclasses.replace(
        spec, plan=plan, by_return=version > 1, traced=version > 2, unit=manifest.unit
    )


def _stoppable(folder: SweepFolder) -> contextlib.AbstractContextManager[None]:
    """Makes SIGTERM act as Ctrl-C does, and both say how to go on."""

    def stop(number: int) -> None:
        raise Interrupted(f"stopped; the same command goes on in {folder.path}", number)

    return on_stop_signals(stop)
