"""The search, the final round, and keeping workers busy with both."""

import collections
import contextlib
import dataclasses
import errno
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

from envs_jax.inputs import InputError, PathLike
from plyzero.arena.rules import game_options
from plyzero.common.options import Range, checked
from plyzero.store import digests
from plyzero.store.atomic import write_json
from plyzero.store.holds import Hold
from plyzero.store.runs import exclusive
from plyzero.sweeps.folder import SweepFolder
from plyzero.sweeps.plan import Plan, beside, check_rule_options, read_plan
from plyzero.sweeps.results import write_results
from plyzero.sweeps.study import Study
from plyzero.sweeps.summary import SweepResult
from plyzero.sweeps.trials import Outcome, TrialFolder, measure_of
from plyzero.sweeps.workers import Job, LocalWorkers, SlurmWorkers, Workers, survey
from plyzero.training.loop import Interrupted, on_stop_signals

_POLL_SECONDS = 0.25
# A trial fails when this many workers in a row have died without saving any work.
_FRUITLESS_STARTS = 3
# A sweep's seed picks a block of seeds for its runs. The final round has the second half.
_SEED_BLOCK = 1000


def run(file: PathLike, out: PathLike | None, workers: int | None, progress: bool) -> SweepResult:
    """What `sweep` does."""
    plan = read_plan(file)
    count = checked(workers, Annotated[int, Range(1, 1000)] | None, "workers")
    folder = SweepFolder(Path(out or Path("runs", f"sweep-{Path(file).stem}")).expanduser())
    slurm = None if plan.slurm is None else SlurmWorkers(count, plan.slurm, file)
    order = _common_order(plan, file, slurm.platform if slurm else None)
    files = digests.of_files(order | order["env"] | order["judge"])
    manifest = folder.manifest(plan, files, file)
    if manifest is None:  # A study that has begun goes on as it is.
        check_rule_options(plan, file)
    found = survey(order, file)
    if order["work"] < (least := found["step_work"] * plan.options.judge.checks):
        raise InputError(f"{file}: work must be at least {least:,.0f}, one step for each check")
    pool = slurm or LocalWorkers(count, found["platform"], found["devices"])
    if manifest is None:
        folder.begin(plan, files, **{key: found[key] for key in ("base", "versions", "hardware")})
    order["base"] = (manifest or found)["base"]
    order["by_return"] = manifest is None or manifest["format_version"] > 1

    def say(line: str) -> None:
        if progress:
            print(line, file=sys.stderr, flush=True)

    refusal = "another process is running this sweep"
    with exclusive(folder.path, refusal) as hold, _stoppable(folder):
        say(f"{plan.settings} settings in {folder.path}, {pool.count} at once")
        running = _Sweep(plan, folder, hold, Study(plan, folder.journal), order, pool, say)
        try:
            running.search()
            running.final_round()
        finally:
            _check_in_place(hold)
            result = write_results(plan, folder, running.study, order["base"], running.finalists)
    return result


def _common_order(plan: Plan, file: PathLike, platform: str | None) -> dict[str, Any]:
    options, judge = plan.options, dataclasses.asdict(plan.options.judge)
    return {
        "game": beside(file, options.game),
        "env": {k: beside(file, v) for k, v in game_options(options.map, plan.env).items()},
        "init_from": beside(file, options.init_from),
        "dataset": beside(file, options.dataset),
        "platform": options.platform or platform,
        "base": plan.config,
        "changes": {},
        "work": options.work,
        "judge": judge | {"opponent": beside(file, judge["opponent"])},
        "python_path": [*sys.path, str(Path(file).expanduser().resolve().parent)],
    }


@dataclasses.dataclass
class _Task:
    """A trial to carry out. `number` is its place in the study, which a finalist does not have."""

    name: str
    trial: TrialFolder
    order: dict[str, Any]
    number: int | None = None
    fruitless: int = 0
    last_change: int = 0


