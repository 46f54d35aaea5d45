"""The search, the final round, and keeping workers busy with both."""

import collections
import contextlib
import dataclasses
import errno
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from envs_jax.inputs import PathLike
from plyzero import algorithms
from plyzero.arena.returns import format_return
from plyzero.common.options import Range, checked
from plyzero.store.atomic import write_json
from plyzero.store.holds import Hold
from plyzero.store.runs import exclusive
from plyzero.sweeps import space
from plyzero.sweeps.folder import FORMAT_VERSION, Manifest, SweepFolder
from plyzero.sweeps.plan import TrialSpec, read_plan
from plyzero.sweeps.results import write_results
from plyzero.sweeps.study import Study
from plyzero.sweeps.summary import SweepResult
from plyzero.sweeps.trials import Outcome, TrialFolder, measure_of
from plyzero.sweeps.workers import Job, LocalWorkers, SlurmWorkers, Workers, preflight
from plyzero.training.loop import Interrupted, on_stop_signals

_POLL_SECONDS = 0.25
# A trial fails when this many workers in a row have died without saving any work.
_MAX_FAILED_STARTS = 3
# A sweep's seed picks a block of seeds for its runs. The final round has the second half.
_SEED_BLOCK = 1000


def run(file: PathLike, out: PathLike | None, workers: int | None, progress: bool) -> SweepResult:
    """What `sweep` does."""
    plan = read_plan(file)
    count = checked(workers, Annotated[int, Range(1, 1000)] | None, "workers")
    folder = SweepFolder(Path(out or Path("runs", f"sweep-{Path(file).stem}")).expanduser())
    slurm = None if plan.slurm is None else SlurmWorkers(count, plan.slurm, file)
    home = Path(file).expanduser().resolve().parent
    asked = plan.located(home)
    files, python_path = asked.digests(), [*map(str, sys.path), str(home)]
    if slurm and plan.options.platform is None:
        asked = asked.with_options(platform=slurm.platform)
    manifest = folder.manifest(plan, files, file)
    # A stored study keeps its algorithm, but never names code to import.
    if manifest and manifest.algorithm in (None, *algorithms.BUILT_IN):
        asked = dataclasses.replace(asked, config=manifest.base)
        asked = asked.with_options(algorithm=manifest.algorithm)
    found = preflight(TrialSpec(asked, python_path), manifest is None, file)
    pool = slurm or LocalWorkers(count, found.platform, found.devices)
    if manifest is None:
        name = found.plan.options.algorithm
        stored = name if name in algorithms.BUILT_IN else "own"
        manifest = Manifest(FORMAT_VERSION, plan.identity(), found.plan.config, files, stored)
        folder.begin(manifest, found.machine)
    ready = dataclasses.replace(found.plan, config=manifest.base)
    spec = TrialSpec(ready, python_path, by_return=manifest.format_version > 1)

    def log(line: str) -> None:
        if progress:
            print(line, file=sys.stderr, flush=True)

    refusal = "another process is running this sweep"
    with exclusive(folder.path, refusal) as hold, _stoppable(folder):
        log(f"{ready.settings} settings in {folder.path}, {pool.count} at once")
        running = _Sweep(spec, folder, hold, Study(ready, folder.journal), pool, log)
        try:
            running.search()
            running.final_round()
        finally:
            _check_in_place(hold)
            result = write_results(ready, folder, running.study, running.finalists)
    return result


@dataclasses.dataclass
class _Task:
    """A trial to run. `number` is its place in the study, which a finalist does not have."""

    name: str
    trial: TrialFolder
    spec: TrialSpec
    number: int | None = None
    failed_starts: int = 0
    last_change: int = 0


