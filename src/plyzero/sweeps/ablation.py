"""An ablation: every arm on every seed, and what it leaves for a paper."""

import dataclasses
from collections.abc import Mapping

from envs_jax.inputs import InputError, PathLike
from plyzero.common import figures
from plyzero.store.atomic import write_atomically
from plyzero.store.tables import csv_bytes
from plyzero.sweeps import estimates, plots
from plyzero.sweeps.folder import StoredArm, SweepFolder
from plyzero.sweeps.plan import Plan, TrialSpec
from plyzero.sweeps.scheduling import Scheduler, Task
from plyzero.sweeps.summary import AblationResult
from plyzero.sweeps.tables import Row
from plyzero.sweeps.trials import Measure, Outcome, Score, measure_of

#: An arm's trials, by their seeds.
_Trials = Mapping[int, Outcome]


@dataclasses.dataclass
class Ablation:
    """`arms` stand for those of the plan, in the same order."""

    spec: TrialSpec
    folder: SweepFolder
    arms: list[StoredArm]

    def refuse_edits(self, earlier: list[StoredArm], file: PathLike) -> None:
        """An edit by accident must not start hours of training. One that mends a failure may."""
        listed = {arm.folder for arm in self.arms}
        dropped = {arm.name: arm for arm in earlier if arm.folder not in listed}
        for arm in self.arms:
            old = dropped.get(arm.name)
            if old and _finished(self._trials(old)) and not _finished(self._trials(arm)):
                edited = [key for key, digest in old.files.items() if arm.files.get(key) != digest]
                what = f"the file of its {edited[0]}" if edited else "what it trains"
                raise InputError(
                    f"{file}, arm {arm.name!r}: {what} has changed since it began; "
                    "put it back, or give the arm a new name to train it afresh"
                )

    def run(self, scheduler: Scheduler, retry: bool) -> None:
        """Goes seed by seed, so that the arms meet the same load and can soon be compared."""
        self.folder.list_arms(self.arms)
        plan, tasks = self.spec.plan, []
        for seed in plan.seeds():
            for arm, stored in zip(plan.arms, self.arms, strict=True):
                own = dataclasses.replace(plan.with_parts_of(arm), config=stored.base)
                spec = dataclasses.replace(
                    self.spec,
                    plan=own,
                    changes=arm.config,
                    seeds=(seed,),
                    step_work=stored.step_work,
                )
                trial = self.folder.trials_of(stored, plan)[seed]
                if retry:
                    trial.reopen()
                tasks.append(Task(f"{arm.name}, seed {seed}", trial, spec))
        scheduler.run(iter(tasks))

    def write_results(self) -> AblationResult:
        """Sums up the trials that have finished."""
        plan, trials = self.spec.plan, [self._trials(arm) for arm in self.arms]
        outcomes = [outcome for own in trials for outcome in own.values()]
        measure = measure_of(outcomes)
        rows = [
            _row(arm, own, self.arms[0], trials[0])
            for arm, own in zip(self.arms, trials, strict=True)
        ]
        result = AblationResult(self.folder.path, rows, measure, _caption(plan, outcomes, measure))
        runs = {arm.name: _finished(own) for arm, own in zip(self.arms, trials, strict=True)}
        matches = [
            {"arm": name, "seed": seed, **match}
            for name, own in runs.items()
            for seed, run in own.items()
            for match in run
        ]
        curves = {name: list(own.values()) for name, own in runs.items()}
        files = {
            "table.csv": csv_bytes([dict.fromkeys(_COLUMNS) | row for row in rows]),
            "table.md": result.table.markdown().encode(),
            "table.tex": result.table.latex(self.folder.path.resolve().name).encode(),
            "curves.csv": csv_bytes(matches, ["arm"]),
            **plots.ablation_curves(curves, plan.options.judge.label, measure),
            **plots.differences(rows, measure),
        }
        for name, content in files.items():
            write_atomically(self.folder.path / name, content)
        return result

    def _trials(self, arm: StoredArm) -> _Trials:
        trials = self.folder.trials_of(arm, self.spec.plan)
        return {seed: trial.outcome() for seed, trial in trials.items()}