@dataclasses.dataclass
class _Sweep:
    plan: Plan
    folder: SweepFolder
    hold: Hold
    study: Study
    order: dict[str, Any]
    workers: Workers
    say: Callable[[str], None]
    finalists: list[int | None] = dataclasses.field(default_factory=list)

    def search(self) -> None:
        def tasks() -> Iterator[_Task]:
            unfinished = collections.deque(self.study.unfinished())
            while unfinished or len(self.study.trials) < self.plan.settings:
                number = unfinished.popleft() if unfinished else self.study.add()
                order = self._order(number, 0, self.plan.options.seeds, 0)
                yield _Task(f"trial {number}", self.folder.trial(number), order, number)

        self._carry_out(tasks())

    def final_round(self) -> None:
        final = self.plan.options.final
        best: list[int | None] = list(self.study.best(final.settings))
        self.finalists = [*best, None] if best and final.base else best
        self._carry_out(
            _Task(
                "the base" if number is None else f"finalist {number}",
                self.folder.finalist(number),
                self._order(number, _SEED_BLOCK // 2, final.seeds, final.test_games),
            )
            for number in self.finalists
        )

    def _order(self, number: int | None, offset: int, seeds: int, games: int) -> dict[str, Any]:
        first = self.plan.options.seed * _SEED_BLOCK + offset
        changes = {} if number is None else self.plan.changes(self.study.trials[number].params)
        own = {"changes": changes, "seeds": list(range(first, first + seeds)), "test_games": games}
        return self.order | own

    def _carry_out(self, tasks: Iterator[_Task]) -> None:
        busy: dict[int, tuple[_Task, Job]] = {}
        try:
            while True:
                for slot in set(range(self.workers.count)) - busy.keys():
                    if task := next((task for task in tasks if not self._settled(task)), None):
                        changes = task.order["changes"].items()
                        self.say(f"{task.name}: {', '.join(f'{k} = {v}' for k, v in changes)}")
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
                    if self._settled(task):
                        del busy[slot]
                    else:
                        self.say(f"{task.name}: its worker {ending}; going on from its checkpoint")
                        busy[slot] = task, self._start(task, slot)
        finally:
            for _, job in busy.values():
                job.stop()
            for _, job in busy.values():
                job.wait()

    def _start(self, task: _Task, slot: int) -> Job:
        task.trial.path.mkdir(parents=True, exist_ok=True)
        write_json(task.trial.order_file, task.order)
        task.last_change = task.trial.last_change()
        return self.workers.start(task.trial, slot)

    def _prune_if_weak(self, task: _Task) -> None:
        if task.number is not None:
            weak = self.study.report(task.number, task.trial.outcome())
            if weak and self.plan.options.prune:
                task.trial.prune_file.touch()

    def _count_death(self, task: _Task, ending: str) -> None:
        task.fruitless = task.fruitless + 1 if task.trial.last_change() == task.last_change else 0
        if task.fruitless == _FRUITLESS_STARTS:
            cause = f"its worker {ending}, {_FRUITLESS_STARTS} times with no work saved"
            task.trial.record(
                dataclasses.replace(task.trial.outcome(), state="failed", cause=cause)
            )

    def _settled(self, task: _Task) -> bool:
        """Whether the trial has ended. If so, the study is told."""
        outcome = task.trial.outcome()
        if outcome.state == "running":
            return False
        if task.number is not None:
            self.study.finish(task.number, outcome)
        self.say(f"{task.name}: {_summary(outcome)}")
        return True


def _check_in_place(hold: Hold) -> None:
    """Workers know the folder by its name, under which another sweep may stand by now."""
    if hold.path.resolve() != hold.given.resolve():
        reason = f"moved while the sweep ran; go on with --out {hold.name}"
        raise FileNotFoundError(errno.ENOENT, reason, str(hold.given))


def _summary(outcome: Outcome) -> str:
    if outcome.state == "failed":
        return f"failed: {outcome.cause}"
    if measure_of([outcome]) == "reward":
        return f"{outcome.state} at a mean return of {2 * outcome.means()[-1] - 1:+.3g}"
    return f"{outcome.state} at {outcome.means()[-1]:.1%}"


def _stoppable(folder: SweepFolder) -> contextlib.AbstractContextManager[None]:
    """Makes SIGTERM act as Ctrl-C does, and both say how to go on."""

    def stop(number: int) -> None:
        raise Interrupted(f"stopped; the same command goes on in {folder.path}", number)

    return on_stop_signals(stop)