@dataclasses.dataclass
class _Sweep:
    spec: TrialSpec
    folder: SweepFolder
    hold: Hold
    study: Study
    workers: Workers
    log: Callable[[str], None]
    finalists: list[int | None] = dataclasses.field(default_factory=list)

    def search(self) -> None:
        def tasks() -> Iterator[_Task]:
            unfinished = collections.deque(self.study.unfinished())
            while unfinished or len(self.study.trials) < self.spec.plan.settings:
                number = unfinished.popleft() if unfinished else self.study.add()
                spec = self._spec(number, 0, self.spec.plan.options.seeds, 0)
                yield _Task(f"trial {number}", self.folder.trial(number), spec, number)

        self._run_all(tasks())

    def final_round(self) -> None:
        final = self.spec.plan.options.final
        best: list[int | None] = list(self.study.best(final.settings))
        self.finalists = [*best, None] if best and final.base else best
        self._run_all(
            _Task(
                "the base" if number is None else f"finalist {number}",
                self.folder.finalist(number),
                self._spec(number, _SEED_BLOCK // 2, final.seeds, final.test_games),
            )
            for number in self.finalists
        )

    def _spec(self, number: int | None, offset: int, count: int, games: int) -> TrialSpec:
        first = self.spec.plan.options.seed * _SEED_BLOCK + offset
        changes = {}
        if number is not None:
            changes = space.changes(self.spec.plan.space, self.study.trials[number].params)
        seeds = tuple(range(first, first + count))
        return dataclasses.replace(self.spec, changes=changes, seeds=seeds, test_games=games)

    def _run_all(self, tasks: Iterator[_Task]) -> None:
        busy: dict[int, tuple[_Task, Job]] = {}
        try:
            while True:
                for slot in set(range(self.workers.count)) - busy.keys():
                    if task := next((task for task in tasks if not self._has_ended(task)), None):
                        changes = task.spec.changes.items()
                        self.log(f"{task.name}: {', '.join(f'{k} = {v}' for k, v in changes)}")
                        busy[slot] = task, self._start(task, slot)
                if not busy:
                    return
                time.sleep(_POLL_SECONDS)
                _check_in_place(self.hold)
                for slot, (task, job) in list(busy.items()):
                    if (ending := job.ending()) is None:
                        self._prune_if_weak(task)
                        continue
                    self._count_death(task, ending)
                    if self._has_ended(task):
                        del busy[slot]
                    else:
                        self.log(f"{task.name}: its worker {ending}; going on from its checkpoint")
                        busy[slot] = task, self._start(task, slot)
        finally:
            for _, job in busy.values():
                job.stop()
            for _, job in busy.values():
                job.wait()

    def _start(self, task: _Task, slot: int) -> Job:
        task.trial.path.mkdir(parents=True, exist_ok=True)
        write_json(task.trial.spec_file, msgspec.to_builtins(task.spec))
        task.last_change = task.trial.last_change()
        return self.workers.start(task.trial, slot)

    def _prune_if_weak(self, task: _Task) -> None:
        if task.number is not None:
            weak = self.study.report(task.number, task.trial.outcome())
            if weak and self.spec.plan.options.prune:
                task.trial.prune_file.touch()

    def _count_death(self, task: _Task, ending: str) -> None:
        saved = task.trial.last_change() != task.last_change
        task.failed_starts = 0 if saved else task.failed_starts + 1
        if task.failed_starts == _MAX_FAILED_STARTS:
            cause = f"its worker {ending}, {_MAX_FAILED_STARTS} times with no work saved"
            task.trial.record(
                dataclasses.replace(task.trial.outcome(), state="failed", cause=cause)
            )

    def _has_ended(self, task: _Task) -> bool:
        """Whether the trial has ended. If so, the study is told."""
        outcome = task.trial.outcome()
        if outcome.state == "running":
            return False
        if task.number is not None:
            self.study.finish(task.number, outcome)
        self.log(f"{task.name}: {_summary(outcome)}")
        return True


def _check_in_place(hold: Hold) -> None:
    """Stops if the folder was moved, since workers know it only by its old name."""
    if hold.path.resolve() != hold.given.resolve():
        reason = f"moved while the sweep ran; go on with --out {hold.name}"
        raise FileNotFoundError(errno.ENOENT, reason, str(hold.given))


def _summary(outcome: Outcome) -> str:
    if outcome.state == "failed":
        return f"failed: {outcome.cause}"
    if measure_of([outcome]) == "reward":
        return f"{outcome.state} at a mean return of {format_return(2 * outcome.means()[-1] - 1)}"
    return f"{outcome.state} at {outcome.means()[-1]:.1%}"


def _stoppable(folder: SweepFolder) -> contextlib.AbstractContextManager[None]:
    """Makes SIGTERM act as Ctrl-C does, and both say how to go on."""

    def stop(number: int) -> None:
        raise Interrupted(f"stopped; the same command goes on in {folder.path}", number)

    return on_stop_signals(stop)
