"""Keeping workers busy with trials, and starting again those that die."""

import dataclasses
import errno
import time
from collections.abc import Callable, Iterator

import msgspec

from plyzero.arena.returns import format_return
from plyzero.store.atomic import write_json
from plyzero.store.holds import Hold
from plyzero.sweeps.plan import TrialSpec
from plyzero.sweeps.trials import Outcome, TrialFolder, measure_of
from plyzero.sweeps.workers import Job, Workers
from plyzero.training.config import flatten

_POLL_SECONDS = 0.25
# A trial fails when this many workers in a row have died without saving any work.
_MAX_FAILED_STARTS = 3


@dataclasses.dataclass
class Task:
    """A trial to run."""

    name: str
    trial: TrialFolder
    spec: TrialSpec
    #: Called every so often while it runs, and once when it has ended.
    while_running: Callable[[], None] = lambda: None
    on_end: Callable[[Outcome], None] = lambda outcome: None
    failed_starts: int = 0
    last_change: int = 0


@dataclasses.dataclass
class Scheduler:
    hold: Hold
    workers: Workers
    log: Callable[[str], None]

    def run(self, tasks: Iterator[Task]) -> None:
        """Takes each task only when a worker is free, so it may depend on those that have ended."""
        busy: dict[int, tuple[Task, Job]] = {}
        try:
            while True:
                for slot in set(range(self.workers.count)) - busy.keys():
                    if task := next((task for task in tasks if not self._has_ended(task)), None):
                        changes = [f"{k} = {v}" for k, v in flatten(task.spec.changes).items()]
                        self.log(f"{task.name}: {', '.join(changes) or 'started'}")
                        busy[slot] = task, self._start(task, slot)
                if not busy:
                    return
                time.sleep(_POLL_SECONDS)
                self.check_in_place()
                for slot, (task, job) in list(busy.items()):
                    if (ending := job.ending()) is None:
                        task.while_running()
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

    def check_in_place(self) -> None:
        """Stops if the folder was moved, since workers know it only by its old name."""
        if self.hold.path.resolve() != self.hold.given.resolve():
            reason = f"moved while the sweep ran; go on with --out {self.hold.name}"
            raise FileNotFoundError(errno.ENOENT, reason, str(self.hold.given))

    def _start(self, task: Task, slot: int) -> Job:
        task.trial.path.mkdir(parents=True, exist_ok=True)
        write_json(task.trial.spec_file, msgspec.to_builtins(task.spec))
        task.last_change = task.trial.last_change()
        return self.workers.start(task.trial, slot)

    def _count_death(self, task: Task, ending: str) -> None:
        saved = task.trial.last_change() != task.last_change
        task.failed_starts = 0 if saved else task.failed_starts + 1
        if task.failed_starts == _MAX_FAILED_STARTS:
            cause = f"its worker {ending}, {_MAX_FAILED_STARTS} times with no work saved"
            task.trial.record(
                dataclasses.replace(task.trial.outcome(), state="failed", cause=cause)
            )

    def _has_ended(self, task: Task) -> bool:
        outcome = task.trial.outcome()
        if outcome.state == "running":
            return False
        task.on_end(outcome)
        self.log(f"{task.name}: {_summary(outcome)}")
        return True


def _summary(outcome: Outcome) -> str:
    if outcome.state == "failed":
        return f"failed: {outcome.cause}"
    if measure_of([outcome]) == "reward":
        return f"{outcome.state} at a mean return of {format_return(2 * outcome.means()[-1] - 1)}"
    return f"{outcome.state} at {outcome.means()[-1]:.1%}"