_MEASURES: tuple[Measure, ...] = ("score", "reward")
_COLUMNS = [
    *("arm", "state", "seeds", "work", "steps", "training_seconds"),
    *(m + kind + end for m in _MEASURES for kind in ("", "_difference") for end in estimates.ENDS),
    *("pairs", "changes", "folder", "cause"),
]


def _finished(trials: _Trials) -> dict[int, list[Score]]:
    """The matches of each seed that has used its whole budget."""
    return {s: found.checks[str(s)] for s, found in trials.items() if found.state == "complete"}


def _row(arm: StoredArm, trials: _Trials, control: StoredArm, of_control: _Trials) -> Row:
    """An estimate needs two seeds, and a difference two that the control has finished too."""
    ours, theirs = ({s: run[-1] for s, run in _finished(t).items()} for t in (trials, of_control))
    causes = [f"seed {seed}: {found.cause}" for seed, found in trials.items() if found.cause]
    state = "failed" if causes else "complete" if len(ours) == len(trials) else "running"
    row: Row = {"arm": arm.name, "state": state, "seeds": len(ours)}
    if last := list(ours.values()):
        row["work"] = estimates.whole_mean(last, "work")
        row["steps"] = estimates.whole_mean(last, "step")
        row["training_seconds"] = round(estimates.mean_of(last, "training_seconds") or 0, 2)
    shared = [] if arm is control else [seed for seed in ours if seed in theirs]
    for measure in _MEASURES:
        if len(ours) > 1:
            row |= estimates.columns(measure, estimates.pooled(last, measure))
        if len(shared) > 1:
            difference = estimates.paired([(ours[s], theirs[s]) for s in shared], measure)
            row |= estimates.columns(f"{measure}_difference", difference) | {"pairs": len(shared)}
    notes = {"changes": _changes(arm, control), "folder": f"arms/{arm.folder}"}
    return row | notes | {"cause": "; ".join(causes)}


def _changes(arm: StoredArm, control: StoredArm) -> str:
    """All in which an arm differs from the control, with what another algorithm's preset brings."""
    ours, theirs = (each.parts | each.options for each in (arm, control))
    other_files = {key for key, _ in arm.files.items() ^ control.files.items()}
    differing = [key for key in ours if ours[key] != theirs.get(key) or key in other_files]
    dropped = [key for key in control.parts if key not in ours]
    return ", ".join(f"{key} = {ours.get(key, 'none')}" for key in differing + dropped)


def _caption(plan: Plan, outcomes: list[Outcome], measure: Measure) -> str:
    options, judge = plan.options, plan.options.judge
    budget = f"{options.work:,} units of work"
    if options.minutes:
        clock, seconds = figures.clock(60 * options.minutes)
        budget = f"{60 * options.minutes / seconds:.3g} {clock} of training"
    game = options.game.rpartition(":")[2].replace("_", " ")
    search = f"{judge.sims} simulations a decision" if judge.sims else "no search"
    hardware = list(dict.fromkeys(name for outcome in outcomes for name in outcome.hardware))
    where = " and ".join(hardware) + ", so they may not be comparable" * (len(hardware) > 1)
    sentences = [
        f"{'Score' if measure == 'score' else 'Mean return'} against {judge.label} in "
        f"{game}, on a budget of {budget}.",
        f"Each run played {judge.games:,} games, with {search}.",
        f"Differences are from the control, {plan.arms[0].name}, and are paired by seed.",
        "Confidence intervals (CI) are over seeds.",
        "Work counts passes through a network, weighted by its size.",
        f"Times leave out compilation{f', and are on {where}' * bool(hardware)}.",
    ]
    if any(outcome.state != "complete" for outcome in outcomes):
        sentences.append("Runs that failed or did not finish are left out.")
    return " ".join(sentences)
