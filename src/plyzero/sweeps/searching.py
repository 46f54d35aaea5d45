"""A search for the best options, and its final round."""

import collections
import dataclasses
import functools
from collections.abc import Iterator

from plyzero.sweeps import space
from plyzero.sweeps.folder import SweepFolder
from plyzero.sweeps.plan import TrialSpec
from plyzero.sweeps.results import write_results
from plyzero.sweeps.scheduling import Scheduler, Task
from plyzero.sweeps.study import Study, reopen_failed
from plyzero.sweeps.summary import SweepResult


class Search:
    """It opens the journal, so the folder must be locked."""

    def __init__(self, spec: TrialSpec, folder: SweepFolder) -> None:
        self._spec, self._folder = spec, folder
        self._study = Study(spec.plan, folder.journal)
        self._finalists: list[int | None] = []

    def run(self, scheduler: Scheduler, retry: bool) -> None:
        plan = self._spec.plan
        if retry:
            # In this order, a crash between the two only has the study told of the failures again.
            reopen_failed(plan, self._folder.journal)
            self._study = Study(plan, self._folder.journal)
            for number in self._study.unfinished():
                self._folder.trial(number).reopen()
        scheduler.run(self._trials())
        best: list[int | None] = list(self._study.best(plan.options.final.settings))
        self._finalists = [*best, None] if best and plan.options.final.base else best
        scheduler.run(self._final_round(retry))

    def write_results(self) -> SweepResult:
        return write_results(self._spec.plan, self._folder, self._study, self._finalists)

    def _trials(self) -> Iterator[Task]:
        unfinished = collections.deque(self._study.unfinished())
        while unfinished or len(self._study.trials) < self._spec.plan.settings:
            number = unfinished.popleft() if unfinished else self._study.add()
            yield Task(
                f"trial {number}",
                self._folder.trial(number),
                self._spec_of(number, final=False),
                functools.partial(self._prune_if_weak, number),
                functools.partial(self._study.finish, number),
            )

    def _final_round(self, retry: bool) -> Iterator[Task]:
        for number in self._finalists:
            trial = self._folder.finalist(number)
            if retry:
                trial.reopen()
            name = "the base" if number is None else f"finalist {number}"
            yield Task(name, trial, self._spec_of(number, final=True))

    def _spec_of(self, number: int | None, final: bool) -> TrialSpec:
        plan, changes = self._spec.plan, {}
        if number is not None:
            changes = space.changes(plan.space, self._study.trials[number].params)
        seeds, games = plan.seeds(final), final * plan.options.final.test_games
        return dataclasses.replace(self._spec, changes=changes, seeds=seeds, test_games=games)

    def _prune_if_weak(self, number: int) -> None:
        trial = self._folder.trial(number)
        if self._study.report(number, trial.outcome()) and self._spec.plan.options.prune:
            trial.prune_file.touch()
