"""Optuna's side of a sweep: drawing settings, pruning, and the journal that remembers them.

Only the sweep writes the journal, and each change is one line, so a kill leaves no half trial.
"""

import itertools
import math
import warnings
from collections.abc import Sequence
from pathlib import Path

import optuna
from optuna import distributions
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState, create_trial

from envs_jax import InputError
from plyzero.store.atomic import replacing
from plyzero.sweeps.plan import Plan
from plyzero.sweeps.space import Dimension, Label, Setting, labelled
from plyzero.sweeps.trials import Outcome

_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}
# Trials that finish before any is pruned, and before TPE follows the scores.
_STARTUP_TRIALS = 4
# How often TPE may offer a setting that was tried before, before one is drawn at random.
_REPEATS = 5

optuna.logging.set_verbosity(optuna.logging.WARNING)


class _NoLock:
    """The folder's lock does this job. Optuna's would outlast a process that is killed."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


class Study:
    """The trials of the search, numbered from 0."""

    def __init__(self, plan: Plan, journal: Path) -> None:
        self._plan = plan
        self._space = {name: _distribution(values) for name, values in plan.space.items()}
        if journal.exists():  # A power cut may have left half a line.
            with journal.open("rb+") as file:
                file.truncate(file.read().rfind(b"\n") + 1)
        try:
            self._storage = JournalStorage(JournalFileBackend(str(journal), _NoLock()))  # type: ignore[arg-type]
        except (ValueError, KeyError) as error:
            raise InputError(f"{journal}: damaged: {error}") from None
        self._study = optuna.create_study(
            storage=self._storage, study_name="plyzero", direction="maximize", load_if_exists=True
        )
        self._id = self._storage.get_study_id_from_name("plyzero")
        self._pruner = optuna.pruners.MedianPruner(_STARTUP_TRIALS)

    @property
    def trials(self) -> list[FrozenTrial]:
        return self._study.get_trials(deepcopy=False)

    def unfinished(self) -> list[int]:
        return [trial.number for trial in self.trials if trial.state == TrialState.RUNNING]

    def add(self) -> int:
        """Starts a trial of a setting that has not been tried, and returns its number."""
        started = create_trial(
            state=TrialState.RUNNING, params=self._next_setting(), distributions=self._space
        )
        self._study.add_trial(started)
        return len(self.trials) - 1

    def report(self, number: int, outcome: Outcome) -> bool:
        """Takes in a trial's new scores, and says whether it is below the median with them."""
        means, known = outcome.means(), len(self.trials[number].intermediate_values)
        key = self._storage.get_trial_id_from_study_id_trial_number(self._id, number)
        for step in range(known, len(means)):
            self._storage.set_trial_intermediate_value(key, step, means[step])
        last = self._plan.options.seeds * self._plan.options.judge.checks
        return 0 < len(means) < last and self._pruner.prune(self._study, self.trials[number])

    def finish(self, number: int, outcome: Outcome) -> None:
        self.report(number, outcome)
        score = outcome.means()[-1] if outcome.state == "complete" else None
        self._study.tell(number, score, _STATES[outcome.state])

    def best(self, count: int) -> list[int]:
        """The complete trials with the highest scores."""
        complete = self._study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        return [t.number for t in sorted(complete, key=lambda t: -(t.value or 0))[:count]]

    def importance(self) -> dict[str, float]:
        """How much each option sets the best third of the trials apart. It needs three trials.

        The method is PED-ANOVA (Watanabe et al., 2023, arXiv:2304.10255), on the trials' ranks.
        """
        scored = [t for t in self.trials if t.state in (TrialState.COMPLETE, TrialState.PRUNED)]
        if len(scored) < 3:
            return {}
        ranks = {number: -rank for rank, number in enumerate(self.best(len(scored)))}
        values = [ranks.get(trial.number, -len(scored)) for trial in scored]
        study = _in_memory(
            [
                create_trial(params=trial.params, distributions=self._space, value=value)
                for trial, value in zip(scored, values, strict=True)
            ]
        )
        with warnings.catch_warnings(action="ignore"):
            evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=1 / 3)
            return optuna.importance.get_param_importances(study, evaluator=evaluator)

    def _next_setting(self) -> Setting:
        options, trials = self._plan.options, self.trials
        if options.method == "grid":
            lists = (values for values in self._plan.space.values() if isinstance(values, list))
            grid = itertools.product(*map(labelled, lists))
            done = {tuple(trial.params[name] for name in self._space) for trial in trials}
            return dict(zip(self._space, next(v for v in grid if v not in done), strict=True))
        tried = [trial.params for trial in trials]
        for attempt in itertools.count():
            # Each draw has its own seed, so a sweep that resumes draws as if it had not stopped.
            seed = hash((options.seed, len(trials), attempt)) % 2**32
            if options.method == "tpe" and attempt < _REPEATS:
                first = min(max(self._plan.settings // 3, _STARTUP_TRIALS), 10)
                sampler = TPESampler(seed=seed, n_startup_trials=first)
                study = _in_memory(trials, sampler)
            else:
                study = _in_memory([], RandomSampler(seed))
            setting = {
                name: _rounded(self._space[name], value)
                for name, value in study.ask(self._space).params.items()
            }
            if setting not in tried:
                break
        return setting


def reopen_failed(plan: Plan, journal: Path) -> None:
    """Marks the trials that failed as running. Optuna cannot, so its journal is written afresh."""
    trials = Study(plan, journal).trials
    with replacing(journal) as draft:
        Study(plan, draft)._study.add_trials(
            create_trial(
                state=TrialState.RUNNING if trial.state == TrialState.FAIL else trial.state,
                value=trial.value,
                params=trial.params,
                distributions=trial.distributions,
                intermediate_values=trial.intermediate_values,
            )
            for trial in trials
        )


def _in_memory(trials: Sequence[FrozenTrial], sampler: BaseSampler | None = None) -> optuna.Study:
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.add_trials(trials)
    return study


def _rounded(distribution: distributions.BaseDistribution, value: float) -> Label:
    """Three digits are all that a sweep can tell apart, and read better in a file of options."""
    if not isinstance(distribution, distributions.FloatDistribution):
        return value
    width = distribution.high - distribution.low
    digits = 3 + max(int(math.log10(max(abs(value), width) / width)), 0)
    return min(max(float(f"{value:.{digits}g}"), distribution.low), distribution.high)


def _distribution(values: Dimension) -> distributions.BaseDistribution:
    if isinstance(values, list):
        return distributions.CategoricalDistribution(list(labelled(values)))
    if isinstance(values.low, int):
        return distributions.IntDistribution(values.low, int(values.high), values.log)
    return distributions.FloatDistribution(values.low, values.high, values.log)
